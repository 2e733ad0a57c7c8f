"""The two long lists on a source's page. The browser filters them: see `long_list.js`."""

from typing import Any

from django.http import QueryDict
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html_join
from django.utils.translation import gettext as _

from audit.lib import jinja
from audit.lib.text import to_json
from tools_admin.catalog import plans, sync_sources
from tools_admin.catalog.sync_sources import Entry
from tools_admin.forms.fields import EFFECTS
from tools_admin.models import Source, Tool


def of(source: Source, refused: QueryDict) -> dict[str, Any]:
    """The lists, with what was ticked and chosen in the form that was `refused`, if any.

    What is the same for thousands of rows, such as a translation, is worked out once.
    """
    picked, ticked = set(refused.getlist("key")), set(refused.getlist("tool"))
    was_picking = refused.get("press") == "pick"
    entries = sync_sources.compare(source)
    by_key = {entry.key: entry for entry in entries}
    tools = [entry.tool for entry in entries if entry.tool]
    # These came from a file, or the source has not been read here.
    others = plans.stored(Tool).filter(published__source=source, reviewed=False)
    unlisted = set(others.values_list("pk", flat=True)) - {tool.pk for tool in tools}
    tools += others.in_bulk(unlisted).values()
    # Parsing thousands of definitions would push those that chats use out of their cache.
    contents = {tool.pk: tool.live.content for tool in tools}
    effects = {key: str(label) for key, label in EFFECTS.items()}
    states = {
        "new": ("", _("Not imported")),
        "changed": ("waiting", _("Changed")),
        "gone": ("failed", _("Gone")),
        "unusable": ("failed", _("Cannot be imported")),
        "removed": ("", _("Removed")),
        "draft": ("waiting", _("Draft")),
        "same": ("done", _("Imported")),
    }
    options = {
        chosen: format_html_join(
            "",
            '<option value="{}"{}>{}</option>',
            [(key, " selected" * (key == chosen), label) for key, label in effects.items()],
        )
        for chosen in effects
    }
    before, _zero, after = reverse("catalog:tool", args=[0]).rpartition("0")

    def row(entry: Entry, tool: Tool | None, state: str) -> dict[str, Any]:
        content = contents[tool.pk] if tool else dict(entry.proposed or {})
        effect = content.get("effect", "")
        facets = {"method": [entry.method], "effect": [effect], "tag": entry.tags, "state": [state]}
        return {
            "key": entry.key,
            "name": content.get("name", ""),
            "address": f"{before}{tool.pk}{after}" if tool else "",
            "about": content.get("description", ""),
            "facets": to_json(facets),
            "effect": effect,
        }

    operations = []
    for entry in entries:
        if entry.state == "same" and entry.tool and not entry.tool.reviewed:
            continue  # It is in the other list.
        has_draft = entry.state == "same" and entry.tool and entry.tool.draft_id
        pill, label = states["draft" if has_draft else entry.state]
        made = row(entry, entry.tool, label)
        about = entry.problem or (entry.proposed.description if entry.proposed else "")
        facts: dict[str, Any] = {
            "state": entry.state,
            "pill": pill,
            "label": label,
            "diff": diff_of(entry),
        }
        facts["is_ticked"] = entry.key in picked if was_picking else entry.state == "changed"
        operations.append(made | facts | {"about": cut(about, 140)})
    waiting = []
    for tool in sorted((one for one in tools if not one.reviewed), key=str):
        flag = tool.get_flag_display() if tool.flag else ""
        made = row(by_key.get(tool.operation) or Entry(tool.operation, "same"), tool, flag)
        key, seen = str(tool.pk), str(tool.live.number)
        # What was said of an earlier version does not hold for this one.
        is_same = refused.get(f"seen-{key}") == seen
        chosen = options.get(refused.get(f"effect-{key}", "")) if is_same else None
        facts = {"id": key, "seen": seen, "flag": flag, "is_ticked": is_same and key in ticked}
        shown = {"about": cut(made["about"], 300), "options": chosen or options[made["effect"]]}
        waiting.append(made | facts | shown)
    return {
        "operation_rows": jinja.render("operation_rows", {"rows": operations}),
        "review_rows": jinja.render("review_rows", {"rows": waiting, "effect": _("Effect")}),
        "effects": effects,
    }


def diff_of(entry: Entry) -> str:
    changes = entry.changes
    return render_to_string("catalog/diff.html", {"changes": changes}) if changes else ""


def cut(text: str, length: int) -> str:
    """Django's `Truncator` goes through every character, and translates its ellipsis each time."""
    return text if len(text) <= length else f"{text[: length - 1]}…"
