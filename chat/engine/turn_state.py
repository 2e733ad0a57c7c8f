"""The state machine of a turn. Only `transition` changes a status, with the conversation locked."""

import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from audit import log, masking
from audit.lib import instances, sql
from chat.calls import call_state, citations, display, questions, results
from chat.engine import failure_notice, rewind
from chat.exceptions import NotFound
from chat.models import MOVING_CALL, OPEN_TURN, Call, CallStatus, Conversation, Message, Turn
from chat.models import TurnStatus as Status
from chat.prompt import history
from chat.runtime import dispatch, events, process
from tools_admin.models import AgentVersion, Source, ToolVersion, User

logger = logging.getLogger("chat.turns")  # Documented, so it does not follow the module.

MOVES: dict[str, set[Status]] = {
    # A queued turn is queued again when its task may have been lost.
    Status.QUEUED: {Status.RUNNING, Status.QUEUED, Status.STOPPED, Status.FAILED},
    Status.RUNNING: {Status.QUEUED, Status.WAITING, Status.DONE, Status.STOPPED, Status.FAILED},
    Status.WAITING: {Status.QUEUED, Status.DONE, Status.STOPPED, Status.FAILED},
}
# What a worker keeps in memory between two saves.
PROGRESS = ["steps", "failures", "takeovers", "on_fallback", "cut", "misfit"]
HAS_NEWS = "conversation_id = %s AND has_news"


class LeaseLost(Exception):
    """The turn was stopped, or given to another worker."""


@contextmanager
def locked(conversation_id: UUID) -> Iterator[Conversation]:
    """One transaction, in which nobody else changes this conversation, its turns or its calls."""
    with log.transaction_of(conversation_id):
        found = instances.select(
            Conversation, f"WHERE id = %s {sql.for_update()}", conversation_id.hex
        )
        if not found:
            raise NotFound(_("There is no such conversation."))  # It has just been erased.
        if found[0].is_free_of_secrets:
            masking.remember(conversation_id, set())
        yield found[0]


def stored_call(key: UUID) -> Call | None:
    """With its user, its tool's version and that one's source."""
    query = f"""
        SELECT {instances.columns(Call, "made")}, {instances.columns(User, "asker")},
            {instances.columns(ToolVersion, "version")}, {instances.columns(Source, "source")}
        FROM chat_call made JOIN tools_admin_user asker ON asker.id = made.user_id
        LEFT JOIN tools_admin_toolversion version ON version.id = made.version_id
        LEFT JOIN tools_admin_source source ON source.id = version.source_id
        WHERE made.id = %s
    """
    for row in sql.frequent_rows(query, key.hex):
        call, user, version, source = instances.load_each([Call, User, ToolVersion, Source], row)
        call.user, call.version = user, version
        if version:
            version.source = source
        return call
    return None


@contextmanager
def locked_call(call: Call) -> Iterator[Call]:
    """Yields the call as it is now, which may not be as it was when `call` was read."""
    with locked(call.conversation_id) as conversation:
        if not (current := stored_call(call.pk)):
            raise Call.DoesNotExist
        current.conversation, conversation.user = conversation, current.user
        yield current


@contextmanager
def holding(turn: Turn) -> Iterator[None]:
    """Like `locked`, for a worker. To check its lease, it must `renew` or move the turn."""
    with locked(turn.conversation_id) as conversation:
        turn.conversation, conversation.user = conversation, turn.user
        yield


def is_held(turn: Turn) -> bool:
    ours = "id = %s AND status = 'running' AND lease = %s"
    return bool(turn.lease and sql.exists("chat_turn", ours, turn.pk, turn.lease.hex))


def extend(held: Turn | Call, **fields: Any) -> bool:
    """Extend the lease of a running turn or call, if it is still the one in `held`."""
    changes = {"lease_until": process.lease_end(), **fields}
    if not instances.update(type(held), changes, id=held.pk, status="running", lease=held.lease):
        return False
    held.lease_until = changes["lease_until"]
    return True


def renew(turn: Turn, **fields: Any) -> None:
    if not extend(turn, **fields):
        raise LeaseLost


