import django.db.models.deletion
from django.db import migrations, models

import audit.lib.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Head",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.BigIntegerField(default=0)),
                ("link", models.CharField(max_length=64)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Payload",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("body", models.TextField()),
                ("amendment", models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="Secret",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("conversation", models.UUIDField(db_index=True)),
                ("name", models.TextField()),
                ("value", models.TextField()),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Spend",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField(db_index=True)),
                (
                    "purpose",
                    models.CharField(
                        choices=[("chat", "Conversations"), ("lab", "Scenarios and tests")],
                        max_length=4,
                    ),
                ),
                ("user", models.CharField(max_length=150)),
                ("agent", models.CharField(max_length=64)),
                ("model", models.CharField(max_length=200)),
                ("steps", models.BigIntegerField(default=0)),
                ("input", models.BigIntegerField(default=0)),
                ("cached", models.BigIntegerField(default=0)),
                ("output", models.BigIntegerField(default=0)),
                ("reasoning", models.BigIntegerField(default=0)),
                ("cost", models.BigIntegerField(default=0)),
                ("estimated", models.BigIntegerField(default=0)),
                ("unpriced", models.BigIntegerField(default=0)),
            ],
            options={
                "default_permissions": ["view"],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("user"),
                        models.F("day"),
                        models.F("purpose"),
                        models.F("agent"),
                        models.F("model"),
                        name="one_spend",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "number",
                    audit.lib.fields.RowNumber(
                        primary_key=True, serialize=False, verbose_name="number"
                    ),
                ),
                ("at", models.DateTimeField(db_index=True, verbose_name="when")),
                ("kind", models.CharField(max_length=40, verbose_name="what")),
                ("actor", models.CharField(db_index=True, max_length=150, verbose_name="who")),
                ("actor_id", models.BigIntegerField(null=True)),
                ("user", models.CharField(db_index=True, max_length=150, verbose_name="for user")),
                (
                    "subject",
                    models.CharField(db_index=True, max_length=150, verbose_name="subject"),
                ),
                ("status", models.CharField(max_length=20, verbose_name="status")),
                (
                    "conversation",
                    models.UUIDField(db_index=True, null=True, verbose_name="conversation"),
                ),
                ("turn", models.BigIntegerField(db_index=True, null=True)),
                ("call", models.UUIDField(db_index=True, null=True, verbose_name="call")),
                ("seal", models.CharField(max_length=64, verbose_name="seal")),
                (
                    "payload",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="audit.payload",
                    ),
                ),
            ],
            options={
                "verbose_name": "audit event",
                "verbose_name_plural": "audit events",
                "default_permissions": ["view"],
                "indexes": [
                    models.Index(
                        fields=["kind", "at", "status", "number"],
                        name="audit_event_kind_5c20e3_idx",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Piece",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("conversation", models.UUIDField()),
                ("number", models.PositiveIntegerField()),
                (
                    "payload",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="audit.payload",
                    ),
                ),
            ],
            options={
                "default_permissions": [],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("conversation"), models.F("number"), name="piece_number"
                    )
                ],
            },
        ),
    ]
