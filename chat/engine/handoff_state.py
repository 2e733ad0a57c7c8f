"""The state machine of a hand-off. Only `move` changes a status, with the conversation locked.

The assistant goes on answering while a conversation waits, and is silent once it is taken.
"""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from audit import log
from chat.calls import call_state
from chat.engine import turn_state
from chat.models import (
    CallStatus,
    Conversation,
    Handoff,
    Turn,
    TurnStatus,
    inbox,
    name_for_customers,
)
from chat.models import HandoffStatus as Status
from chat.notifications import staff as notify_staff
from chat.runtime import events
from tools_admin.models import User

SOMEONE_IS_THERE = gettext_noop(
    "Staff have been asked, and a person will join you here. You can go on writing meanwhile."
)
NOBODY_IS_THERE = gettext_noop(
    "Staff have been asked, but nobody is there right now. You do not have to wait: "
    "their reply will be here when you come back."
)
BACK_WITH_THE_ASSISTANT = gettext_noop("You are talking to the assistant again.")
LEFT_TO_THE_ASSISTANT = gettext_noop(
    "Staff have left this conversation to the assistant. You can ask for a person again."
)
NO_STAFF_ANY_MORE = gettext_noop("Staff can no longer be reached from this conversation.")


def open_in(conversation: Conversation) -> Handoff | None:
    if not conversation.handoff_status:
        return None
    return conversation.handoffs.exclude(status=Status.CLOSED).get()


def begin(actor: log.Actor, turn: Turn, cause: str, reason: str = "") -> Handoff:
    """Put the turn's conversation in the inbox, unless it is there already."""
    conversation = turn.conversation
    if handoff := open_in(conversation):
        return handoff
    handoff = Handoff(
        conversation=conversation, agent_id=conversation.agent_id, cause=cause, reason=reason
    )
    move(handoff, Status.WAITING, "handoff.requested", actor, text=reason)
    if cause != "staff":
        tell(turn, SOMEONE_IS_THERE if inbox.is_anyone_there(conversation) else NOBODY_IS_THERE)
    return handoff


def give(actor: User, handoff: Handoff, staff: User) -> None:
    """Make it this person's, whether it was waiting or someone else's."""
    conversation = handoff.conversation
    silence_the_model(conversation, actor)
    handoff.holder, handoff.held_until = staff, held_until()
    if actor == staff:
        move(handoff, Status.TAKEN, "handoff.taken", actor)
    else:
        move(handoff, Status.TAKEN, "handoff.passed", actor, to=staff.username)
    turn = turn_state.without_model(conversation, conversation.last_turn())
    tell(turn, gettext_noop("%(name)s has joined the conversation."), about=staff)


def silence_the_model(conversation: Conversation, actor: User) -> None:
    """What already waits for a person goes on waiting."""
    turn = turn_state.lock_open_turn(conversation)
    if not turn:
        return
    for call in turn_state.unanswered(turn):
        # One whose user has just connected again is queued, and keeps its approvals.
        is_resumed = call.is_due and call.is_approved_by_staff
        if call.status in {CallStatus.WAITING, CallStatus.APPROVED} or is_resumed or call.is_asking:
            call.conversation = conversation
            call_state.let_outlive_its_turn(call)
            turn_state.resume_after(call)
    draft = turn_state.stop(turn, "A member of staff took over before this could run.", actor)
    turn_state.record("turn.stopped", actor, turn, "cancelled", text=draft)


def held_until() -> datetime:
    return timezone.now() + timedelta(minutes=settings.AGENTSITE_HANDOFF_MINUTES)


def put_back(actor: log.Actor, handoff: Handoff) -> None:
    """It keeps its place in the inbox, which goes by when it was opened."""
    move(handoff, Status.WAITING, "handoff.returned", actor)
    tell(
        last_turn(handoff),
        gettext_noop("This conversation is waiting for another member of staff."),
    )


def close(actor: log.Actor, handoff: Handoff, notice: str = BACK_WITH_THE_ASSISTANT) -> None:
    """The assistant has it again, and answers a last message that staff have left open."""
    conversation = handoff.conversation
    handoff.closed_at = timezone.now()
    move(handoff, Status.CLOSED, "handoff.closed", actor)
    last = last_turn(handoff)
    tell(last, notice)
    if conversation.is_deleted:
        return
    if actor.pk != conversation.user_id:
        turn_state.mark_unread(conversation)
    if handoff.holder_id and last.status == TurnStatus.DONE and awaits_reply(conversation):
        same = {"language": last.language, "time_zone": last.time_zone}
        turn_state.begin(conversation, last, conversation.agent.live, started_by_user=True, **same)


def awaits_reply(conversation: Conversation) -> bool:
    said = conversation.messages.filter(role__in=["user", "assistant", "staff"], superseded_at=None)
    said = said.exclude(text="").exclude(role="user", about__isnull=False)
    return said.values_list("role", flat=True).last() == "user"


def move(handoff: Handoff, status: Status, event: str, actor: log.Actor, **details: Any) -> None:
    conversation, is_new = handoff.conversation, not handoff.pk
    handoff.status = status
    if status != Status.TAKEN:
        handoff.held_until = None
    handoff.save()
    conversation.change(handoff_status="" if status == Status.CLOSED else status.value)
    record(event, actor, conversation, **details)
    notify_staff.handoff_moved(handoff, actor, is_new=is_new)
    events.conversation_changed(conversation.pk)
    events.inbox_changed()


def last_turn(handoff: Handoff) -> Turn:
    turn = handoff.conversation.last_turn()
    assert turn, "A hand-off begins in a turn."
    return turn


def tell(turn: Turn, text: str, about: User | None = None) -> None:
    """In the user's language, whoever is acting. Whom it names is kept, for erasing them."""
    names = {"name": name_for_customers(about)} if about else {}
    with translation.override(turn.language):
        turn_state.add_message(turn, "notice", _(text) % names, author_id=about and about.pk)


def record(kind: str, actor: log.Actor, conversation: Conversation, **details: Any) -> None:
    log.record(
        kind,
        actor,
        conversation.agent.name,
        {key: value for key, value in details.items() if value},
        user=conversation.user.username,
        conversation=conversation.pk,
    )
