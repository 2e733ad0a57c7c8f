"""The tool that comes with a source, for the kinds that bring one. It is like any other after."""

from typing import Any

from audit import log
from tools_admin.catalog import plans, sources, versions
from tools_admin.models import Source, Tool
from tools_admin.sources import registry


def tools_of(source: Source) -> list[Tool]:
    if not (plan := plans.current()).is_whole:
        return list(plans.stored(Tool).filter(published__source=source))
    return [tool for tool in plan.rows(Tool).values() if tool.live.source_id == source.pk]


def bring(actor: log.Actor, source: Source) -> None:
    """Make its tool, granted to nobody, unless the source has one."""
    definition = registry.kind_of(source).own_tool(source.name)
    if definition and not tools_of(source):
        versions.publish(actor, Tool(imported_as=definition.name), definition, f"From {source}")


def defaults(tool: Tool, entry: dict[str, Any]) -> dict[str, Any]:
    """What a catalog file need not say of such a tool. An entry with a `target` says it all."""
    name = entry.get("source") or (tool.live.definition.source if tool.pk else "")
    source = sources.called(str(name)) if name and "target" not in entry else None
    definition = source and registry.kind_of(source).own_tool(source.name)
    return definition.model_dump() if definition else {}
