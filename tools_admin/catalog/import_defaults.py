"""What an import leaves as it is: whatever an entry does not mention and no file had set."""

from typing import Any

from tools_admin.access import controls
from tools_admin.catalog import plans, source_hints, versions
from tools_admin.definitions.tool_and_agent import TARGET_KEYS, digest
from tools_admin.models import Agent, Tool

# These say what an entry is, so they always come from the file.
IDENTITY = {"name", "source", *TARGET_KEYS}


def settings_of(target: Tool | Agent) -> dict[str, Any]:
    """All that an entry can set, as an entry would write it."""
    plan = plans.current()
    values = versions.readable(target.live.definition) | {"enabled": target.enabled}
    for key, lists in plans.PEOPLE.items():
        if hasattr(type(target), lists[0]):
            values[key] = controls.labels(plan.people(target, key))
    if isinstance(target, Tool):
        preview = plan.first(Tool, "pk", target.preview_id)
        values |= {"reviewed": target.reviewed, "preview": preview.name if preview else ""}
        values["decide_in_messengers"] = target.decide_in_messengers
    return {key: value for key, value in values.items() if key not in IDENTITY}


def kept(target: Tool | Agent, entry: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Return the stored values that stay although the entry leaves their keys out.

    A value that the last import set does not stay, unless it is a denial.
    Nor does a lax effect, since the entry may send another request than the one it was set for.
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
    values = settings_of(target)
    imported = {key: digest(values[key]) for key in entry if key in values}
    plans.current().update(target, imported=imported)
