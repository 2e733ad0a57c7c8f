from typing import Any

from django.db import migrations, models

from audit.lib.fields import FIRST_TEMPORARY


def add_sequence(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute(
            f"CREATE SEQUENCE IF NOT EXISTS audit_event_temporary START {FIRST_TEMPORARY}"
        )


class Migration(migrations.Migration):
    dependencies = [("audit", "0002_event_amended_in")]

    operations = [
        migrations.AddField(
            model_name="event", name="nonce", field=models.BigIntegerField(null=True)
        ),
        migrations.RunPython(add_sequence, migrations.RunPython.noop),
    ]
