"""Bringing in what an API document or an MCP server proposes. Nothing goes live unreviewed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any

from django.utils.translation import gettext
from pydantic import ValidationError

from audit import log
from tools_admin.access import controls
from tools_admin.catalog import argument_names, plans, source_hints, versions
from tools_admin.definitions import schemas
from tools_admin.definitions.proposal import Proposal
from tools_admin.definitions.tool_and_agent import Definition, digest, without_dangling_names
from tools_admin.exceptions import CatalogError, reason_for
from tools_admin.lib.json_merge import ABSENT, differences, merged
from tools_admin.models import Listing, Source, Tool

OUT_OF_REACH = {Tool.Flag.GONE, Tool.Flag.UNUSABLE}


@dataclass(frozen=True)
class Entry:
    """`state` is new, removed, same, changed, gone or unusable. Importing saves `definition`."""

    key: str
    state: str
    tool: Tool | None = None
    proposed: Definition | None = None
    definition: Definition | None = None
    problem: str = ""
    changes: Sequence[tuple[str, Any, Any]] = ()
    tags: Sequence[str] = ()

    @property
    def method(self) -> str:
        """Empty unless it is an HTTP operation."""
        method, space, _ = self.key.partition(" /")
        return method if space else ""


@dataclass
class Applied:
    """What reading a source did at once, by the tools' names."""

    tightened: dict[str, source_hints.Hints] = field(default_factory=dict)
    renewed: dict[str, Entry] = field(default_factory=dict)


def remember(actor: log.Actor, source: Source, proposals: list[Proposal]) -> Applied:
    """Store what was read, for its operations to be picked later, and apply what is urgent."""
    controls.require(actor, "change_source")
    rows = [
        [p.key, p.definition and p.definition.model_dump(), p.problem, *p.tags] for p in proposals
    ]

    def work(plan: plans.Plan) -> Applied:
        last = plan.first(Listing, "source_id", source.pk)
        # A new row, so that an import that was planned from the old one starts again.
        plan.add(Listing(source_id=source.pk, proposals=rows, is_heeded=True))
        if last:
            plan.delete(last)
        plan.record("source.read", actor, source.name, {"operations": len(rows)})
        said = {row[0]: row[1] for row in last.proposals} if last and last.is_heeded else {}
        return heed(source, proposals, said)

    return plans.importing(work)


def heed_stored_listings() -> None:
    """Apply what is urgent in listings that were stored without that being done."""

    def work(plan: plans.Plan) -> None:
        for listing in plan.find(Listing, "is_heeded", False):
            proposals = [
                Proposal(key, content and Definition.model_validate(content), problem)
                for key, content, problem, *_tags in listing.proposals
            ]
            heed(listing.source, proposals, {})
            plan.update(listing, is_heeded=True)

    if Listing.objects.filter(is_heeded=False).exists():
        plans.importing(work)


def heed(source: Source, proposals: list[Proposal], last: dict[str, Any]) -> Applied:
    """Apply what cannot wait for an import: stricter hints, flags, and unreviewed tools' text."""
    applied, by_key = Applied(), {proposal.key: proposal for proposal in proposals}
    for tool in tools_of(source):
        proposal = by_key.get(tool.operation)
        said = said_in(proposal, source) if proposal else {}
        before = last.get(tool.operation) or last_said(tool, said)
        changes = source_hints.impose(tool, source_hints.stricter(said, before))
        if changes and tool.reviewed:
            applied.tightened[tool.name] = changes
        if not (proposal and proposal.definition):
            state = "unusable" if proposal else "gone"
        elif tool.reviewed:
            state = against(tool, tool.operation, Definition.model_validate(said)).state
        else:
            entry = renew(tool, source, Definition.model_validate(said))
            if (state := entry.state) == "changed":
                applied.renewed[tool.name] = entry
        set_reach(tool, state if state in OUT_OF_REACH else "")
    return applied


def said_in(proposal: Proposal, source: Source) -> dict[str, Any]:
    if proposal.definition:
        return proposal.definition.model_dump() | {"source": source.name}
    return {"effect": proposal.effect} if proposal.effect else {}


def last_said(tool: Tool, said: dict[str, Any]) -> dict[str, Any]:
    """What its source said when it was imported. Nothing, for a tool that was written by hand."""
    if "name" in tool.upstream:
        return tool.upstream
    has_changed = tool.upstream and tool.upstream != {"digest": digest(said)}
    if not has_changed:
        return {}
    # An export says only that something has changed. An operation's effect cannot have, since
    # it follows from the method.
    live = tool.live.definition
    return live.model_dump(include={"idempotent" if live.request else "effect"})


def renew(tool: Tool, source: Source, proposed: Definition) -> Entry:
    """Update an unreviewed tool with no draft, so that its reviewer sees the newest text."""
    entry = against(tool, tool.operation, proposed)
    if entry.state == "changed" and entry.definition:
        versions.publish(log.SYSTEM, tool, entry.definition, f"Changed at {source.name}")
    if entry.proposed:
        plans.current().update(tool, upstream=entry.proposed.model_dump(), drafted_upstream={})
    return entry


