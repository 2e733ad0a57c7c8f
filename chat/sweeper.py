"""Picking up what a dead worker or a lost task left behind, and doing what has fallen due."""

import logging
import random
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from django.conf import settings
from django.db import connections
from django.db.models import Q, QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from audit import log, sealer
from audit.lib import sql
from chat.actions import attachments, erasure, gateway_conversations
from chat.actions.connections import sweep_waiting_calls
from chat.calls import call_state, connecting, limits, results
from chat.engine import handoff_state, tool_step, turn_state
from chat.exceptions import NotFound
from chat.models import DUE_CALL, Call, CallStatus, Handoff, Turn, TurnStatus, inbox
from chat.notifications import delivery
from chat.runtime import dispatch, process
from chat.scenarios import runs, suggestions
from tools_admin import execute
from tools_admin.lib import threads
from tools_admin.search import backlog
from tools_admin.storage import loose

logger = logging.getLogger(__name__)

MAX_DEATHS = 3
HANDOFFS_IN_ONE_SWEEP = 50
RUNS_ALONE = Q(turn=None) | ~Q(result="")
# A call that has asked a question goes on running while its turn waits.
HOLDS_ITS_OWN_LEASE = RUNS_ALONE | Q(status=CallStatus.RUNNING, turn__status=TurnStatus.WAITING)
# Most rounds find nothing to do, and these show that at a fraction of the cost of the real search.
MAY_BE_LAPSED = "status IN ('queued', 'approved', 'running') AND lease_until < %(now)s"
MAY_BE_OVERDUE = f"({MAY_BE_LAPSED}) OR (status = 'waiting' AND expires_at <= %(now)s)"

# One that returns true has more to do, and runs again in the next round whatever its interval.
Job = Callable[[], bool | None]
# Intervals, in seconds. Rounds come more often with a short lease, which only some jobs need.
EVERY_ROUND, OFTEN, EVERY_MINUTE = 0, 2, 60


def own_jobs() -> dict[Job, float]:
    return {
        sealer.seal: OFTEN,
        sweep: EVERY_ROUND,
        runs.sweep: EVERY_ROUND,
        suggestions.sweep: EVERY_ROUND,
        delivery.send_due: OFTEN,
        return_left_handoffs: OFTEN,
        sweep_waiting_calls: OFTEN,
        start_embedding: OFTEN,
        erasure.apply_retention: EVERY_MINUTE,
        limits.forget_old_amounts: EVERY_MINUTE,
        attachments.remove_abandoned: EVERY_MINUTE,
        attachments.erase_unused_conversations: EVERY_MINUTE,
        gateway_conversations.clear_old_files: EVERY_MINUTE,
        erasure.empty_wal: OFTEN,
        loose.sweep: OFTEN,
    }


class Schedule:
    """Jobs, each with the seconds from one of its runs to the next. All are due at first."""

    def __init__(self, intervals: dict[Job, float]) -> None:
        self.intervals = intervals
        self.due_at = dict.fromkeys(intervals, 0.0)

    def run_due(self, now: float) -> None:
        for job in [job for job, due_at in self.due_at.items() if due_at <= now]:
            self.due_at[job] = now + self.intervals[job]
            try:
                if job():
                    self.due_at[job] = now
            except Exception:  # One that keeps failing must not stop the others.
                logger.exception("The sweep failed")
                connections.close_all()


def sweep_forever(more_jobs: dict[Job, float]) -> None:
    """Every worker runs this. Each change is checked under a lock, so they do not collide."""
    erasure.left_in_wal.set()  # The last process may have ended before it could empty that.
    schedule = Schedule(own_jobs() | more_jobs)
    while not process.stopping.wait(min(OFTEN, settings.AGENTSITE_LEASE_SECONDS / 10)):
        schedule.run_due(time.monotonic())
        threads.release_connection()


def start_embedding() -> None:
    if backlog.is_due():
        dispatch.on_commit(dispatch.EMBED, 0)


