"""Picking up what a dead worker or a lost task left behind, and doing what has fallen due."""

import logging
import random

from django.conf import settings
from django.db import connections
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from chat import notifications
from chat.actions import erasure
from chat.calls import call_state, limits
from chat.engine import tool_step, turn_state
from chat.models import Call, Turn
from chat.runtime import dispatch, process
from chat.scenarios import runs
from tools_admin import execute
from tools_admin.lib import threads

logger = logging.getLogger(__name__)

MAX_DEATHS = 3


def sweep_forever() -> None:
    """Every worker runs this. Each change is checked under a lock, so they do not collide."""
    erasure.left_in_wal.set()  # The last process may have ended before it could empty that.
    while not process.stopping.wait(min(2, settings.AGENTSITE_LEASE_SECONDS / 10)):
        try:
            sweep()
            runs.sweep()
            notifications.send_due()
            erasure.apply_retention()
            limits.forget_old_amounts()
            erasure.empty_wal()
            threads.release_connection()
        except Exception:
            logger.exception("The sweep failed")
            connections.close_all()


def resend_queued() -> None:
    """At start, since an in-memory broker forgets its tasks. A spare task does nothing."""
    for key in Turn.objects.filter(status="queued").values_list("pk", flat=True):
        dispatch.on_commit(dispatch.RUN_TURN, key)
    for call in Call.objects.filter(status="queued").exclude(result=""):
        dispatch.on_commit(dispatch.RUN_CALL, call.pk)


def sweep() -> None:
    now = timezone.now()
    lapsed = {"status__in": ["queued", "running"], "lease_until__lt": now}
    # A lease cannot be renewed while the database refuses writes, but these workers are alive.
    saving = {call.conversation_id for call in list(tool_step.unsaved)}
    for seen in Turn.objects.filter(**lapsed).exclude(conversation__in=saving).defer("draft"):
        with turn_state.locked(seen.conversation_id) as conversation:
            # Locked as well, because claims and renewals do not lock the conversation.
            if turn := conversation.turns.select_for_update().filter(pk=seen.pk, **lapsed).first():
                take_over(turn)
    for found in Call.objects.filter(**lapsed).exclude(result="").exclude(conversation__in=saving):
        with turn_state.locked_call(found) as call:
            if Call.objects.filter(pk=call.pk, **lapsed).exists():
                recover(call)
                turn_state.carry_on(call)
    for found in Call.objects.filter(status="waiting", expires_at__lte=now):
        with turn_state.locked_call(found) as call:
            if call.status == "waiting" and call.expires_at == found.expires_at:
                error = "Nobody decided in time."
                call_state.end(
                    call, execute.Result("expired", error=error, advice=call_state.NOT_DONE)
                )
                turn_state.carry_on(call)


def take_over(turn: Turn) -> None:
    for call in turn_state.unanswered(turn):
        recover(call)
    has_died = turn.status == "running"
    turn.takeovers += has_died
    if has_died and 1 < turn.takeovers < MAX_DEATHS:
        # The turns of a dead worker come back one by one, so that the one that killed it does not
        # take the others down with it every time.
        return turn_state.postpone(turn, random.uniform(0, settings.AGENTSITE_LEASE_SECONDS), "")
    if not has_died or turn.takeovers < MAX_DEATHS:
        return turn_state.move(turn, "queued")
    # This turn may be the very thing that kills its workers.
    with translation.override(turn.language):
        turn_state.fail(turn, _("The assistant was interrupted too many times to finish."))


def recover(call: Call) -> None:
    """A read is repeated, up to a point. Anything else is never sent again by the machine."""
    if call.status != "running":
        return
    assert call.version
    if call.is_read and call.sends < MAX_DEATHS:
        call.status, call.lease = "queued", None
        call.save(update_fields=["status", "lease"])
    else:
        error = gettext_noop("The server was interrupted while this was running.")
        call_state.end(call, execute.in_doubt(call.version.definition, error))
