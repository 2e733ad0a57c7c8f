import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("demo", "0001_initial"),
        ("tools_admin", "0004_visitors"),
    ]

    operations = [
        migrations.CreateModel(
            name="Storefront",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("origins", models.JSONField(default=list)),
                (
                    "website",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, to="tools_admin.website"
                    ),
                ),
            ],
        ),
    ]
