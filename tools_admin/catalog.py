"""Every change to tools, agents and sources, whether from the console, a file or code."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied

from audit import log
from audit.text import to_json
from tools_admin import checks
from tools_admin.definition import AgentDefinition, Definition
from tools_admin.errors import CatalogError
from tools_admin.models import Agent, AgentVersion, Source, Tool, ToolVersion, User

People = Iterable[User | Group]
WORDING = {"name", "description", "examples", "parameters"}


def require(actor: log.Actor, permission: str) -> None:
    """Whoever can run a command or change the code is already trusted."""
    trusted = actor in (log.COMMAND_LINE, log.SYSTEM)
    if not (trusted or (isinstance(actor, User) and actor.has_perm(f"tools_admin.{permission}"))):
        raise PermissionDenied


def rename(target: Tool | Agent, name: str) -> None:
    if type(target).objects.filter(name=name).exclude(pk=target.pk).exists():
        raise CatalogError(f"name: {name} is already taken")
    target.name = name
    target.save(update_fields=["name"] if target.pk else None)


def describe_tool(definition: Definition, source: Source | None) -> dict[str, Any]:
    return {**definition.model_dump(mode="json"), "source": source and source.name}


def publish_tool(
    actor: log.Actor, tool: Tool, definition: Definition, source: Source | None
) -> None:
    """Make this definition the live one, as a new version unless it already is."""
    require(actor, "change_tool")
    definition = checks.checked(definition)
    with log.exclusive():
        stored = Tool.objects.filter(pk=tool.pk).first()
        before = describe_tool(stored.live.definition, stored.live.source) if stored else {}
        after = describe_tool(definition, source)
        if to_json(before) == to_json(after):
            return
        if any(before.get(key) != value for key, value in after.items() if key not in WORDING):
            require(actor, "grant")
        rename(tool, definition.name)
        tool.published = ToolVersion.objects.create(
            tool=tool,
            number=tool.versions.count() + 1,
            author=actor.get_username(),
            source=source,
            content=definition.model_dump(mode="json"),
        )
        tool.save(update_fields=["published"])
        kind = "tool.changed" if stored else "tool.created"
        log.record_change(kind, actor, tool.name, before, after)


def agent_definition(agent: Agent) -> AgentDefinition:
    version = agent.live
    return AgentDefinition(
        name=agent.name,
        title=version.title,
        instructions=version.instructions,
        starters=version.starters,
        tools=sorted(tool.name for tool in version.tools.all()),
        max_steps=version.max_steps,
        max_tries=version.max_tries,
    )


def publish_agent(actor: log.Actor, agent: Agent, definition: AgentDefinition) -> None:
    require(actor, "change_agent")
    with log.exclusive():
        tools = Tool.objects.in_bulk(definition.tools, field_name="name")
        if missing := [name for name in definition.tools if name not in tools]:
            raise CatalogError(f"tools: there is no tool called {missing[0]}")
        stored = Agent.objects.filter(pk=agent.pk).first()
        before = agent_definition(stored).model_dump() if stored else {}
        after = definition.model_dump() | {"tools": sorted(tools)}
        if before == after:
            return
        rename(agent, definition.name)
        agent.published = AgentVersion.objects.create(
            agent=agent,
            number=agent.versions.count() + 1,
            author=actor.get_username(),
            **definition.model_dump(exclude={"name", "tools"}),
        )
        agent.live.tools.set(tools.values())
        agent.save(update_fields=["published"])
        kind = "agent.changed" if stored else "agent.created"
        log.record_change(kind, actor, agent.name, before, after)


def switch(actor: log.Actor, target: Tool | Agent, *, enabled: bool) -> None:
    require(actor, "grant")
    with log.exclusive():
        if type(target).objects.filter(pk=target.pk, enabled=not enabled).update(enabled=enabled):
            kind = f"{target._meta.model_name}.switched"
            log.record(kind, actor, target.name, status="on" if enabled else "off")
        target.enabled = enabled


def set_preview(actor: log.Actor, tool: Tool, preview: Tool | None) -> None:
    require(actor, "grant")
    if preview:
        checks.check_preview(tool.live.definition, preview.live.definition)
    with log.exclusive():
        stored = Tool.objects.filter(pk=tool.pk)
        before = {"preview": stored.values_list("preview__name", flat=True).get()}
        stored.update(preview=preview)
        after = {"preview": preview and preview.name}
        log.record_change("tool.changed", actor, tool.name, before, after)


def set_grants(actor: log.Actor, target: Tool | Agent, people: People) -> None:
    set_people(actor, target, "grants", target.users, target.groups, people)


def set_approvers(actor: log.Actor, tool: Tool, people: People) -> None:
    set_people(actor, tool, "approvers", tool.approver_users, tool.approver_groups, people)


def set_people(
    actor: log.Actor, target: Tool | Agent, right: str, users: Any, groups: Any, people: People
) -> None:
    require(actor, "grant")
    with log.exclusive():
        before, after = {*users.all(), *groups.all()}, set(people)
        if before != after:
            users.set(one for one in after if isinstance(one, User))
            groups.set(one for one in after if isinstance(one, Group))
            change = {"added": labels(after - before), "removed": labels(before - after)}
            log.record(f"{target._meta.model_name}.{right}_changed", actor, target.name, change)


def labels(people: People) -> list[str]:
    return sorted(f"{one._meta.model_name}:{one}" for one in people)
