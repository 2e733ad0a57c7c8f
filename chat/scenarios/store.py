"""Saving and removing scenarios. Only administrators may, or the gate would stop nobody."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from audit import log
from chat.models import Run, Scenario
from chat.scenarios import runs
from chat.scenarios.spec import USUAL_RESULT, Expected, Spec
from chat.toolset import ask_for_a_person
from tools_admin.access import controls
from tools_admin.definitions import schemas
from tools_admin.definitions.tool_and_agent import Definition, digest
from tools_admin.exceptions import CatalogError
from tools_admin.models import Agent, Tool, User


def readable(scenario: Scenario, names: dict[str, str]) -> Spec:
    """The scenario as people write it: with its agent, user and tools by name."""
    whose = {"agent": str(scenario.agent or ""), "user": str(scenario.user or "")}
    spec = Spec.model_validate(scenario.content).with_tools(names.__getitem__)
    return spec.model_copy(update=whose)


def owners_of(spec: Spec) -> tuple[Agent | None, User | None]:
    if spec.tools:
        if spec.agent or spec.user:
            raise CatalogError(
                _("tools: a scenario has either its own tools, or an agent and a user")
            )
        return None, None
    if spec.instructions:
        raise CatalogError(_("instructions: only for a scenario with its own tools"))
    if not (agent := Agent.objects.filter(name=spec.agent).first()):
        raise CatalogError(
            _("agent: there is none called %s") % spec.agent
            if spec.agent
            else _("agent: this key is required")
        )
    if not (user := User.objects.filter(username=spec.user).first()):
        raise CatalogError(
            _("user: there is none called %s") % spec.user
            if spec.user
            else _("user: this key is required")
        )
    return agent, user


def check_call(call: Expected, key: str) -> None:
    if key != ask_for_a_person.DEFINITION.name:
        tool = Tool.objects.get(pk=key)
        check_arguments(call, [tool.live.definition, tool.working.definition])
    elif call.then or call.rejected or call.error or call.result != USUAL_RESULT:
        raise CatalogError(_("%s takes no `result`, `error`, `rejected` or `then`") % call.tool)
    else:
        check_arguments(call, [ask_for_a_person.DEFINITION])


def check_arguments(call: Expected, versions: list[Definition]) -> None:
    """Refuse unknown arguments, which would fail on both sides of the gate and guard nothing."""
    both = [definition.offered_parameters for definition in versions]
    if any(one.get("additionalProperties") or one.get("patternProperties") for one in both):
        return
    if unknown := call.arguments.keys() - {name for one in both for name in one["properties"]}:
        raise CatalogError(
            _("%(tool)s has no argument called %(name)s")
            % {"tool": call.tool, "name": min(unknown)}
        )


def for_storing(spec: Spec, names: dict[str, str]) -> Spec:
    ids = {tool.name: "" for tool in spec.tools} or {name: key for key, name in names.items()}
    for name in [*(call.tool for call in spec.expect or []), *spec.never]:
        if name not in ids:
            raise CatalogError(_("there is no tool called %s") % name)
    if not spec.tools:
        for call in spec.expect or []:
            check_call(call, ids[call.tool])
    tools = [
        tool.model_copy(update={"parameters": schemas.normalised(tool.parameters)})
        for tool in spec.tools
    ]
    return spec.with_tools(ids.__getitem__).model_copy(
        update={"agent": "", "user": "", "tools": tools}
    )


def save(
    actor: log.Actor, spec: Spec, names: dict[str, str], scenario: Scenario | None = None
) -> Scenario:
    """Save into `scenario`, or else into the agent's one of that name, or else into a new one."""
    controls.require(actor, "change_scenario", app="chat")
    with log.exclusive():
        agent, user = owners_of(spec)
        namesake = Scenario.objects.filter(agent=agent, name=spec.name).first()
        if scenario and namesake and namesake != scenario:
            raise CatalogError(_("name: %s is already taken") % spec.name)
        scenario = scenario or namesake or Scenario()
        before = readable(scenario, names).written() if scenario.pk else {}
        scenario.name, scenario.agent, scenario.user = spec.name, agent, user
        scenario.content = for_storing(spec, names).written()
        if (after := readable(scenario, names).written()) != before:
            scenario.save()
            # Not the text, which may be from a conversation: the log could never erase it.
            changed = [key for key in before | after if before.get(key) != after.get(key)]
            kind = "scenario.changed" if before else "scenario.created"
            log.record(
                kind,
                actor,
                spec.name,
                {"agent": spec.agent, "keys": changed, "digest": digest(after)},
            )
    return scenario


def remove(actor: log.Actor, scenario: Scenario) -> None:
    controls.require(actor, "change_scenario", app="chat")
    with log.exclusive(), log.locked(runs.LOCK):
        if not Scenario.objects.filter(pk=scenario.pk).exists():
            return
        log.record("scenario.removed", actor, scenario.name, {"agent": str(scenario.agent or "")})
        scenario.quoted_in.all().delete()
        scenario.delete()
        for run in Run.objects.filter(ended_at=None):
            runs.end_if_over(run)


def uncovered() -> Iterator[tuple[Agent, list[Tool]]]:
    """For each agent, the tools that none of its scenarios expects a call of."""
    tools = {
        str(tool.pk): tool
        for tool in Tool.objects.filter(enabled=True).only("name").order_by("name")
    }
    for agent in Agent.objects.filter(enabled=True).select_related("published").order_by("name"):
        contents = agent.scenarios.values_list("content", flat=True)
        calls = (call for content in contents for call in content.get("expect") or [])
        left = set(agent.live.definition.tools) - {
            call["tool"] for call in calls if not call.get("optional")
        }
        if found := [tool for key, tool in tools.items() if key in left]:
            yield agent, found
