"""Making the catalog say what a catalog file says, all or nothing."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from django.contrib.auth.models import Group
from django.utils.translation import gettext
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from audit import log
from tools_admin.access import controls
from tools_admin.catalog import (
    agents,
    import_defaults,
    import_groups,
    import_websites,
    lookups,
    model_names,
    own_tools,
    plans,
    source_hints,
    sources,
    sync_python,
    sync_sources,
    versions,
)
from tools_admin.definitions import schemas
from tools_admin.definitions.base import Strict
from tools_admin.definitions.connection import Connection
from tools_admin.definitions.tool_and_agent import AgentDefinition, Definition
from tools_admin.exceptions import CatalogError, first_problem, reason_for
from tools_admin.files import reader
from tools_admin.models import Agent, Source, Tool, User

NOTE = "From a catalog file"
Entries = list[dict[str, Any]] | None


class Sections(Strict):
    groups: list[str] | None = None
    sources: Entries = None
    tools: Entries = None
    agents: Entries = None
    websites: Entries = None


class SourceEntry(Connection):
    name: Annotated[str, Field(min_length=1, max_length=64)]


class GrantedEntry(Strict):
    """The keys that are about rights. The rest of an entry is its definition."""

    model_config = ConfigDict(extra="allow")
    enabled: bool = True
    grants: list[str] = []


class ToolEntry(GrantedEntry):
    name: str
    operation: str = ""
    operation_digest: str = ""
    reviewed: bool = True
    denied: list[str] = []
    approvers: list[str] = []
    decide_in_messengers: bool = False
    preview: str = ""


class AgentEntry(GrantedEntry):
    handoff: list[str] = []


@dataclass
class Report:
    """How many of each kind the file names, and for "tool NAME" and so on, what was kept."""

    counts: dict[str, int] = field(default_factory=dict)
    kept: dict[str, list[str]] = field(default_factory=dict)


def read(path: Path) -> Any:
    """An export that does not list its groups still brings them to a new site."""
    content = reader.read(path)
    if isinstance(content, dict) and list(content) == ["sources", "tools", "agents"]:
        text = reader.content_of(path).decode(errors="replace")
        if reader.is_as_exported(text, content, as_json=path.suffix.lower() == ".json"):
            return content | {"groups": import_groups.implied(content)}
    return content


def import_file(actor: log.Actor, path: Path) -> Report:
    try:
        sections = Sections.model_validate(read(path))
    except ValidationError as error:
        raise CatalogError(f"{path} is not a catalog: {first_problem(error)}.") from None
    controls.require(actor, "grant")
    return plans.importing(partial(import_sections, actor, sections))


def import_sections(actor: log.Actor, sections: Sections, plan: plans.Plan) -> Report:
    # Previews and look-ups come after the tools: they may name one from further down the file.
    passes: list[tuple[str, Callable[[log.Actor, dict[str, Any]], list[str]]]] = [
        ("source", import_source),
        ("source", partial(import_own_tool, sections.tools or [])),
        ("tool", import_tool),
        ("tool", import_preview),
        ("tool", check_lookups),
        ("agent", import_agent),
    ]
    if sections.websites:
        passes.append(("website", import_websites.import_website))
    report = Report()
    try:
        granted = [*(sections.tools or []), *(sections.agents or [])]
        import_groups.create(actor, sections.groups or [], granted, sections.websites or [])
    except CatalogError as error:
        raise CatalogError(f"Nothing was imported: {error}.") from None
    adopt_source_names(sections.sources)
    adopt_names(Tool, sections.tools)
    adopt_names(Agent, sections.agents)
    for kind, importer in passes:
        entries = getattr(sections, f"{kind}s") or []
        names = [str(entry.get("name", f"number {n}")) for n, entry in enumerate(entries, 1)]
        uses = Counter(names)
        for name, entry in zip(names, entries, strict=True):
            try:
                if uses[name] > 1:
                    raise CatalogError("the file names it more than once")
                if kept := importer(actor, entry):
                    report.kept[f"{kind} {name}"] = kept
            except (CatalogError, ValidationError) as error:
                reason = reason_for(error)
                raise CatalogError(f"Nothing was imported: {kind} {name}: {reason}.") from None
        report.counts[kind] = len(entries)
    import_websites.check_the_others(sections.websites or [])
    return report


def import_source(actor: log.Actor, entry: dict[str, Any]) -> list[str]:
    source = SourceEntry.model_validate(entry)
    written = Connection(**source.model_dump(exclude={"name"}))
    name = sources.name_to_save_under(source.name, written)
    sources.save(actor, name, written, os.environ)
    return [] if name == source.name else [f"name (now {name})"]


def import_own_tool(
    tools: list[dict[str, Any]], actor: log.Actor, entry: dict[str, Any]
) -> list[str]:
    """An export spells the tool out, perhaps under another name, and needs no second one."""
    is_spelt_out = any(one.get("source") == entry["name"] and "target" in one for one in tools)
    if not is_spelt_out and (source := sources.called(entry["name"])):
        own_tools.bring(actor, source)
    return []


def adopt_source_names(entries: Entries) -> None:
    """In a file that has both the present name of a source and a former one, that is a new one."""
    plan, names = plans.current(), [str(entry.get("name")) for entry in entries or []]
    for source in filter(None, (plan.first(Source, "name", name) for name in names)):
        plan.update(source, former_names=[one for one in source.former_names if one not in names])


def adopt_names(model: type[Tool] | type[Agent], entries: Entries) -> None:
    """Forget the old name of each one that the file calls by its present name."""
    plan = plans.current()
    for entry in entries or []:
        if one := plan.first(model, "name", str(entry.get("name"))):
            plan.update(one, imported_as=one.name)


def called(model: type[Tool] | type[Agent], name: str) -> Any:
    """The one of this name, or the one that had it until it was renamed, or else a new one."""
    plan = plans.current()
    found = list({*plan.find(model, "name", name), *plan.find(model, "imported_as", name)})
    if len(found) > 1:
        renamed = next(one for one in found if one.name != name)
        raise CatalogError(f"it was renamed to {renamed}, and another now has its name; name both")
    return found[0] if found else model(imported_as=name)


def defaults_of(*shapes: type[BaseModel]) -> dict[str, Any]:
    return {key: one.default for shape in shapes for key, one in shape.model_fields.items()}


def found_tool(entry: ToolEntry) -> tuple[Tool, dict[str, Any]]:
    """The tool that an entry is about and, for a Python tool or a source's own, its defaults."""
    content = {"name": entry.name, **(entry.model_extra or {})}
    tool = called(Tool, entry.name)
    if isinstance(parameters := content.get("parameters"), dict):
        schemas.check(schemas.upgraded(parameters), "parameters")
    if (defaults := own_tools.defaults(tool, content)) or content.get("source"):
        return tool, defaults
    Definition.model_validate({"description": "", **content})  # Names a mistyped `source`.
    if function := content.get("function"):
        tool = plans.current().first(Tool, "function", function) or tool
    if not tool.pk:
        tool = sync_python.brought_back(entry.name, function) or tool
    if not tool.function or content.get("function", tool.function) != tool.function:
        raise CatalogError(
            "it needs a source, or to be a Python tool in a module of AGENTSITE_TOOL_MODULES"
        )
    return tool, tool.upstream


