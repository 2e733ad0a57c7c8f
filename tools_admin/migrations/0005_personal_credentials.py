import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import audit.lib.fields


class Migration(migrations.Migration):
    dependencies = [
        ("tools_admin", "0004_visitors"),
    ]

    operations = [
        migrations.CreateModel(
            name="Authorization",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("encrypted_values", models.TextField()),
                ("state_digest", models.CharField(max_length=64, unique=True)),
                ("destination", models.CharField(max_length=64)),
                ("expires_at", models.DateTimeField()),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tools_admin.source",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Credential",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("encrypted_values", models.TextField()),
                ("destination", models.CharField(max_length=64)),
                ("connected_at", models.DateTimeField()),
                ("lease_until", models.DateTimeField(null=True)),
                ("refused_by", audit.lib.fields.JSONText(default=list)),
                ("more_scope", models.TextField(default="")),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="credentials",
                        to="tools_admin.source",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="credentials",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": [],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("user", "source"), name="one_credential_a_source"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Registration",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("encrypted_values", models.TextField()),
                ("purpose", models.CharField(max_length=64)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tools_admin.source",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": [],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("source", "purpose"), name="one_registration_a_purpose"
                    )
                ],
            },
        ),
    ]
