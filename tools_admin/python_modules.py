"""Keeping the catalog in step with the Python tools in a module."""

from importlib import import_module
from typing import Any

from audit import log
from tools_admin import catalog
from tools_admin.backends import python
from tools_admin.definition import Definition
from tools_admin.errors import CatalogError
from tools_admin.models import Tool

ABSENT = object()


def sync(module_name: str) -> None:
    """Add the module's new tools, granted to nobody, and take in changes to the others."""
    try:
        module = import_module(module_name)
    except CatalogError:
        raise
    except Exception as error:
        raise CatalogError(f"The tool module {module_name} cannot be loaded: {error}.") from error
    for found in filter(None, map(python.marked, vars(module).values())):
        try:
            with log.exclusive():
                sync_tool(found.definition)
        except CatalogError as error:
            raise CatalogError(f"Tool {found.definition.name}: {error}.") from None


def sync_tool(definition: Definition) -> None:
    known = Tool.objects.filter(function=definition.function).first() or moved(definition)
    tool = known or Tool(imported_as=definition.name)
    from_code = definition.model_dump(mode="json")
    if from_code == tool.from_code:
        return
    if not tool.pk:
        catalog.publish_tool(log.SYSTEM, tool, definition, None)
    elif not tool.live.source:  # A catalog file may have made it an HTTP tool since.
        content = merged(tool.from_code, from_code, tool.live.content)
        try:
            catalog.publish_tool(log.SYSTEM, tool, Definition(**content), None)
        except CatalogError:
            # Edits to the parameters no longer fit the function. The code's own always do.
            content["parameters"] = from_code["parameters"]
            catalog.publish_tool(log.SYSTEM, tool, Definition(**content), None)
    tool.function, tool.from_code = definition.function, from_code
    tool.save(update_fields=["function", "from_code"])


def moved(definition: Definition) -> Tool | None:
    """The tool of this name, if its function is no longer where it was."""
    tool = Tool.objects.filter(name=definition.name).exclude(function="").first()
    return tool if tool and not python.find(tool.function) else None


def merged(old_code: Any, new_code: Any, live: Any) -> Any:
    """What changed in the code wins. Everything else stays as staff left it."""
    if old_code == new_code:
        return live
    if not all(isinstance(side, dict) for side in (old_code, new_code, live)):
        return new_code
    parts = {
        key: merged(old_code.get(key, ABSENT), new_code.get(key, ABSENT), live.get(key, ABSENT))
        for key in {**new_code, **live}
    }
    return {key: part for key, part in parts.items() if part is not ABSENT}
