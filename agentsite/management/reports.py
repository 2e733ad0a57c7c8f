from collections import Counter

from django.urls import reverse

from chat import address
from tools_admin.models import Source, Tool
from tools_admin.upstream import Entry


def import_report(source: Source, entries: list[Entry]) -> list[str]:
    """What `openapi import` and `mcp sync` print."""
    names = dict(Tool.objects.filter(published__source=source).values_list("operation", "name"))
    lines = []
    for entry in entries:
        tool = f"{names.get(entry.key)} ({entry.key})"
        if entry.state == "unusable":
            lines.append(f"skipped  {entry.key}: {entry.problem}")
        elif entry.state == "changed":
            lines.append(f"changed  {tool}: {', '.join(place for place, _, _ in entry.changes)}")
        elif entry.state != "same":
            lines.append(f"{entry.state:<8} {tool}")
    counts = Counter(entry.state for entry in entries)
    lines.append(
        f"{counts['new']} new (switched off), {counts['changed']} changed (as drafts), "
        f"{counts['same']} the same, {counts['gone']} gone, {counts['unusable']} skipped."
    )
    if counts["new"] or counts["changed"]:
        lines.append(
            f"Review them at {address.of_site()}{reverse('catalog:source', args=[source.pk])}"
        )
    return lines
