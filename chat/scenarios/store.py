"""Saving and removing scenarios. Only administrators may, or the gate would stop nobody."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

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


def with_checked_tools(spec: Spec) -> Spec:
    """With its own tools' schemas in their usual form. It is slow, so call it before locking."""
    tools = [
        tool.model_copy(update={"parameters": schemas.normalised(tool.parameters)})
        for tool in spec.tools
    ]
    return spec.model_copy(update={"tools": tools})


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


class Batch:
    """Scenarios that are checked one by one and saved together, reading what they share once.

    Use it within `log.exclusive`, and add only the specs that it was made for.
    """

    def __init__(self, actor: log.Actor, specs: list[Spec], names: dict[str, str]) -> None:
        self.actor, self.names = actor, names
        self.ids = {name: key for key, name in names.items()}
        agents = Agent.objects.filter(name__in={spec.agent for spec in specs})
        self.agents = {agent.name: agent for agent in agents}
        self.users = User.objects.in_bulk({spec.user for spec in specs}, field_name="username")
        stored = Scenario.objects.filter(name__in={spec.name for spec in specs})
        self.stored = {(one.agent, one.name): one for one in stored.select_related("agent", "user")}
        self.versions_of = cache(versions_of)
        self.new: list[Scenario] = []

    def owners_of(self, spec: Spec) -> tuple[Agent | None, User | None]:
        if spec.tools:
            if spec.agent or spec.user:
                raise CatalogError(
                    _("tools: a scenario has either its own tools, or an agent and a user")
                )
            return None, None
        if spec.instructions:
            raise CatalogError(_("instructions: only for a scenario with its own tools"))
        if not (agent := self.agents.get(spec.agent)):
            raise CatalogError(
                _("agent: there is none called %s") % spec.agent
                if spec.agent
                else _("agent: this key is required")
            )
        if not (user := self.users.get(spec.user)):
            raise CatalogError(
                _("user: there is none called %s") % spec.user
                if spec.user
                else _("user: this key is required")
            )
        return agent, user

    def check_call(self, call: Expected, key: str) -> None:
        if key != ask_for_a_person.DEFINITION.name:
            check_arguments(call, self.versions_of(key))
        elif call.then or call.rejected or call.error or call.result != USUAL_RESULT:
            raise CatalogError(_("%s takes no `result`, `error`, `rejected` or `then`") % call.tool)
        else:
            check_arguments(call, [ask_for_a_person.DEFINITION])

    def for_storing(self, spec: Spec) -> Spec:
        ids = {tool.name: "" for tool in spec.tools} or self.ids
        for name in [*(call.tool for call in spec.expect or []), *spec.never]:
            if name not in ids:
                raise CatalogError(_("there is no tool called %s") % name)
        if not spec.tools:
            for call in spec.expect or []:
                self.check_call(call, ids[call.tool])
        return spec.with_tools(ids.__getitem__).model_copy(update={"agent": "", "user": ""})

    def add(self, spec: Spec, scenario: Scenario | None = None) -> Scenario:
        """Into `scenario`, or else into the agent's one of that name, or else into a new one."""
        agent, user = self.owners_of(spec)
        namesake = self.stored.get((agent, spec.name))
        if scenario and namesake and namesake != scenario:
            raise CatalogError(_("name: %s is already taken") % spec.name)
        # Whoever gives a new one needs its id, which `bulk_create` leaves out before SQLite 3.35.
        can_wait = not (scenario or namesake)
        scenario = scenario or namesake or Scenario()
        before = readable(scenario, self.names).written() if scenario.pk else {}
        scenario.name, scenario.agent, scenario.user = spec.name, agent, user
        scenario.content = self.for_storing(spec).written()
        if (after := readable(scenario, self.names).written()) != before:
            if can_wait:
                self.new.append(scenario)
            else:
                scenario.save()
            # Not the text, which may be from a conversation: the log could never erase it.
            changed = [key for key in before | after if before.get(key) != after.get(key)]
            log.record(
                "scenario.changed" if before else "scenario.created",
                self.actor,
                spec.name,
                {"agent": spec.agent, "keys": changed, "digest": digest(after)},
            )
        return scenario


def versions_of(key: str) -> list[Definition]:
    tool = Tool.objects.get(pk=key)
    return [tool.live.definition, tool.working.definition]


@contextmanager
def saving(actor: log.Actor, specs: list[Spec], names: dict[str, str]) -> Iterator[Batch]:
    """One transaction for these specs, which have been through `with_checked_tools`."""
    controls.require(actor, "change_scenario", app="chat")
    with log.exclusive():
        yield (batch := Batch(actor, specs, names))
        Scenario.objects.bulk_create(batch.new)


def save(
    actor: log.Actor, spec: Spec, names: dict[str, str], scenario: Scenario | None = None
) -> Scenario:
    spec = with_checked_tools(spec)
    with saving(actor, [spec], names) as batch:
        return batch.add(spec, scenario)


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
