"""Beginning, cancelling and ending runs. A run's state is its rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from audit import log
from audit.lib import instances
from chat.llm.presets import PRESETS
from chat.models import OPEN_ATTEMPT, Attempt, Run, Scenario
from chat.providers import selection
from chat.runtime import dispatch, process
from chat.scenarios.fixtures import Setup, SetupBuilder, Side
from tools_admin.access import controls
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import CatalogError

# Held while runs and attempts change state, or are counted against their limits.
LOCK = "scenario runs"
MAX_REPEAT = 20
MAX_ATTEMPTS = 20_000
MAX_OPEN_RUNS = 20
RUNS_KEPT = 200
MOST_LANES = 4
MAX_CLAIMS = 3

Plan = dict[Scenario, list[Setup]]


def plan_for(scenarios: Sequence[Scenario] | QuerySet[Scenario], sides: list[Side]) -> Plan:
    builders = [SetupBuilder(side) for side in sides]
    return {scenario: [builder.setup(scenario) for builder in builders] for scenario in scenarios}


def digest_of(setups: list[Setup]) -> str:
    return digest([one.digest for one in setups])


def lanes_for(plan: Plan) -> int:
    """How many attempts may run at once: one on a self-hosted model, whose users would wait."""
    presets = [
        PRESETS.get(one.environment.choice.preset) for setups in plan.values() for one in setups
    ]
    is_hosted = all(preset and preset.needs_key for preset in presets)
    return max(1, min(MOST_LANES if is_hosted else 1, settings.CELERY_WORKER_CONCURRENCY // 4))


def check_model(name: str) -> None:
    choice = selection.named(name)
    if choice.is_built_in or not choice.identity:
        raise CatalogError(_("There is no model called %s, or it is switched off.") % name)


def attempts_for(run: Run, plan: Plan) -> list[Attempt]:
    digests = {scenario.pk: digest_of(setups) for scenario, setups in plan.items()}
    attempts = [
        instances.new(
            Attempt,
            run_id=run.pk,
            scenario_id=scenario.pk,
            side=side,
            number=number,
            setup=setup.digest,
            setups=digests[scenario.pk],
        )
        for scenario, setups in plan.items()
        for number in range(1, run.repeat + 1)
        for side, setup in enumerate(setups)
    ]
    # One side after the other, so that the model's cache of the tools keeps serving.
    for position, attempt in enumerate(sorted(attempts, key=lambda one: one.side)):
        attempt.position = position
    return attempts


def start(
    actor: log.Actor,
    subject: str,
    plan: Plan,
    sides: list[Side],
    repeat: int = 1,
    *,
    is_gate: bool = False,
    is_replay: bool = False,
    is_local: bool = False,
) -> Run:
    controls.require(actor, "change_agent" if sides[-1].agent else "change_tool")
    if not plan:
        raise CatalogError(_("There is no scenario to run."))
    for side in sides:
        if side.model and not is_replay:
            check_model(side.model)
    if not 1 <= repeat <= MAX_REPEAT:
        raise CatalogError(_("A scenario can be repeated from 1 to %d times.") % MAX_REPEAT)
    if len(plan) * len(sides) * repeat > MAX_ATTEMPTS:
        raise CatalogError(_("A run can have at most %d attempts.") % MAX_ATTEMPTS)
    with log.locked(LOCK):
        if Run.objects.filter(ended_at=None).count() >= MAX_OPEN_RUNS:
            raise CatalogError(_("Too many runs are under way. Wait for one, or cancel it."))
        run = Run.objects.create(
            actor=actor.get_username(),
            subject=subject,
            sides=[asdict(side) for side in sides],
            repeat=repeat,
            lanes=lanes_for(plan),
            lease_until=process.lease_end(),
            is_gate=is_gate,
            is_replay=is_replay,
            is_local=is_local,
        )
        instances.insert_all(attempts_for(run, plan))
        facts = {"run": run.pk, "scenarios": len(plan), "repeat": repeat, "replay": is_replay}
        log.record("scenarios.started", actor, subject, facts)
        Run.objects.filter(pk__lte=run.pk - RUNS_KEPT).exclude(ended_at=None).delete()
        if not is_local:
            for _lane in range(run.lanes):
                dispatch.on_commit(dispatch.REHEARSE, run.pk)
    return run


def cancel(actor: log.Actor, run: Run) -> None:
    controls.require(actor, "change_tool")
    with log.locked(LOCK):
        if run.attempts.filter(status__in=OPEN_ATTEMPT).update(status="cancelled"):
            Run.objects.filter(pk=run.pk).update(was_cancelled=True)
        end_if_over(run, actor)


def end_if_over(run: Run, actor: log.Actor = log.SYSTEM) -> None:
    if run.attempts.filter(status__in=OPEN_ATTEMPT).exists():
        return
    if Run.objects.filter(pk=run.pk, ended_at=None).update(ended_at=timezone.now()):
        counts = Counter(run.attempts.values_list("status", flat=True))
        log.record("scenarios.ended", actor, run.subject, {"run": run.pk, **counts})


def sweep() -> None:
    """Takes back what a dead worker held, and sends a task for what is waiting."""
    now = timezone.now()
    for run in instances.select(Run, "WHERE ended_at IS NULL"):
        if run.is_local:
            if run.lease_until and run.lease_until < now:
                cancel(log.SYSTEM, run)
            continue
        with log.locked(LOCK):
            lapsed = run.attempts.filter(status="running", lease_until__lt=now)
            problem = {"sentence": gettext_noop("It was interrupted too many times.")}
            lapsed.filter(claims__gte=MAX_CLAIMS).update(status="error", problem=problem)
            lapsed.update(status="queued")
            end_if_over(run)
            if run.attempts.filter(status="running").count() < run.lanes:
                dispatch.on_commit(dispatch.REHEARSE, run.pk)
