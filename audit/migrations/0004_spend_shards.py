from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0003_unsealed_events"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="spend",
            name="one_spend",
        ),
        migrations.AddField(
            model_name="spend",
            name="shard",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddConstraint(
            model_name="spend",
            constraint=models.UniqueConstraint(
                models.F("user"),
                models.F("day"),
                models.F("purpose"),
                models.F("agent"),
                models.F("model"),
                models.F("shard"),
                name="one_spend",
            ),
        ),
    ]
