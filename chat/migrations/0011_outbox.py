from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import audit.lib.fields


def name_the_webhook(apps: Any, schema_editor: Any) -> None:
    """A row with no recipient was for the staff webhook."""
    rows = apps.get_model("chat", "Notification").objects.using(schema_editor.connection.alias)
    rows.filter(recipient=None).update(transport="webhook")


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0010_handoffs"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="notification",
            name="call_status",
            field=models.CharField(default="", max_length=10),
        ),
        migrations.AddField(
            model_name="notification",
            name="changes",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="notification",
            name="conversation",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="notifications",
                to="chat.conversation",
            ),
        ),
        migrations.AddField(
            model_name="notification",
            name="created_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="notification",
            name="endpoint",
            field=models.CharField(default="", max_length=64),
        ),
        migrations.AddField(
            model_name="notification",
            name="receipt",
            field=audit.lib.fields.JSONText(default=dict),
        ),
        migrations.AddField(
            model_name="notification",
            name="transport",
            field=models.CharField(default="mail", max_length=20),
        ),
        migrations.AlterField(
            model_name="notification",
            name="due_at",
            field=models.DateTimeField(db_index=True, null=True),
        ),
        migrations.AlterField(
            model_name="notification",
            name="kind",
            field=models.CharField(max_length=30),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(
                fields=["transport", "endpoint", "due_at"], name="chat_notifi_transpo_c6a00e_idx"
            ),
        ),
        migrations.RunPython(name_the_webhook, migrations.RunPython.noop),
    ]
