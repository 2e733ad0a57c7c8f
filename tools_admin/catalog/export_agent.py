"""One agent with all it needs, as a catalog file for another site. It holds no secret."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _
from pydantic import BaseModel

from tools_admin.catalog import agents, export, import_groups, model_names
from tools_admin.models import Agent, Source, Tool


def content(agent: Agent) -> dict[str, Any]:
    """Defaults are written out, since an import keeps what an entry does not mention."""
    tools = tools_of(agent)
    sources = Source.objects.filter(pk__in={tool.live.source_id for tool in tools})
    named = agents.with_names(agent.live.definition)
    entries = {
        "sources": [export.source_entry(source) for source in sources.order_by("name")],
        "tools": [tool_entry(tool) for tool in tools],
        "agents": [in_full(named) | {"handoff": export.handoff_of(agent)} | rights_of(agent)],
    }
    return {"groups": import_groups.named_in(entries)} | entries


def tools_of(agent: Agent) -> list[Tool]:
    """Its own, their previews and look-ups, and so on for those."""
    found: dict[int, Tool] = {}
    wanted = set(map(int, agent.live.definition.tools))
    while wanted:
        found |= export.tools().in_bulk(wanted)
        names = {name for tool in found.values() for name in tool.live.definition.lookup.values()}
        wanted = {tool.preview_id for tool in found.values() if tool.preview_id}
        wanted |= set(Tool.objects.filter(name__in=names).values_list("pk", flat=True))
        wanted -= found.keys()
    return sorted(found.values(), key=str)


def in_full(definition: BaseModel) -> dict[str, Any]:
    """With the keys that are otherwise written only when set."""
    written = definition.model_dump()
    return written | {key: value for key, value in definition if key not in written}


def tool_entry(tool: Tool) -> dict[str, Any]:
    """`denied` is not written when empty, so as not to lift the other site's own denials."""
    blank = {"preview": "", "approvers": [], "decide_in_messengers": False, "reviewed": True}
    entry = in_full(tool.live.definition) | blank | export.tool_entry(tool)
    return entry | rights_of(tool)


def rights_of(target: Tool | Agent) -> dict[str, Any]:
    """Groups only: the people who tried it here are seldom users there."""
    grants = export.rights_of(target)["grants"]
    return {"enabled": target.enabled, "grants": [g for g in grants if g.startswith("group:")]}


def notes(agent: Agent, exported: dict[str, Any]) -> list[str]:
    """What the other site must have, and what is not in the file."""
    return [said % ", ".join(sorted(set(names))) for said, names in needs(agent, exported) if names]


def needs(agent: Agent, exported: dict[str, Any]) -> Iterator[tuple[str, list[str]]]:
    targets: list[Tool | Agent] = [agent, *tools_of(agent)]
    sources = Source.objects.filter(name__in=[entry["name"] for entry in exported["sources"]])
    variables = [name for source in sources for name in source.connection.variables()]
    yield _("Set these environment variables for the import: %s."), variables
    models = [getattr(agent.live.definition, key) for key in model_names.KEYS]
    yield _("Models travel by name. Add these there first: %s."), list(filter(None, models))
    functions = [entry["function"] for entry in exported["tools"] if entry["function"]]
    modules = [function.rpartition(".")[0] for function in functions]
    yield _("These modules must be in AGENTSITE_TOOL_MODULES there: %s."), modules
    labels = [one for e in exported["tools"] for one in [*e["approvers"], *e.get("denied", [])]]
    labels += exported["agents"][0]["handoff"]
    users = [one.removeprefix("user:") for one in labels if one.startswith("user:")]
    yield _("The file names these users, who must exist there: %s."), users
    granted = [one.name for one in targets if one.users.all()]
    yield _("Grants to single users are left out, of: %s."), granted
    yield _("Drafts are left out, of: %s."), [one.name for one in targets if one.draft_id]