def set_reach(tool: Tool, flag: str) -> None:
    """Set or clear the flag. That it was made stricter stays until someone has noted that."""
    if tool.flag not in {flag, Tool.Flag.STRICTER}:
        plans.current().flag(tool, flag)


def tools_of(source: Source) -> list[Tool]:
    if not (plan := plans.current()).is_whole:
        return list(plans.stored(Tool).filter(published__source=source).exclude(operation=""))
    tools = plan.rows(Tool).values()
    return [tool for tool in tools if tool.operation and tool.live.source_id == source.pk]


def compare(source: Source) -> list[Entry]:
    """What was last read from the source, against the tools that came from it."""
    listing = plans.current().first(Listing, "source_id", source.pk)
    tools = {tool.operation: tool for tool in tools_of(source)}
    past = Tool.with_removed.filter(published__source=source.pk).exclude(removed_at=None)
    removed, entries = set(past.values_list("operation", flat=True)), []
    for key, content, problem, *tags in listing.proposals if listing else []:
        tool = tools.pop(key, None)
        proposed = content and Definition.model_validate(content | {"source": source.name})
        if not proposed:
            entry = Entry(key, "unusable", tool, problem=problem)
        elif tool:
            entry = against(tool, key, proposed)
        else:
            entry = Entry(key, "removed" if key in removed else "new", None, proposed, proposed)
        entries.append(replace(entry, tags=tags))
    return entries + [Entry(key, "gone", tool) for key, tool in tools.items() if listing]


def against(tool: Tool, key: str, proposed: Definition) -> Entry:
    ours, base = tool.live.content, tool.upstream
    if tool.reviewed and tool.draft:
        ours, base = tool.draft.content, tool.drafted_upstream or base
    if tool.reviewed or base | {"name": ours["name"]} != ours:  # Else nothing is set on it yet.
        proposed = argument_names.as_known(proposed, [base, ours] if "name" in base else [ours])
    theirs = proposed.model_dump()
    if base == theirs or ("digest" in base and base == {"digest": digest(theirs)}):
        return Entry(key, "same", tool, proposed)
    if "name" not in base:
        unread = {} if tool.reviewed else {key: ours[key] for key in ["description", "parameters"]}
        base = as_if_read_before(theirs, ours) | unread
    content = without_dangling_names(merged(base, theirs, ours, is_admins_choice))
    # People know a tool by its name, and only they make its effect laxer.
    content["name"] = ours["name"]
    content["effect"] = source_hints.stricter(ours, content).get("effect", content["effect"])
    try:
        argument_names.check_none_renamed(base, theirs, ours)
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
    target = {key: ours[key] for key in ["request", "target"] if key in ours}
    if request := target.get("request"):
        target["request"] = {k: one for k, one in request.items() if k != "idempotency_header"}
    return theirs | target | {"parameters": shape, "description": ""}


def take(actor: log.Actor, source: Source, keys: Iterable[str] | None = None) -> list[Entry]:
    """Import these operations, or all but those whose tools were removed.

    New tools are switched off, and changes become drafts.
    """
    wanted = None if keys is None else set(keys)

    def is_wanted(entry: Entry) -> bool:
        return entry.state != "removed" if wanted is None else entry.key in wanted

    def work(_: plans.Plan) -> list[Entry]:
        entries = compare(source)
        for entry in entries:
            if entry.tool and entry.state in OUT_OF_REACH:
                set_reach(entry.tool, entry.state)
            elif entry.proposed and (entry.state == "same" or is_wanted(entry)):
                take_one(actor, source, entry)
        return entries

    return plans.importing(work)


def take_one(actor: log.Actor, source: Source, entry: Entry) -> None:
    assert entry.proposed
    tool = entry.tool or Tool(enabled=False, reviewed=False, operation=entry.key)
    if not tool.pk:
        tool.imported_as = free_name(source, entry.proposed.name)
        named = entry.proposed.model_copy(update={"name": tool.imported_as})
        versions.publish(actor, tool, named, f"From {source.name}")
    elif not tool.reviewed:
        renew(tool, source, entry.proposed)
        return set_reach(tool, "")
    elif entry.state == "changed" and entry.definition:
        versions.save_draft(actor, tool, entry.definition, f"Changed at {source.name}")
    set_reach(tool, "")
    # What a draft was made from counts only once it is published. If it is discarded, the
    # change is proposed again.
    is_drafted = entry.state == "changed" or (tool.draft and tool.drafted_upstream)
    column = "drafted_upstream" if is_drafted and tool.draft else "upstream"
    plans.current().update(tool, **{column: entry.proposed.model_dump()})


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
        if not any(plans.current().find(Tool, field, one) for field in ["name", "imported_as"])
    )
