"""A turn's changes of state. All of them happen under `locked`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from audit import log
from audit.lib import prepared
from chat.calls import call_state, display
from chat.engine import failure_notice, rewind
from chat.exceptions import NotFound
from chat.models import Call, Conversation, Message, Turn
from chat.prompt import history
from chat.runtime import dispatch, events, process

logger = logging.getLogger("chat.turns")  # Documented, so it does not follow the module.


class LeaseLost(Exception):
    """The turn was stopped, or given to another worker."""


@prepared.query
def locked_row(conversation: UUID) -> QuerySet[Conversation]:
    return Conversation.objects.select_for_update(no_key=True).filter(pk=conversation)


@prepared.query
def call_by_id(call: UUID) -> QuerySet[Call]:
    return Call.objects.select_related("user", "version__source").filter(pk=call)


@prepared.query
def holder_of(turn: int) -> QuerySet[Turn, tuple[UUID | None]]:
    return Turn.objects.filter(pk=turn, status="running").values_list("lease")


@prepared.query
def calls_with_news(conversation: UUID) -> QuerySet[Call]:
    return Call.objects.filter(conversation=conversation, has_news=True)


@contextmanager
def locked(conversation_id: UUID) -> Iterator[Conversation]:
    """One transaction, in which nobody else changes this conversation, its turns or its calls."""
    with transaction.atomic():
        if not (conversation := locked_row.first(conversation_id)):  # It has just been erased.
            raise NotFound(_("There is no such conversation."))
        yield conversation
        events.conversation_changed(conversation_id)


@contextmanager
def locked_call(call: Call) -> Iterator[Call]:
    """Yields the call as it is now, which may not be as it was when `call` was read."""
    with locked(call.conversation_id) as conversation:
        (current,) = call_by_id(call.pk)
        current.conversation = conversation
        yield current


@contextmanager
def holding(turn: Turn, **fields: Any) -> Iterator[None]:
    """Like `locked`, for the worker that holds the turn's lease. Renews the lease."""
    with locked(turn.conversation_id) as conversation:
        renew(turn, **fields)
        turn.conversation = conversation
        yield


def is_held(turn: Turn) -> bool:
    return holder_of(turn.pk) == [(turn.lease,)]


def extend(held: Turn | Call, **fields: Any) -> bool:
    """Extend the lease of a running turn or call, if it is still the one in `held`."""
    ours = {"pk": held.pk, "status": "running", "lease": held.lease}
    with transaction.atomic(savepoint=False):
        return bool(
            prepared.update(type(held), ours, {"lease_until": process.lease_end(), **fields})
        )


def renew(turn: Turn, **fields: Any) -> None:
    if not extend(turn, **fields):
        raise LeaseLost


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
    message = Message(
        conversation_id=turn.conversation_id, turn=turn, role=role, text=text, **fields
    )
    message.save()
    return message


def begin(conversation: Conversation, last: Turn | None, **fields: Any) -> Turn:
    turn = Turn(
        conversation=conversation,
        user=conversation.user,
        agent_version=conversation.agent.live,
        lease_until=process.lease_end(),
        cut=last.cut if last else {},
        **fields,
    )
    turn.save()
    conversation.change(active_at=timezone.now())
    dispatch.on_commit(dispatch.RUN_TURN, turn.pk)
    events.list_changed(conversation.user_id, on_top=conversation.pk)
    return turn


def move(turn: Turn, status: str) -> None:
    """Any lease ends here. A queued turn gets a deadline instead, in case its task is lost."""
    turn.status, turn.lease, turn.draft, turn.progress = status, None, "", ""
    turn.lease_until = process.lease_end() if status == "queued" else None
    turn.save()
    if status == "queued":
        return dispatch.on_commit(dispatch.RUN_TURN, turn.pk)
    message = "A turn is waiting." if status == "waiting" else "A turn ended."
    facts = {
        "turn": turn.pk,
        "conversation": turn.conversation_id,
        "status": status,
        "steps": turn.steps,
    }
    facts["seconds"] = round((timezone.now() - turn.created_at).total_seconds(), 3)
    transaction.on_commit(lambda: logger.info(message, extra={"facts": facts}))


def postpone(turn: Turn, seconds: float, note: str) -> None:
    """Give the worker back. Should the task be lost, the sweeper sends another when it is due."""
    turn.status, turn.lease, turn.draft, turn.progress = "queued", None, "", note
    turn.not_before = turn.lease_until = timezone.now() + timedelta(seconds=seconds)
    turn.save()
    dispatch.on_commit(dispatch.RUN_TURN, turn.pk, seconds)


def unanswered(turn: Turn) -> list[Call]:
    return list(turn.calls.filter(result="").select_related("user"))


def close(turn: Turn, status: str, why: str, actor: log.Actor = log.SYSTEM) -> None:
    """End the turn with a result for every call. What has been sent cannot be called back."""
    for call in unanswered(turn):
        if call.status == "running" and not call.is_read:
            call_state.let_outlive_its_turn(call)
        else:
            call_state.cancel(call, why, actor)
    if turn.replaces:
        rewind.bring_back_answer(turn)
    move(turn, status)
    add_news(turn)


def fail(turn: Turn, notice: str) -> None:
    """End the turn, and tell the user why, and what was and was not done."""
    close(turn, "failed", "The assistant stopped before this could run.")
    add_message(turn, "notice", "\n".join([notice, *failure_notice.lines(turn)]))
    record("turn.failed", log.SYSTEM, turn, "failed", notice=notice)


def carry_on(call: Call) -> None:
    """After a call has changed outside the loop, set going whatever was waiting for that."""
    was_awaited = call.has_news or "staff" in call.then or call.status == "expired"
    if was_awaited and call.status not in {"queued", "waiting", "running"}:
        call.conversation.change(is_unread=True)
        events.list_changed(call.user_id)
    turn = call.conversation.last_turn()
    assert turn
    if call.has_news:
        announce(turn)
    elif call.status == "queued" and call.outlived_its_turn:
        Call.objects.filter(pk=call.pk).update(lease_until=process.lease_end())
        dispatch.on_commit(dispatch.RUN_CALL, call.pk)
    elif call.status != "waiting" and turn.status == "waiting" and turn.pk == call.turn_id:
        move(turn, "queued")


def announce(last_turn: Turn) -> None:
    """Bring in news of calls that outlived their turns, unless the model is in mid-sentence."""
    conversation = last_turn.conversation
    if last_turn.status == "waiting":
        add_news(last_turn)
    elif not last_turn.is_working and calls_with_news(conversation.pk):
        add_news(
            begin(
                conversation,
                last_turn,
                language=last_turn.language,
                time_zone=last_turn.time_zone,
                started_by_user=False,
            )
        )


def add_news(turn: Turn) -> None:
    for call in turn.conversation.calls.filter(has_news=True):
        news = history.past_call(call, call.status, call.later_result, call.arguments)
        with translation.override(turn.language):
            text = f"{display.label(call)}: {call.get_status_display()}"
        add_message(turn, "outcome", text, news=asdict(news))
        Call.objects.filter(pk=call.pk).update(has_news=False, told_status=call.status)
