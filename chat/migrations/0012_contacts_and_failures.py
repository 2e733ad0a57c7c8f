import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0011_outbox"),
        ("tools_admin", "0009_handoffs"),
    ]

    operations = [
        migrations.CreateModel(
            name="Contact",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("wants_mail", models.BooleanField(default=True)),
                ("language", models.CharField(default="", max_length=20)),
                ("is_vouched_for", models.BooleanField(default=False)),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Failure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("transport", models.CharField(max_length=20)),
                ("endpoint", models.CharField(max_length=64)),
                ("problem", models.TextField()),
                ("at", models.DateTimeField()),
                ("paused_until", models.DateTimeField()),
            ],
            options={
                "default_permissions": [],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("transport", "endpoint"), name="one_last_failure"
                    )
                ],
            },
        ),
    ]
