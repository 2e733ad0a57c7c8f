from typing import Any

from django.db import migrations
from django.db.models import Exists, F, OuterRef, Subquery

import audit.lib.fields


def fill_in_what_is_known(apps: Any, schema_editor: Any) -> None:
    """A version has its tool's `upstream` if no change was imported after it.

    With none, a rollback to it would have the next read propose to undo the admin's own limits.
    """
    versions = apps.get_model("tools_admin", "ToolVersion").objects
    tool = apps.get_model("tools_admin", "Tool")._base_manager.filter(pk=OuterRef("tool"))
    later = versions.filter(tool=OuterRef("tool"), number__gt=OuterRef("number"))
    once_live = versions.filter(published_at__isnull=False, tool__operation__gt="")
    known = once_live.exclude(Exists(later.filter(note__startswith="Changed at ")))
    known.exclude(pk=F("tool__published")).update(upstream=Subquery(tool.values("upstream")))


class Migration(migrations.Migration):
    dependencies = [
        ("tools_admin", "0014_cache_writes"),
    ]

    operations = [
        migrations.AddField(
            model_name="toolversion",
            name="upstream",
            field=audit.lib.fields.JSONText(default=dict, editable=False),
        ),
        migrations.RunPython(fill_in_what_is_known, migrations.RunPython.noop),
    ]
