from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0005_embeddings"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("call__isnull", False), ("turn", None)),
                fields=["kind", "at", "status"],
                name="of_the_gateway",
            ),
        ),
    ]
