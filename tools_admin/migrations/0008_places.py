from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tools_admin", "0007_renaming_and_removing"),
    ]

    operations = [
        migrations.CreateModel(
            name="Place",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.BigIntegerField(db_index=True)),
                ("user", models.BigIntegerField()),
                ("is_taken", models.BooleanField(default=False)),
                ("until", models.DateTimeField()),
            ],
            options={
                "default_permissions": [],
            },
        ),
    ]
