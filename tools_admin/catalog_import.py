"""Making the catalog say what a catalog file says, all or nothing."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError as DjangoValidationError
from django.db.models import F, Q
from pydantic import ConfigDict, Field, ValidationError

from audit import log
from tools_admin import agents, catalog, catalog_file, people, schemas, sources, versions
from tools_admin.connection import Connection
from tools_admin.definition import AgentDefinition, Definition
from tools_admin.errors import CatalogError, first_problem, reason_for
from tools_admin.models import Agent, Tool, User
from tools_admin.strict import Strict

NOTE = "From a catalog file"
Entries = list[dict[str, Any]] | None


class Sections(Strict):
    sources: Entries = None
    tools: Entries = None
    agents: Entries = None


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
    preview: str = ""


def import_file(actor: log.Actor, path: Path) -> dict[str, int]:
    """Return how many sources, tools and agents the file names."""
    try:
        sections = Sections.model_validate(catalog_file.read(path))
    except ValidationError as error:
        raise CatalogError(f"{path} is not a catalog: {first_problem(error)}.") from None
    # Previews come after the tools, because they may name one from further down the file.
    passes = [
        ("source", import_source),
        ("tool", import_tool),
        ("tool", import_preview),
        ("agent", import_agent),
    ]
    counts = {}
    with log.exclusive():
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
                    importer(actor, entry)
                except (CatalogError, ValidationError) as error:
                    reason = reason_for(error)
                    raise CatalogError(f"Nothing was imported: {kind} {name}: {reason}.") from None
            counts[kind] = len(entries)
    return counts


def import_source(actor: log.Actor, entry: dict[str, Any]) -> None:
    source = SourceEntry.model_validate(entry)
    sources.save(actor, source.name, Connection(**source.model_dump(exclude={"name"})), os.environ)


def adopt_names(model: type[Tool] | type[Agent], entries: Entries) -> None:
    """A file that uses a new name has given up the old one."""
    named = [str(entry.get("name")) for entry in entries or []]
    model.objects.filter(name__in=named).update(imported_as=F("name"))


def called(model: type[Tool] | type[Agent], name: str) -> Any:
    """The one of this name, or the one that had it until it was renamed, or else a new one."""
    found = list(model.objects.filter(Q(name=name) | Q(imported_as=name)))
    if len(found) > 1:
        renamed = next(one for one in found if one.name != name)
        raise CatalogError(f"it was renamed to {renamed}, and another now has its name; name both")
    return found[0] if found else model(imported_as=name)


def import_tool(actor: log.Actor, data: dict[str, Any]) -> None:
    entry = ToolEntry.model_validate(data)
    content = {"name": entry.name, **(entry.model_extra or {})}
    tool = called(Tool, entry.name)
    if isinstance(parameters := content.get("parameters"), dict):
        schemas.check_spelling(parameters)
    if not content.get("source"):
        Definition.model_validate({"description": "", **content})  # Names a mistyped `source`.
        tool = (
            Tool.objects.exclude(function="").filter(function=content.get("function", "")).first()
            or tool
        )
        if not tool.function or content.get("function", tool.function) != tool.function:
            raise CatalogError(
                "it needs a source, or to be a Python tool in a module of AGENTSITE_TOOL_MODULES"
            )
        content = tool.upstream | content
    versions.publish_untried(actor, tool, Definition.model_validate(content), NOTE)
    operation = entry.operation or tool.live.definition.remote or tool.operation
    tool.reviewed = entry.reviewed
    stored = Tool.objects.filter(pk=tool.pk)
    stored.update(operation=operation, imported_as=entry.name, reviewed=entry.reviewed)
    if entry.operation_digest and not tool.upstream:
        stored.update(upstream={"digest": entry.operation_digest})
    catalog.set_approvers(actor, tool, named_people(actor, entry.approvers))
    catalog.set_denied(actor, tool, named_people(actor, entry.denied))
    set_rights(actor, tool, entry)


def import_preview(actor: log.Actor, data: dict[str, Any]) -> None:
    entry = ToolEntry.model_validate(data)
    preview = Tool.objects.filter(name=entry.preview).first()
    if entry.preview and not preview:
        raise CatalogError(f"preview: there is no tool called {entry.preview}")
    catalog.set_preview(actor, Tool.objects.get(name=entry.name), preview)


def import_agent(actor: log.Actor, data: dict[str, Any]) -> None:
    entry = GrantedEntry.model_validate(data)
    definition = AgentDefinition.model_validate(entry.model_extra)
    agent = called(Agent, definition.name)
    versions.publish_untried(actor, agent, agents.with_ids(definition), NOTE)
    set_rights(actor, agent, entry)


def set_rights(actor: log.Actor, target: Tool | Agent, entry: GrantedEntry) -> None:
    catalog.switch(actor, target, enabled=entry.enabled)
    catalog.set_grants(actor, target, named_people(actor, entry.grants))


def named_people(actor: log.Actor, labels: list[str]) -> list[User | Group]:
    found: list[User | Group] = []
    for label in labels:
        kind, _, name = (part.strip() for part in label.partition(":"))
        if kind == "group":
            try:
                found.append(people.group_named(actor, name))
            except DjangoValidationError:
                raise CatalogError(f"{label}: a group's name has 1 to 150 characters") from None
        elif kind != "user":
            raise CatalogError(f'{label}: write "group:NAME" or "user:NAME"')
        elif user := User.objects.filter(username=name).first():
            found.append(user)
        else:
            raise CatalogError(f"there is no user {name}; run `agentsite adduser {name}` first")
    return found
