"""Asking for a person, and what staff do with such a conversation, from a page or the API."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from audit import log
from audit.lib.text import storable
from chat.actions import messaging
from chat.billing import handoff_limits, rates
from chat.engine import handoff_state, turn_state
from chat.exceptions import Conflict, Invalid, NotFound
from chat.models import Conversation, Handoff, HandoffStatus, Message, Turn, inbox
from chat.models.notifications import Kind
from chat.notifications import customers
from chat.runtime import events, locks
from tools_admin.access import rights
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.models import User

RENEWED_EVERY = timedelta(seconds=15)


def ask_for_a_person(user: User, conversation_id: UUID) -> None:
    """It needs no model and no budget. Asking again while one is open does nothing."""
    with messaging.locked_for(user, conversation_id) as conversation:
        version = rights.with_agent(user.pk, conversation.agent_id)[1]
        if not (version and version.has_handoff):
            raise Conflict(_("This assistant cannot hand a conversation to a person."))
        handoff_limits.check_asking(conversation)
        turn = turn_to_begin_in(conversation)
        if not conversation.title:
            conversation.change(title=messaging.title_before_any_message())
        handoff_state.begin(user, turn, "user")


def turn_to_begin_in(conversation: Conversation) -> Turn:
    """A hand-off can come before any message, and so before any turn."""
    last = conversation.last_turn()
    return last or turn_state.without_model(conversation, None, **messaging.locale_now())


def start_with_a_person(user: User, agent_name: str) -> Conversation:
    """Ask in a new conversation. Whoever is in this agent's inbox already is led back there."""
    with transaction.atomic():
        locks.lock_user(user.pk)
        asked = user.conversations.filter(agent__name=storable(agent_name))
        if not (conversation := asked.exclude(handoff_status="").order_by("active_at").last()):
            conversation = messaging.start_conversation(user, agent_name)
            ask_for_a_person(user, conversation.pk)
    return conversation


def stop_waiting(user: User, conversation_id: UUID) -> None:
    with messaging.locked_for(user, conversation_id) as conversation:
        if conversation.is_with_staff:
            raise Conflict(_("A member of staff has already joined."))
        if handoff := handoff_state.open_in(conversation):
            handoff_state.close(user, handoff)


def conversation_for(staff: User, conversation_id: UUID) -> Conversation:
    """One that this person may open. Whatever shows it must call `record_opening`."""
    if found := inbox.conversations_for(staff).filter(pk=conversation_id).first():
        return found
    if Conversation.objects.filter(pk=conversation_id).exists():
        log.record_denial(staff, f"conversation {conversation_id}", "not in their inbox")
    raise NotFound(_("There is no such conversation."))


def record_opening(staff: User, conversation: Conversation) -> None:
    handoff_state.record("conversation.opened", staff, conversation)


@contextmanager
def locked_for(staff: User, conversation_id: UUID) -> Iterator[Conversation]:
    with turn_state.locked(conversation_id) as conversation:
        if is_theirs := inbox.conversations_for(staff).filter(pk=conversation_id).exists():
            yield conversation
    if not is_theirs:
        conversation_for(staff, conversation_id)  # It refuses, and records that.
        raise Conflict(_("This conversation has just changed. Try again."))


@contextmanager
def holding(staff: User, conversation_id: UUID) -> Iterator[Handoff]:
    """Lock a conversation that this person has taken, and keep it theirs for a while longer."""
    with locked_for(staff, conversation_id) as conversation:
        handoff = handoff_state.open_in(conversation)
        if not (handoff and conversation.is_with_staff):
            raise Conflict(_("Take this conversation first."))
        refuse_if_anothers(staff, handoff)
        handoff.held_until = handoff_state.held_until()
        handoff.save(update_fields=["held_until"])
        yield handoff


def stay(staff: User, conversation: Conversation) -> None:
    """An open page keeps the hold, but not while the user waits: it may be open and unwatched."""
    until = handoff_state.held_until()
    held = conversation.handoffs.filter(status=HandoffStatus.TAKEN, holder=staff)
    if inbox.answered(held).filter(held_until__lt=until - RENEWED_EVERY).exists():
        held.update(held_until=until)


def refuse_if_anothers(staff: User, handoff: Handoff) -> None:
    if handoff.status == HandoffStatus.TAKEN and handoff.holder != staff:
        raise Conflict(_("%s has taken this conversation.") % handoff.holder)


def take(staff: User, conversation_id: UUID) -> None:
    with locked_for(staff, conversation_id) as conversation:
        turn = turn_to_begin_in(conversation)
        handoff = handoff_state.begin(staff, turn, "staff")
        refuse_if_anothers(staff, handoff)
        if handoff.status != HandoffStatus.TAKEN:
            handoff_state.give(staff, handoff, staff)
        else:
            stay(staff, conversation)


def release(staff: User, conversation_id: UUID) -> None:
    """Hand it back to the assistant. One that is only waiting can be closed without taking it."""
    with locked_for(staff, conversation_id) as conversation:
        if handoff := handoff_state.open_in(conversation):
            refuse_if_anothers(staff, handoff)
            if conversation.is_with_staff:
                handoff_state.close(staff, handoff)
            else:
                handoff_state.close(staff, handoff, handoff_state.LEFT_TO_THE_ASSISTANT)


def pass_on(staff: User, conversation_id: UUID, colleague: User | None) -> None:
    """To a colleague, or else back to the inbox."""
    with holding(staff, conversation_id) as handoff:
        if not colleague:
            handoff_state.put_back(staff, handoff)
        elif not inbox.conversations_for(colleague).filter(pk=conversation_id).exists():
            raise Invalid(_("%s cannot take this conversation.") % colleague)
        elif colleague != staff:
            handoff_state.give(staff, handoff, colleague)


def own_key(staff: User, conversation_id: UUID, key: str) -> str:
    """So that it cannot be the same as the user's or a colleague's."""
    return key and digest([staff.pk, str(conversation_id), storable(key)])


def reply(staff: User, conversation_id: UUID, text: str, key: str = "") -> None:
    """A message that is sent again with the same `key` is taken once."""
    key = own_key(staff, conversation_id, key)
    with holding(staff, conversation_id) as handoff:
        conversation = handoff.conversation
        if messaging.sent_under(conversation.user, key):
            return
        text = messaging.cleaned(text)
        rates.check_events(settings.AGENTSITE_MESSAGES_PER_MINUTE, "message.sent", staff)
        write(
            staff, turn_state.without_model(conversation, conversation.last_turn(), key=key), text
        )
        if not handoff.first_reply_at:
            handoff.first_reply_at = timezone.now()
            handoff.save(update_fields=["first_reply_at"])
        events.inbox_changed()


def write(staff: User, turn: Turn, text: str, about: UUID | None = None) -> Message:
    """Add a message from staff, with the conversation locked."""
    message = turn_state.add_message(turn, "staff", text, author_id=staff.pk, about_id=about)
    turn_state.record("message.sent", staff, turn, "from_staff", text=text)
    turn_state.mark_unread(turn.conversation)
    customers.tell(Kind.MESSAGE, turn.conversation)
    return message
