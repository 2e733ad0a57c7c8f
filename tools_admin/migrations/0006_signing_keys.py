from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tools_admin", "0005_personal_credentials"),
    ]

    operations = [
        migrations.CreateModel(
            name="SigningKey",
            fields=[
                ("kid", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("public_jwk", models.JSONField()),
                ("encrypted_private_key", models.TextField()),
                ("created_at", models.DateTimeField()),
                ("signs_from", models.DateTimeField()),
            ],
            options={
                "ordering": ["signs_from"],
                "default_permissions": [],
            },
        ),
    ]
