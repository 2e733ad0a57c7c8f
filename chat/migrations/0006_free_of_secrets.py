from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0005_calls_stand_alone"),
    ]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="is_free_of_secrets",
            field=models.BooleanField(default=False),
        ),
    ]
