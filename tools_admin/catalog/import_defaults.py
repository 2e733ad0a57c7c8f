"""What an import leaves as it is: whatever an entry does not mention and no file had set."""

from typing import Any

from tools_admin.access import controls
from tools_admin.catalog import source_hints, versions
from tools_admin.definitions.tool_and_agent import TARGET_KEYS, digest
from tools_admin.models import Agent, Tool

# These say what an entry is, so they always come from the file.
IDENTITY = {"name", "source", *TARGET_KEYS}


def settings_of(target: Tool | Agent) -> dict[str, Any]:
    """All that an entry can set, as an entry would write it."""
    values = versions.readable(target.live.definition) | {
        "enabled": target.enabled,
        "grants": controls.labels([*target.groups.all(), *target.users.all()]),
    }
    if isinstance(target, Tool):
        values |= {
            "reviewed": target.reviewed,
            "denied": controls.labels(target.denied_users.all()),
            "approvers": controls.labels(
                [*target.approver_groups.all(), *target.approver_users.all()]
            ),
            "preview": target.preview.name if target.preview else "",
        }
    return {key: value for key, value in values.items() if key not in IDENTITY}


def kept(target: Tool | Agent, entry: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """A value that the last import set goes when its key is taken out, but a denial never does.

    Nor is a lax effect kept, since the entry may send another request than the one it was set for.
    """
    stored = settings_of(target) if target.pk else {}
    laxer = source_hints.stricter(defaults, stored)
    return {
        key: value
        for key, value in stored.items()
        if key not in {*entry, *laxer}
        and value != defaults.get(key)
        and (key == "denied" or digest(value) != target.imported.get(key))
    }


def note_imported(target: Tool | Agent, entry: dict[str, Any]) -> None:
    target.refresh_from_db()
    values = settings_of(target)
    target.imported = {key: digest(values[key]) for key in entry if key in values}
    target.save(update_fields=["imported"])