def import_tool(actor: log.Actor, data: dict[str, Any]) -> list[str]:
    """Return the keys whose values were kept."""
    tool, from_code = found_tool(ToolEntry.model_validate(data))
    kept = import_defaults.kept(tool, data, defaults_of(Definition, ToolEntry) | from_code)
    entry = ToolEntry.model_validate(kept | data)
    if entry.enabled:  # Switching it on counts as a review.
        kept.pop("reviewed", None)
        entry = entry.model_copy(update={"reviewed": True})
    content = from_code | {"name": entry.name, **(entry.model_extra or {})}
    definition = Definition.model_validate(content)
    definition = definition.model_copy(update={"source": sources.present(definition.source)})
    definition = lookups.with_present_names(definition, lookups.imported_as)
    is_new = not tool.pk
    imposed = source_hints.stricter(source_hints.in_force(tool), definition.model_dump())
    if not is_older_proposal(tool, entry):
        publish(actor, tool, source_hints.tightened(definition, imposed), kept)
    operation = entry.operation or tool.live.definition.remote or tool.operation
    plan = plans.current()
    if not is_new:
        before, after = {"reviewed": tool.reviewed}, {"reviewed": entry.reviewed}
        plan.record_change("tool.changed", actor, tool.name, before, after)
    plan.update(tool, operation=operation, imported_as=entry.name, reviewed=entry.reviewed)
    if entry.operation_digest and not tool.upstream:
        plan.update(tool, upstream={"digest": entry.operation_digest})
    if "preview" not in data and "preview" not in kept:
        plan.set_preview(actor, tool, None)
    plan.switch(actor, tool, enabled=entry.enabled)
    plan.allow_messengers(actor, tool, allowed=entry.decide_in_messengers)
    set_people(actor, tool, entry, kept)
    return [*kept, *(f"{key} (made stricter by its source)" for key in imposed)]


