"""Tools name their look-ups, so those names must exist, and follow a tool that is renamed."""

from collections.abc import Callable, Collection, Iterable

from django.db.models import Q
from django.utils.translation import gettext

from audit.lib.text import to_json
from tools_admin.catalog import plans
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import CatalogError
from tools_admin.models import Tool


def require_reads(names: Iterable[str]) -> None:
    for name in names:
        if not (tool := plans.current().first(Tool, "name", name)):
            raise CatalogError(gettext("lookup: there is no tool called %s") % name)
        if not tool.live.definition.is_read:
            raise CatalogError(gettext("lookup: %s must be a read") % name)


def tools_using(names: Collection[str]) -> list[Tool]:
    """Those that look values up with one of these, live or in a draft."""
    plan = plans.current()
    likely = Q(published__text__contains='"lookup"') | Q(draft__text__contains='"lookup"')
    tools = plan.rows(Tool).values() if plan.is_whole else plans.stored(Tool).filter(likely)
    return [
        tool
        for tool in tools
        if any(
            name in names
            for version in filter(None, [tool.published, tool.draft])
            for name in version.definition.lookup.values()
        )
    ]


def renamed(definition: Definition, old: str, new: str) -> Definition:
    lookup = {path: new if name == old else name for path, name in definition.lookup.items()}
    return definition.model_copy(update={"lookup": lookup})


def with_present_names(definition: Definition, find: Callable[[str], Tool | None]) -> Definition:
    """For a file or an earlier version. `find` gives the tool that has given up a name."""
    for name in set(definition.lookup.values()):
        if not plans.current().first(Tool, "name", name) and (tool := find(name)):
            definition = renamed(definition, name, tool.name)
    return definition


def imported_as(name: str) -> Tool | None:
    return plans.current().first(Tool, "imported_as", name)


def once_called(name: str) -> Tool | None:
    beginning = to_json({"name": name}).removesuffix("}")
    return Tool.objects.filter(versions__text__startswith=beginning).last()