def save_progress(turn: Turn) -> None:
    """Save what the worker keeps in memory, of a turn that goes on running."""
    renew(turn, draft="", progress="", **{name: getattr(turn, name) for name in PROGRESS})
    events.turn_changed(turn)


def transition(turn: Turn, to: Status, note: str = "", **only_if: Any) -> None:
    """Move the turn, save it, set its task going if it is queued, and tell open pages.

    A running turn gets a new lease. A queued one gets a deadline, in case its task is lost.
    Raise `LeaseLost` unless the stored turn has the same status and lease, and matches `only_if`.
    """
    if to not in MOVES.get(turn.status, ()):
        raise call_state.IllegalMove(f"A turn cannot go from {turn.status} to {to}.")
    now = timezone.now()
    changes: dict[str, Any] = {"status": to, "draft": "", "progress": note}
    changes["lease"] = uuid.uuid4() if to == Status.RUNNING else None
    changes["lease_until"] = process.lease_end() if to in {Status.QUEUED, Status.RUNNING} else None
    if to == Status.QUEUED and turn.not_before > now:
        changes["lease_until"] = turn.not_before
    kept = [] if to == Status.RUNNING else [*PROGRESS, "not_before"]
    saved = changes | {name: getattr(turn, name) for name in kept}
    if not instances.update(
        Turn, saved, id=turn.pk, status=turn.status, lease=turn.lease, **only_if
    ):
        raise LeaseLost
    vars(turn).update(changes)
    events.turn_changed(turn)
    if to == Status.QUEUED:
        delay = max((turn.not_before - now).total_seconds(), 0)
        dispatch.on_commit(dispatch.RUN_TURN, turn.pk, delay)
    elif to != Status.RUNNING:
        facts = {"turn": turn.pk, "conversation": turn.conversation_id, "status": to}
        facts |= {"steps": turn.steps, "seconds": round((now - turn.created_at).total_seconds(), 3)}
        message = "A turn is waiting." if to == Status.WAITING else "A turn ended."
        transaction.on_commit(lambda: logger.info(message, extra={"facts": facts}))


def claim(turn: Turn) -> None:
    """Take the lease of a queued turn. Raise `LeaseLost` if it has changed since it was read."""
    transition(turn, Status.RUNNING, not_before=turn.not_before, takeovers=turn.takeovers)


def requeue(turn: Turn, seconds: float = 0, note: str = "") -> None:
    """Hand the turn to whichever worker is free, now or after a pause."""
    turn.not_before = timezone.now() + timedelta(seconds=seconds)
    transition(turn, Status.QUEUED, note)


def record(kind: str, actor: log.Actor, turn: Turn, status: str = "", **details: Any) -> None:
    log.record(
        kind,
        actor,
        turn.agent_version.definition.name,
        details,
        status=status,
        user=turn.user.username,
        conversation=turn.conversation_id,
        turn=turn.pk,
    )


def add_message(turn: Turn, role: str, text: str, **fields: Any) -> Message:
    message = instances.new(
        Message, conversation_id=turn.conversation_id, role=role, text=text, **fields
    )
    message.turn = turn
    if role == "assistant":
        message.citations = citations.find(turn.conversation_id, text)
    instances.insert(message)
    events.message_added(message)
    return message


def begin(
    conversation: Conversation, last: Turn | None, version: AgentVersion, **fields: Any
) -> Turn:
    turn = instances.new(
        Turn, lease_until=process.lease_end(), cut=last.cut if last else {}, **fields
    )
    turn.conversation, turn.user, turn.agent_version = conversation, conversation.user, version
    instances.insert(turn)
    conversation.change(active_at=timezone.now())
    dispatch.on_commit(dispatch.RUN_TURN, turn.pk)
    events.turn_changed(turn)
    events.list_changed(conversation.user_id, on_top=conversation.pk)
    return turn


def without_model(conversation: Conversation, last: Turn | None, **fields: Any) -> Turn:
    """A turn that is over as it begins, for what is said or done while the model is silent."""
    same = {"language": last.language, "time_zone": last.time_zone, "cut": last.cut} if last else {}
    turn = instances.new(Turn, status=Status.DONE, **{"started_by_user": False, **same, **fields})
    turn.conversation, turn.user = conversation, conversation.user
    turn.agent_version = conversation.agent.live
    instances.insert(turn)
    conversation.change(active_at=timezone.now())
    events.turn_changed(turn)
    events.list_changed(conversation.user_id, on_top=conversation.pk)
    return turn