def is_older_proposal(tool: Tool, entry: ToolEntry) -> bool:
    """Whether this would put an exported text that nobody reviewed over what was read here."""
    is_read_here = "name" in tool.upstream and not (tool.reviewed or entry.reviewed)
    return is_read_here and entry.operation_digest not in {"", sync_sources.digest_of(tool)}


def publish(
    actor: log.Actor, target: Tool | Agent, definition: versions.AnyDefinition, kept: dict[str, Any]
) -> None:
    try:
        versions.publish_untried(actor, target, definition, NOTE)
    except CatalogError as error:
        if own := [key for key in kept if key in type(definition).model_fields]:
            raise CatalogError(f"{error} (kept from the console: {', '.join(own)})") from None
        raise


def import_preview(actor: log.Actor, data: dict[str, Any]) -> list[str]:
    entry, plan = ToolEntry.model_validate(data), plans.current()
    tool, preview = plan.first(Tool, "name", entry.name), plan.first(Tool, "name", entry.preview)
    if entry.preview and not preview:
        raise CatalogError(f"preview: there is no tool called {entry.preview}")
    if "preview" in data:
        plan.set_preview(actor, tool, preview)
    import_defaults.note_imported(tool, data)
    return []


def check_lookups(actor: log.Actor, data: dict[str, Any]) -> list[str]:
    if data.get("lookup"):
        tool = plans.current().first(Tool, "name", data["name"])
        lookups.require_reads(tool.live.definition.lookup.values())
    return []


def import_agent(actor: log.Actor, data: dict[str, Any]) -> list[str]:
    name = AgentDefinition.model_validate(AgentEntry.model_validate(data).model_extra).name
    agent = called(Agent, name)
    kept = import_defaults.kept(agent, data, defaults_of(AgentDefinition, AgentEntry))
    entry = AgentEntry.model_validate(kept | data)
    definition = model_names.brought_up_to_date(AgentDefinition.model_validate(entry.model_extra))
    stored = agents.with_ids(definition)
    if "prefetch" in data:
        agents.check_prefetch(stored.prefetch)
    publish(actor, agent, stored, kept)
    plans.current().switch(actor, agent, enabled=entry.enabled)
    set_people(actor, agent, entry, kept)
    import_defaults.note_imported(agent, data)
    return list(kept)


def set_people(
    actor: log.Actor, target: Tool | Agent, entry: GrantedEntry, kept: dict[str, Any]
) -> None:
    for key in ["approvers", "denied", "grants", "handoff"]:
        if key in type(entry).model_fields and key not in kept:
            people = set(map(person_called, getattr(entry, key)))
            if key == "denied" and any(isinstance(one, Group) for one in people):
                raise CatalogError(gettext("denied: only users can be denied, not groups"))
            plans.current().set_people(actor, target, key, people)


def person_called(label: str) -> User | Group:
    kind, _, name = (part.strip() for part in label.partition(":"))
    if kind == "group":
        if group := plans.current().first(Group, "name", name):
            return group
        raise CatalogError(f"there is no group called {name}")
    if kind == "user":
        if user := User.objects.filter(username=name).first():
            return user
        raise CatalogError(f"there is no user {name}; run `agentsite adduser {name}` first")
    raise CatalogError(f'{label}: write "group:NAME" or "user:NAME"')
