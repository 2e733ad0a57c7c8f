"""The reports that importing a source prints."""

from collections import Counter
from typing import Any

from django.urls import reverse

from audit.lib.text import as_text
from chat.runtime import site_url
from tools_admin.catalog.sync_sources import Applied, Entry
from tools_admin.models import Source, Tool


def import_report(
    source: Source, applied: Applied, entries: list[Entry], left_out: int = 0
) -> list[str]:
    """What `openapi import` and `mcp sync` print."""
    names = dict(Tool.objects.filter(published__source=source).values_list("operation", "name"))
    lines = [f"stricter {name}: {in_words(hints)}" for name, hints in applied.tightened.items()]
    lines += [
        f"renewed  {name} ({one.key}): {places(one)}" for name, one in applied.renewed.items()
    ]
    for entry in entries:
        tool = f"{names.get(entry.key)} ({entry.key})"
        if entry.state == "unusable":
            lines.append(f"skipped  {entry.key}: {entry.problem}")
        elif entry.state == "changed":
            lines.append(f"changed  {tool}: {places(entry)}")
        elif entry.state == "removed":
            lines.append(f"removed  {entry.key}: to bring it back, tick it in the console")
        elif entry.state != "same":
            lines.append(f"{entry.state:<8} {tool}")
    renewed = {entry.key for entry in applied.renewed.values()}
    counts = Counter(entry.state for entry in entries if entry.key not in renewed)
    lines.append(
        f"{counts['new']} new (switched off), {counts['changed']} changed (as drafts), "
        f"{len(renewed)} renewed for review, {counts['same']} the same, {counts['gone']} gone, "
        f"{counts['unusable']} skipped."
    )
    if left_out:
        lines.append(f"Left out by the filter: {left_out}.")
    if counts["new"] or counts["changed"] or applied.tightened or applied.renewed:
        lines.append(
            f"Review them at {site_url.of_site()}{reverse('catalog:source', args=[source.pk])}"
        )
    return lines


def places(entry: Entry) -> str:
    return ", ".join(place for place, _, _ in entry.changes)


def in_words(hints: dict[str, Any]) -> str:
    return ", ".join(f"{key} is now {as_text(value)}" for key, value in hints.items())
