from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0004_spend_shards"),
    ]

    operations = [
        migrations.AlterField(
            model_name="spend",
            name="purpose",
            field=models.CharField(
                choices=[
                    ("chat", "Conversations"),
                    ("lab", "Scenarios and tests"),
                    ("find", "Embeddings"),
                ],
                max_length=4,
            ),
        ),
    ]
