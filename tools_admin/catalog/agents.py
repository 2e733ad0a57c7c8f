"""An agent is stored with its tools' ids, so that renaming a tool changes nothing in it."""

from collections.abc import Iterable

from django.utils.translation import gettext

from audit.lib.text import storable, to_json
from tools_admin.catalog import plans
from tools_admin.definitions.tool_and_agent import AgentDefinition
from tools_admin.exceptions import CatalogError
from tools_admin.models import Agent, AgentVersion, Tool


def with_tools_as(definition: AgentDefinition, table: dict[str, str]) -> AgentDefinition:
    """With each mention of a tool replaced by what `table` has for it."""

    def one(tool: str) -> str:
        if tool not in table:
            raise CatalogError(gettext("tools: there is no tool called %s") % tool)
        return table[tool]

    return definition.model_copy(
        update={
            "tools": sorted({one(tool) for tool in definition.tools}),
            "first_tool": definition.first_tool and one(definition.first_tool),
            "prefetch": list(dict.fromkeys(map(one, definition.prefetch))),
            "after": {one(tool): one(needed) for tool, needed in definition.after.items()},
        }
    )


def renamed_from(name: str) -> str:
    """The name of the agent that last had this one, which pages and scripts may still give."""
    beginning = to_json({"name": storable(name)}).removesuffix("}")
    had_it = AgentVersion.objects.filter(text__startswith=beginning).exclude(published_at=None)
    if Agent.objects.filter(name=storable(name)).exists():
        return ""
    last = had_it.select_related("agent").order_by("published_at").last()
    is_found = last and last.content["name"] == name and not last.agent.removed_at
    return last.agent.name if last and is_found else ""


def is_called(name: str, given: str) -> bool:
    """Whether `given` leads to the agent whose name is now `name`."""
    return given == name or renamed_from(given) == name


def names_by_id() -> dict[str, str]:
    if (plan := plans.current()).is_whole:
        return {str(key): tool.name for key, tool in plan.rows(Tool).items()}
    return {str(key): name for key, name in Tool.objects.values_list("pk", "name")}


def with_names(stored: AgentDefinition) -> AgentDefinition:
    """An earlier version may have a removed tool, which must not pass for a new one of its name."""
    names = names_by_id()
    if missing := set(stored.tools) - names.keys():
        removed = Tool.with_removed.filter(pk__in=filter(str.isdecimal, missing))
        names |= {str(key): f"{name} (removed)" for key, name in removed.values_list("pk", "name")}
    return with_tools_as(stored, names)


def with_ids(written: AgentDefinition) -> AgentDefinition:
    return with_tools_as(written, {name: key for key, name in names_by_id().items()})


def unfit_to_prefetch(keys: Iterable[str]) -> list[Tool]:
    """Those of these tools that a turn would skip, since they are not reads without arguments."""
    tools = [plans.current().first(Tool, "pk", int(key)) for key in keys]
    return [tool for tool in tools if tool and not tool.live.definition.can_be_prefetched]


def prefetching(tool: Tool) -> list[Agent]:
    return [one for one in plans.stored(Agent) if str(tool.pk) in one.live.definition.prefetch]


def check_prefetch(keys: Iterable[str]) -> None:
    if unfit := unfit_to_prefetch(keys):
        raise CatalogError(
            gettext("prefetch: %s must be a read that needs no arguments") % unfit[0]
        )


def checked(stored: AgentDefinition, agent: Agent) -> AgentDefinition:
    named = with_names(stored)
    used = {"first_tool": [named.first_tool], "prefetch": named.prefetch}
    used["after"] = [*named.after, *named.after.values()]
    for key, names in used.items():
        if outside := [name for name in names if name and name not in named.tools]:
            raise CatalogError(
                gettext("%(key)s: %(tool)s is not one of this agent's tools")
                % {"key": key, "tool": outside[0]}
            )
    # A tool that has changed since it was listed must not hold up every other edit.
    listed = (
        [*agent.live.definition.prefetch, *agent.working.definition.prefetch] if agent.pk else []
    )
    check_prefetch(key for key in stored.prefetch if key not in listed)
    for start in named.after:
        chain = [start]
        while needed := named.after.get(chain[-1]):
            if needed in chain:
                raise CatalogError(
                    gettext("after: %s could never be offered, since the order is a circle") % start
                )
            chain.append(needed)
    return with_ids(named)
