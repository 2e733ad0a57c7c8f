"""Bringing in what an API document or an MCP server proposes. Nothing goes live unreviewed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext
from pydantic import ValidationError

from audit import log
from tools_admin import catalog, schemas, versions
from tools_admin.definition import Definition, digest, without_dangling_names
from tools_admin.errors import CatalogError, reason_for
from tools_admin.merging import ABSENT, differences, merged
from tools_admin.models import Listing, Source, Tool
from tools_admin.proposal import Proposal

EFFECTS_BY_STRICTNESS = ["read", "write", "irreversible"]


@dataclass(frozen=True)
class Entry:
    """`state` is new, same, changed, gone or unusable. Importing would save `definition`."""

    key: str
    state: str
    tool: Tool | None = None
    proposed: Definition | None = None
    definition: Definition | None = None
    problem: str = ""
    changes: Sequence[tuple[str, Any, Any]] = ()


def remember(actor: log.Actor, source: Source, proposals: list[Proposal]) -> None:
    """Keep what was read, so that its operations can be picked now or later."""
    catalog.require(actor, "change_source")
    rows = [
        [p.key, p.definition and p.definition.model_dump(mode="json"), p.problem] for p in proposals
    ]
    with log.exclusive():
        Listing.objects.update_or_create(source=source, defaults={"proposals": rows})
        log.record("source.read", actor, source.name, {"operations": len(rows)})


def compare(source: Source) -> list[Entry]:
    """What was last read from the source, against the tools that came from it."""
    listing = Listing.objects.filter(source=source).first()
    own = Tool.objects.filter(published__source=source).exclude(operation="")
    tools = {tool.operation: tool for tool in own.select_related("published", "draft")}
    entries = []
    for key, content, problem in listing.proposals if listing else []:
        tool = tools.pop(key, None)
        if not content:
            entries.append(Entry(key, "unusable", tool, problem=problem))
            continue
        proposed = Definition.model_validate(content | {"source": source.name})
        entries.append(
            against(tool, key, proposed) if tool else Entry(key, "new", None, proposed, proposed)
        )
    return entries + [Entry(key, "gone", tool) for key, tool in tools.items() if listing]


def against(tool: Tool, key: str, proposed: Definition) -> Entry:
    theirs, ours = proposed.model_dump(mode="json"), tool.working.content
    base = (tool.draft and tool.drafted_upstream) or tool.upstream
    if base in (theirs, {"digest": digest(theirs)}):
        return Entry(key, "same", tool, proposed)
    if "name" not in base:
        base = as_if_read_before(theirs, ours)
    content = without_dangling_names(merged(base, theirs, ours, is_admins_choice))
    # People know a tool by its name, and only they make its effect laxer.
    content["name"] = ours["name"]
    content["effect"] = max(content["effect"], ours["effect"], key=EFFECTS_BY_STRICTNESS.index)
    try:
        definition = versions.checked(tool, Definition.model_validate(content))
    except (CatalogError, ValidationError) as error:
        problem = gettext(
            "It has changed, and the tool's own settings no longer fit: %s"
        ) % reason_for(error)
        return Entry(key, "unusable", tool, problem=problem)
    assert isinstance(definition, Definition)
    changes = list(differences(ours, versions.readable(definition)))
    return Entry(key, "changed" if changes else "same", tool, proposed, definition, changes=changes)


def is_admins_choice(key: str, ours: Any) -> bool:
    return key in schemas.WORDING or ours is ABSENT


def as_if_read_before(theirs: dict[str, Any], ours: dict[str, Any]) -> dict[str, Any]:
    """For a tool from a catalog file: all of its wording and safety settings are the admin's."""
    shape = schemas.without(schemas.WORDING, ours["parameters"])
    return theirs | {"parameters": shape, "request": ours["request"], "description": ""}


def take(actor: log.Actor, source: Source, keys: Iterable[str] | None = None) -> list[Entry]:
    """Import these operations, or all. New tools are switched off, and changes become drafts."""
    wanted = None if keys is None else set(keys)
    with log.exclusive():
        entries = compare(source)
        for entry in entries:
            if entry.tool and entry.state in {"gone", "unusable"}:
                catalog.flag(actor, entry.tool, entry.state)
            elif entry.proposed and (
                entry.state == "same" or wanted is None or entry.key in wanted
            ):
                take_one(actor, source, entry)
    return entries


def take_one(actor: log.Actor, source: Source, entry: Entry) -> None:
    assert entry.proposed
    tool = entry.tool or Tool(enabled=False, reviewed=False, operation=entry.key)
    if not tool.pk:
        tool.imported_as = free_name(source, entry.proposed.name)
        named = entry.proposed.model_copy(update={"name": tool.imported_as})
        versions.publish(actor, tool, named, f"From {source.name}")
    elif entry.state == "changed" and entry.definition:
        versions.save_draft(actor, tool, entry.definition, f"Changed at {source.name}")
    if tool.flag:
        catalog.flag(actor, tool, "")
    # What a draft was made from counts only once it is published. If it is discarded, the
    # change is proposed again.
    is_drafted = entry.state == "changed" or (tool.draft and tool.drafted_upstream)
    field = "drafted_upstream" if is_drafted and tool.draft else "upstream"
    Tool.objects.filter(pk=tool.pk).update(**{field: entry.proposed.model_dump(mode="json")})


def digest_of(tool: Tool) -> str:
    """For an export: enough to tell, on another site, that the source has not changed since."""
    if not (tool.operation and tool.upstream):
        return ""
    return tool.upstream.get("digest") or digest(tool.upstream)


def free_name(source: Source, name: str) -> str:
    prefix = "".join(c for c in source.name if c.isascii() and c.isalpha())[:15] or "source"
    numbered = (f"{prefix}_{name}"[:60] + (f"_{n}" if n > 1 else "") for n in count(1))
    return next(
        one
        for one in chain([name], numbered)
        if not Tool.objects.filter(Q(name=one) | Q(imported_as=one)).exists()
    )