def resend_queued() -> None:
    """At start, since an in-memory broker forgets its tasks. A spare task does nothing."""
    for key in Turn.objects.filter(status=TurnStatus.QUEUED).values_list("pk", flat=True):
        dispatch.on_commit(dispatch.RUN_TURN, key)
    for call in Call.objects.filter(RUNS_ALONE, status__in=DUE_CALL):
        dispatch.on_commit(dispatch.RUN_CALL, call.pk)


def sweep() -> None:
    if not (sql.exists("chat_turn", MAY_BE_LAPSED) or sql.exists("chat_call", MAY_BE_OVERDUE)):
        return
    now = timezone.now()
    lapsed = {"status__in": [*DUE_CALL, CallStatus.RUNNING], "lease_until__lt": now}
    # A lease cannot be renewed while the database refuses writes, but these workers are alive.
    saving = {call.conversation_id for call in list(tool_step.unsaved)}
    for seen in Turn.objects.filter(**lapsed).exclude(conversation__in=saving).defer("draft"):
        with turn_state.locked(seen.conversation_id) as conversation:
            # Locked as well, because renewals do not lock the conversation.
            if turn := conversation.turns.select_for_update().filter(pk=seen.pk, **lapsed).first():
                take_over(turn)
    lost = Call.objects.filter(HOLDS_ITS_OWN_LEASE, **lapsed)
    for found in lost.exclude(conversation__in=saving):
        with turn_state.locked_call(found) as call:
            if Call.objects.filter(pk=call.pk, **lapsed).exists():
                recover(call)
                turn_state.resume_after(call)
    for found in Call.objects.filter(status=CallStatus.WAITING, expires_at__lte=now):
        with turn_state.locked_call(found) as call:
            if call.status == CallStatus.WAITING and call.expires_at == found.expires_at:
                error = gettext_noop("Nobody decided in time.")
                undecided = execute.Result("expired", error=error, advice=results.NOT_DONE)
                call_state.end(
                    call, connecting.expired(call) if call.awaits_connection else undecided
                )
                turn_state.resume_after(call)


def return_left_handoffs() -> None:
    """One that has lost its holder goes back to the inbox, and one with no inbox is closed."""
    if not sql.exists("chat_handoff", "status IN ('waiting', 'taken')"):
        return
    with_no_inbox = partial(handoff_state.close, notice=handoff_state.NO_STAFF_ANY_MORE)
    move_each(inbox.without_any_staff(), with_no_inbox)
    move_each(inbox.without_a_holder(), handoff_state.put_back)


def move_each(due: QuerySet[Handoff], move: Callable[[log.Actor, Handoff], None]) -> None:
    for key in list(due.values_list("conversation", flat=True)[:HANDOFFS_IN_ONE_SWEEP]):
        with suppress(NotFound), turn_state.locked(key) as conversation:
            if handoff := due.filter(conversation=key).first():
                handoff.conversation = conversation
                move(log.SYSTEM, handoff)


def take_over(turn: Turn) -> None:
    for call in turn_state.unanswered(turn):
        if not (call.question and call.lease_until and call.lease_until > timezone.now()):
            recover(call)
    has_died = turn.status == TurnStatus.RUNNING
    turn.takeovers += has_died
    if has_died and 1 < turn.takeovers < MAX_DEATHS:
        # The turns of a dead worker come back one by one, so that the one that killed it does not
        # take the others down with it every time.
        return turn_state.requeue(turn, random.uniform(0, settings.AGENTSITE_LEASE_SECONDS))
    if not has_died or turn.takeovers < MAX_DEATHS:
        return turn_state.transition(turn, TurnStatus.QUEUED)
    # This turn may be the very thing that kills its workers.
    with translation.override(turn.language):
        turn_state.fail(turn, _("The assistant was interrupted too many times to finish."))


def recover(call: Call) -> None:
    """A read is repeated, up to a point. Anything else is never sent again by the machine."""
    if call.status != CallStatus.RUNNING:
        return
    if call.is_read and call.sends < MAX_DEATHS:
        call_state.transition(call, CallStatus.QUEUED)
    else:
        error = gettext_noop("The server was interrupted while this was running.")
        call_state.end(call, execute.in_doubt(call.definition, error))