def lock_open_turn(conversation: Conversation) -> Turn | None:
    """The conversation's lock is not enough: a worker saves the draft without it."""
    return conversation.turns.select_for_update().filter(status__in=OPEN_TURN).first()


def stop(turn: Turn, why: str, actor: log.Actor) -> str:
    """End an open turn, whose row is locked. Keep the answer as far as it got, and return it."""
    # Half of a new answer does not take the place of a whole one.
    if (draft := turn.draft.strip()) and not turn.replaces:
        add_message(turn, "assistant", draft)
    close(turn, Status.STOPPED, why, actor)
    return draft


def mark_unread(conversation: Conversation) -> None:
    conversation.change(is_unread=True)
    events.conversation_changed(conversation.pk)
    events.list_changed(conversation.user_id)


def unanswered(turn: Turn) -> list[Call]:
    return list(turn.calls.filter(result="").select_related("user"))


def close(turn: Turn, status: Status, why: str, actor: log.Actor = log.SYSTEM) -> None:
    """End the turn with a result for every call. What has been sent cannot be called back."""
    for call in unanswered(turn):
        if call.status == CallStatus.RUNNING and not call.is_read:
            questions.cancel(call, actor)
            call_state.let_outlive_its_turn(call)
        else:
            call_state.end(call, results.cancelled(why), actor)
    if turn.replaces:
        rewind.bring_back_answer(turn)
    transition(turn, status)
    add_late_outcomes(turn)


def fail(turn: Turn, notice: str, cause: str = "") -> None:
    """End the turn, and tell the user why, and what was and was not done.

    `cause` is for administrators, who find it in the log.
    """
    close(turn, Status.FAILED, gettext_noop("The assistant stopped before this could run."))
    add_message(turn, "notice", "\n".join([notice, *failure_notice.lines(turn)]))
    more = {"detail": cause} if cause and cause != notice else {}
    record("turn.failed", log.SYSTEM, turn, "failed", notice=notice, **more)


def resume_after(call: Call) -> None:
    """After a call has changed outside the loop, set going whatever was waiting for that."""
    if call.is_due and call.runs_alone:
        Call.objects.filter(pk=call.pk).update(lease_until=process.lease_end())
        return dispatch.on_commit(dispatch.RUN_CALL, call.pk)
    if not call.turn_id:
        if call.expires_at or call.later_result:  # Retention must leave its client time to ask.
            call.conversation.change(active_at=timezone.now())
        return
    was_awaited = call.has_news or "staff" in call.then or call.status == CallStatus.EXPIRED
    if was_awaited and call.status not in MOVING_CALL:
        mark_unread(call.conversation)
    turn = call.conversation.last_turn()
    assert turn
    if call.has_news:
        announce_late_outcomes(turn)
    elif (turn.status, turn.pk) == (Status.WAITING, call.turn_id) and (
        call.status not in {CallStatus.WAITING, CallStatus.RUNNING}
    ):
        requeue(turn)


def announce_late_outcomes(last: Turn) -> None:
    """Add the outcomes of calls that outlived their turns, in a new turn if the last is over.

    While the model is at work they are left for when it has finished. While staff have the
    conversation, it is not asked.
    """
    conversation = last.conversation
    if last.status == Status.WAITING or conversation.is_with_staff:
        add_late_outcomes(last)
    elif not last.is_working and sql.exists("chat_call", HAS_NEWS, conversation.pk.hex):
        same = {"language": last.language, "time_zone": last.time_zone}
        version = conversation.agent.live
        add_late_outcomes(begin(conversation, last, version, started_by_user=False, **same))


def add_late_outcomes(turn: Turn) -> None:
    for call in turn.conversation.calls.filter(has_news=True):
        outcome = history.past_call(call, call.status, call.later_result, call.arguments)
        with translation.override(turn.language):
            text = f"{display.label(call)}: {call.get_status_display()}"
        add_message(turn, "outcome", text, news=asdict(outcome))
        Call.objects.filter(pk=call.pk).update(has_news=False, told_status=call.status)
