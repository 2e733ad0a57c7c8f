"""Keeping the catalog in step with the Python tools in a module."""

from importlib import import_module
from typing import Any

from django.db.models import QuerySet

from audit import log
from tools_admin.catalog import plans, source_hints, versions
from tools_admin.definitions import schemas
from tools_admin.definitions.tool_and_agent import Definition, without_dangling_lookups
from tools_admin.exceptions import CatalogError
from tools_admin.lib.json_merge import merged
from tools_admin.models import Tool
from tools_admin.sources.python import backend as python_backend


def sync(module_name: str) -> None:
    """Add the module's new tools, granted to nobody, and take in changes to the others."""
    try:
        module = import_module(module_name)
    except CatalogError:
        raise
    except Exception as error:
        raise CatalogError(f"The tool module {module_name} cannot be loaded: {error}.") from error
    found = filter(None, map(python_backend.marked, vars(module).values()))
    definitions = [one.definition for one in found]

    def work(plan: plans.Plan) -> None:
        removed = set(removed_tools().values_list("function", flat=True))
        for definition in definitions:
            function = definition.function
            if function in removed and not plan.first(Tool, "function", function):
                continue
            try:
                sync_tool(plan, definition)
            except CatalogError as error:
                raise CatalogError(f"Tool {definition.name}: {error}.") from None
        for tool in plan.rows(Tool).values():
            is_ours = tool.function.startswith(f"{module_name}.") and not tool.live.source_id
            if is_ours and not python_backend.find(tool.function):
                plan.flag(tool, Tool.Flag.GONE)

    plans.importing(work)


def removed_tools() -> QuerySet[Tool]:
    """They stay removed, though their functions are still in the code."""
    return Tool.with_removed.exclude(removed_at=None).exclude(function="").order_by("pk")


def brought_back(name: str, function: str | None) -> Tool | None:
    """A new tool for the function of a removed one, which a catalog file names."""
    old = removed_tools().filter(**{"function": function} if function else {"name": name}).last()
    if not (old and (found := python_backend.find(old.function))):
        return None
    if plans.current().first(Tool, "function", old.function):
        return None
    return Tool(imported_as=name, function=old.function, upstream=found.definition.model_dump())


def sync_tool(plan: plans.Plan, definition: Definition) -> None:
    known = plan.first(Tool, "function", definition.function) or moved(plan, definition)
    tool = known or Tool(imported_as=definition.name)
    from_code = definition.model_dump()
    if tool.flag == Tool.Flag.GONE:
        plan.flag(tool, "")
    if from_code == tool.upstream:
        return
    if not known:
        versions.publish(log.SYSTEM, tool, definition, "From the code")
    elif not tool.live.source_id:  # A catalog file may have made it an HTTP tool since.
        source_hints.impose(tool, source_hints.stricter(from_code, tool.upstream))
        versions.publish(log.SYSTEM, tool, with_edits(tool, from_code), "Changed in the code")
        if signature(tool.upstream) != signature(from_code):
            plan.flag(tool, Tool.Flag.SIGNATURE)
    plan.update(tool, function=definition.function, upstream=from_code)


def with_edits(tool: Tool, from_code: dict[str, Any]) -> Definition:
    """What the code now says, with those of staff's edits that still fit."""
    content = merged(tool.upstream, from_code, tool.live.content)
    try:
        versions.checked(tool, Definition(**content))
    except CatalogError:
        # Edits to the parameters no longer fit the function. The code's own always do.
        content = without_dangling_lookups(content | {"parameters": from_code["parameters"]})
    return Definition(**content)


def signature(content: dict[str, Any]) -> Any:
    return schemas.without(schemas.WORDING, content["parameters"])


def moved(plan: plans.Plan, definition: Definition) -> Tool | None:
    """The tool of this name, if its function is no longer where it was."""
    tool = plan.first(Tool, "name", definition.name)
    return tool if tool and tool.function and not python_backend.find(tool.function) else None
