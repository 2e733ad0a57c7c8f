"""The whole catalog as a file that `catalog import` reads back. It holds no secret."""

from typing import Any

from django.db.models import QuerySet

from tools_admin.access import controls
from tools_admin.catalog import agents, import_groups, sync_sources
from tools_admin.models import Agent, Source, Tool, Website


def content() -> dict[str, Any]:
    """What is live. Drafts and earlier versions stay in the database."""
    rights = ["users", "groups"]
    entries = {
        "sources": [source_entry(source) for source in Source.objects.order_by("name")],
        "tools": [tool_entry(tool) for tool in tools()],
        "agents": [
            agent_entry(one) for one in Agent.objects.prefetch_related(*rights).order_by("name")
        ],
    }
    if websites := Website.objects.order_by("name"):
        entries["websites"] = [website_entry(website) for website in websites]
    return {"groups": import_groups.named_in(entries)} | entries


def tools() -> QuerySet[Tool]:
    people = ["users", "groups", "denied_users", "approver_users", "approver_groups"]
    rows = Tool.objects.select_related("published", "preview")
    return rows.prefetch_related(*people).order_by("name")


def source_entry(source: Source) -> dict[str, Any]:
    written = source.connection.model_dump(exclude_defaults=True)
    return {"name": source.name, "kind": source.connection.kind, **written}


def tool_entry(tool: Tool) -> dict[str, Any]:
    definition = tool.live.definition
    # A Python tool's defaults are its code's, so nothing of it can be left out.
    entry = definition.model_dump(exclude_defaults=True)
    if definition.function:
        entry = definition.model_dump(exclude={"source", "request", "remote"}) | entry
        entry |= {"fixed": definition.fixed} if "fixed" in tool.upstream else {}
    extras = {
        "operation": tool.operation,
        "operation_digest": sync_sources.digest_of(tool),
        "preview": tool.preview and tool.preview.name,
        "approvers": controls.labels([*tool.approver_groups.all(), *tool.approver_users.all()]),
        "decide_in_messengers": tool.decide_in_messengers,
        "denied": controls.labels(tool.denied_users.all()),
    }
    entry |= {"effect": definition.effect} | {key: value for key, value in extras.items() if value}
    return entry | ({} if tool.reviewed else {"reviewed": False}) | rights_of(tool)


def agent_entry(agent: Agent) -> dict[str, Any]:
    named = agents.with_names(agent.live.definition)
    entry = named.model_dump(exclude_defaults=True)
    if staff := handoff_of(agent):
        entry["handoff"] = staff
    return entry | rights_of(agent)


def handoff_of(agent: Agent) -> list[str]:
    return controls.labels([*agent.handoff_groups.all(), *agent.handoff_users.all()])


def website_entry(website: Website) -> dict[str, Any]:
    entry = {"name": website.name, **website.settings.model_dump(exclude_defaults=True)}
    entry |= {key: sorted(map(str, getattr(website, key).all())) for key in ["agents", "groups"]}
    return entry | ({} if website.enabled else {"enabled": False})


def rights_of(target: Tool | Agent) -> dict[str, Any]:
    grants = controls.labels([*target.groups.all(), *target.users.all()])
    return ({} if target.enabled else {"enabled": False}) | {"grants": grants}
