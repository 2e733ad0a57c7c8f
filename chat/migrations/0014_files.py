import uuid

import django.db.models.deletion
from django.db import migrations, models

import tools_admin.models.stored_files


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0013_asking_back"),
    ]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="has_attachments",
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name="Attachment",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("number", models.PositiveIntegerField()),
                ("name", models.CharField(max_length=200)),
                ("media_type", models.CharField(max_length=100)),
                ("size", models.PositiveBigIntegerField()),
                ("sha256", models.CharField(max_length=64)),
                (
                    "key",
                    tools_admin.models.stored_files.FileKey(
                        db_index=True, default="", max_length=64
                    ),
                ),
                ("text", models.TextField(default="")),
                ("pages", models.PositiveIntegerField(default=0)),
                ("is_scan", models.BooleanField(default=False)),
                (
                    "preview_key",
                    tools_admin.models.stored_files.FileKey(
                        db_index=True, default="", max_length=64
                    ),
                ),
                ("preview_type", models.CharField(default="", max_length=100)),
                ("preview_sha256", models.CharField(default="", max_length=64)),
                ("width", models.PositiveIntegerField(default=0)),
                ("height", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "call",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attachments",
                        to="chat.call",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attachments",
                        to="chat.conversation",
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attachments",
                        to="chat.message",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
                "default_permissions": [],
                "indexes": [
                    models.Index(
                        condition=models.Q(("call", None), ("message", None)),
                        fields=["created_at"],
                        name="unsent",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("conversation"), models.F("number"), name="attachment_number"
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("message", None), ("call", None), _connector="OR"),
                        name="sent_or_returned",
                    ),
                ],
            },
        ),
    ]
