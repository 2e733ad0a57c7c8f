"""Taking back the end of a conversation. What was really done is never among what goes."""

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from chat.exceptions import Conflict
from chat.models import OPEN_CALL, Call, Conversation, Message, Turn
from chat.runtime import events


def message_to_edit(conversation: Conversation, message_id: int) -> Message:
    if not (question := conversation.last_said()) or question.pk != message_id:
        raise Conflict(_("Only your last message can be edited."))
    return question


def before_edit(conversation: Conversation, question: Message) -> None:
    """A message that led to a change or reached staff stays, and the edit comes after it all."""
    led_to_a_change = holds_a_change(conversation.calls.filter(message__gt=question.pk))
    if not (led_to_a_change or reached_staff(conversation, question)):
        supersede(conversation, conversation.messages.filter(pk__gte=question.pk))


def before_regenerating(conversation: Conversation, message_id: int) -> None:
    last = conversation.since_last_said().filter(role="assistant").last()
    if not last or last.pk != message_id or last.calls.exists():
        raise Conflict(_("Only the last answer can be written again."))
    if reached_staff(conversation, last):
        raise Conflict(_("An answer that staff may have read cannot be written again."))
    take_back_answer(conversation, message_id)


def take_back_answer(conversation: Conversation, message_id: int) -> None:
    """Hide an answer and our notices about it. Calls that came after it stay."""
    notices = Q(pk__gt=message_id, role="notice")
    supersede(conversation, conversation.messages.filter(Q(pk=message_id) | notices))


def bring_back_answer(turn: Turn) -> None:
    """Show the old answer again, when the turn that was to replace it ends without a new one."""
    conversation = turn.conversation
    if not holds_a_change(turn.calls.all()):
        supersede(conversation, turn.messages.all())
    conversation.messages.filter(pk=turn.replaces or 0).update(superseded_at=None)
    start_afresh(conversation)


def reached_staff(conversation: Conversation, message: Message) -> bool:
    is_since = Q(closed_at=None) | Q(closed_at__gt=message.created_at)
    later = conversation.messages.filter(Q(role="staff") | ~Q(about=None), pk__gt=message.pk)
    return conversation.handoffs.filter(is_since).exists() or later.exists()


def holds_a_change(calls: QuerySet[Call]) -> bool:
    return calls.filter(Q(sends__gt=0) | Q(status__in=OPEN_CALL), is_read=False).exists()


def supersede(conversation: Conversation, messages: QuerySet[Message]) -> None:
    """Hide the messages, but for what earlier calls brought: outcomes, questions and answers."""
    own = messages.filter(superseded_at=None, about=None).exclude(role="outcome")
    own.update(superseded_at=timezone.now())
    start_afresh(conversation)


def start_afresh(conversation: Conversation) -> None:
    """Have open pages draw the conversation again."""
    conversation.change(rewinds=conversation.rewinds + 1)
    events.conversation_changed(conversation.pk)
