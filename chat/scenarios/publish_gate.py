"""The gate: no draft goes live until its scenarios have been run on it and on what is live."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from audit import log
from audit.lib.text import storable
from chat.models import Attempt, Run, Scenario
from chat.scenarios import report, runs
from chat.scenarios.fixtures import Side
from tools_admin.access import controls
from tools_admin.exceptions import CatalogError
from tools_admin.models import Agent, Tool

MAX_REASON_LENGTH = 2000


@dataclass(frozen=True)
class State:
    """How a draft stands: `plan` has the scenarios it could change, `untried` those not yet run.

    Every attempt on exactly this draft counts, so trying again adds to the evidence and drops none.
    """

    sides: list[Side]
    plan: runs.Plan
    untried: runs.Plan
    results: report.Report

    @property
    def status(self) -> str:
        counts = self.results.counts
        if counts["open"]:
            return "running"
        if self.untried:
            return "untried"
        return "blocked" if counts["broke"] or counts["unknown"] else "clear"

    @property
    def open_runs(self) -> QuerySet[Run]:
        return Run.objects.filter(
            pk__in={one.run_id for one in self.results.attempts}, ended_at=None
        )


def scenarios_of(target: Tool | Agent) -> QuerySet[Scenario]:
    if isinstance(target, Agent):
        return target.scenarios.all()
    agents = Agent.objects.select_related("published")
    return Scenario.objects.filter(
        agent__in=[one for one in agents if str(target.pk) in one.live.definition.tools]
    )


def state_of(target: Tool | Agent) -> State:
    live, draft = target.live.pk, target.working.pk
    sides = [Side(agent=live), Side(agent=draft, is_draft=True)]
    if isinstance(target, Tool):
        sides = [Side(tool=live), Side(tool=draft, is_draft=True)]
    # One whose user has lost the agent stays in, and blocks: it no longer guards anything.
    plan = {
        scenario: [before, after]
        for scenario, (before, after) in runs.plan_for(scenarios_of(target), sides).items()
        if before.digest != after.digest or not before.environment.agent
    }
    digests = map(runs.digest_of, plan.values())
    tried = Attempt.objects.filter(run__is_gate=True, scenario__in=plan, setups__in=digests)
    attempts = report.light(tried.exclude(status="cancelled"))
    current = (one for one in attempts if one.setup == plan[one.scenario][one.side].digest)
    results = report.Report(current, len(sides))
    covered = {row.scenario for row in results.rows if all(side.attempts for side in row.sides)}
    untried = {one: setups for one, setups in plan.items() if one not in covered}
    return State(sides, plan, untried, results)


def run_again(actor: log.Actor, target: Tool | Agent, repeat: int) -> None:
    with log.locked(runs.LOCK):
        if (state := state_of(target)).status != "running":
            runs.start(actor, target.name, state.plan, state.sides, repeat, is_gate=True)


class ScenarioGate:
    def watches(self, target: Tool | Agent) -> bool:
        return scenarios_of(target).exists()

    def lets_through(self, actor: log.Actor, target: Tool | Agent, override: str) -> bool:
        state, reason = state_of(target), storable(override).strip()
        facts = {"version": target.working.number, "scenarios": len(state.plan)}
        if state.status == "clear":
            if self.watches(target):
                log.record("gate.passed", actor, target.name, facts)
            return True
        if reason:
            controls.require(actor, "grant")
            if len(reason) > MAX_REASON_LENGTH:
                raise CatalogError(
                    _("A comment can have at most %d characters.") % MAX_REASON_LENGTH
                )
            found = {"reason": reason, "state": state.status, "broke": state.results.names("broke")}
            log.record("gate.overridden", actor, target.name, facts | found)
            for run in state.open_runs:
                runs.cancel(actor, run)
            return True
        if state.status == "untried":
            runs.start(actor, target.name, state.untried, state.sides, is_gate=True)
        return False
