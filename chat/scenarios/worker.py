"""A worker's part in a run: one attempt for each task, and only while no user is kept waiting."""

import logging
import time
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext_noop

from audit import log
from chat.llm.protocol import Abandoned, ModelError
from chat.models import Attempt, Run, Turn
from chat.providers import selection
from chat.runtime import dispatch, process
from chat.scenarios import fixtures, recordings, runs
from chat.scenarios.judge import Failed, Untried
from chat.scenarios.live_model import LiveModel
from chat.scenarios.simulator import Simulation

logger = logging.getLogger(__name__)

NOTICEABLE_WAIT = timedelta(seconds=0.5)
# The model's own doing, as opposed to its being out of reach.
MISTAKES = {"mistake", "markup", "final"}
OUT_OF_REACH = {"outage", "silent", "throttled"}
RESULT_FIELDS = ["status", "setup", "problem", "choices", "frame", "trace", "seconds"]
RESULT_FIELDS += ["steps", "tokens", "cost", "unpriced", "is_estimate"]


def take_one() -> None:
    """Run one attempt, and queue a task for the next. If none is queued, the sweeper does that."""
    if not users_are_waiting() and (attempt := claim()):
        perform(attempt, recordings.RecordingStore())
        dispatch.on_commit(dispatch.REHEARSE, attempt.run_id)


def users_are_waiting() -> bool:
    if Turn.objects.filter(
        status="queued", not_before__lt=timezone.now() - NOTICEABLE_WAIT
    ).exists():
        return True
    # The built-in model writes one reply at a time.
    return Turn.objects.filter(status="running").exists() and selection.named("").is_built_in


def claim(own: Run | None = None) -> Attempt | None:
    """Lease the next attempt. Runs take turns, so a short one is not stuck behind a long one."""
    if process.stopping.is_set():
        return None
    with log.locked(runs.LOCK):
        attempts = own.attempts.all() if own else Attempt.objects.filter(run__is_local=False)
        busy = attempts.filter(status="running").count()
        waiting = attempts.filter(status="queued", run__lanes__gt=busy)
        attempt = (
            waiting.select_related("run", "scenario__agent").order_by("position", "pk").first()
        )
        if attempt:
            attempt.status, attempt.claims = "running", attempt.claims + 1
            attempt.lease_until = process.lease_end()
            attempt.save(update_fields=["status", "claims", "lease_until"])
    return attempt


def perform(attempt: Attempt, recording_store: recordings.RecordingStore) -> None:
    began, tape = time.monotonic(), None
    held = Attempt.objects.filter(pk=attempt.pk, status="running", claims=attempt.claims)
    try:
        with translation.override("en"):
            tape = simulate(attempt, recording_store, held)
    except Abandoned:
        process.update(held, status="queued", claims=attempt.claims - 1)
        return
    except Failed as failure:
        attempt.status, attempt.problem = "failed", failure.problem
    except Exception:
        logger.exception("Attempt %s failed", attempt.pk)
        sentence = gettext_noop(
            "Something went wrong on our side. The cause is in the server's log."
        )
        attempt.status, attempt.problem = "error", {"sentence": sentence}
    attempt.seconds = time.monotonic() - began
    with log.locked(runs.LOCK):
        if held.update(**{name: getattr(attempt, name) for name in RESULT_FIELDS}):
            if tape and tape.takes and attempt.number == 1 and attempt.status != "error":
                recording_store.keep(attempt.scenario, attempt.setup, tape)
            give_up_if_down(attempt)
            runs.end_if_over(attempt.run)


def give_up_if_down(attempt: Attempt) -> None:
    """End the side's queued attempts once two in a row could not reach the model."""
    if attempt.problem.get("cause") not in OUT_OF_REACH:
        return
    same_side = attempt.run.attempts.filter(side=attempt.side)
    earlier = same_side.filter(position__lt=attempt.position).only("problem").last()
    if earlier and earlier.problem.get("cause") in OUT_OF_REACH:
        same_side.filter(status="queued").update(status="error", problem=attempt.problem)


def simulate(
    attempt: Attempt, recording_store: recordings.RecordingStore, held: QuerySet[Attempt]
) -> recordings.RecordedAttempt | None:
    """Fill in the attempt, and return what the model replied if it was asked."""
    setup = fixtures.of_attempt(attempt)
    model: recordings.ReplayModel | LiveModel
    if attempt.run.is_replay:
        model = recordings.ReplayModel(
            recording_store.read(attempt.scenario, setup.digest), setup.environment.model_name
        )
    else:
        model = LiveModel(setup.environment, attempt, held)
    simulation = Simulation(setup, model.ask)
    try:
        simulation.play()
        attempt.status = "passed"
    except Failed as failure:
        attempt.status = "error" if isinstance(failure, Untried) else "failed"
        attempt.problem = failure.problem
    except ModelError as error:
        attempt.status = "failed" if error.cause in MISTAKES else "error"
        attempt.problem = {"sentence": error.sentence, "said": error.said, "cause": error.cause}
    request = simulation.last_request
    tools = [
        {"name": t.name, "description": t.description, "parameters": t.parameters}
        for t in request.tools
    ]
    attempt.frame = {"instructions": request.instructions, "tools": tools}
    attempt.setup = setup.digest
    attempt.trace = simulation.trace()
    attempt.choices = simulation.judge.choices
    return model.tape if isinstance(model, LiveModel) else None
