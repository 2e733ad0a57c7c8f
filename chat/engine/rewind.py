"""Taking back the end of a conversation. What was really done is never among what goes."""

from django.db.models import BigIntegerField, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _

from chat.exceptions import Conflict
from chat.models import DUE_CALL, OPEN_CALL, Call, CallStatus, Conversation, Message, Turn
from chat.runtime import events


def message_to_edit(conversation: Conversation, message_id: int) -> Message:
    own = conversation.messages.filter(role="user", about=None, superseded_at=None)
    if not (question := own.filter(pk=message_id).first()):
        raise Conflict(_("That message cannot be edited. It may have been replaced already."))
    return question


def has_to_stay(conversation: Conversation, question: Message) -> bool:
    """Whether a change or staff have followed it. What only waits can be withdrawn."""
    since = conversation.calls.filter(message__gt=question.pk)
    can_be_withdrawn = Q(status=CallStatus.WAITING) | Q(status__in=DUE_CALL, result="")
    made = since.exclude(can_be_withdrawn & Q(sends=0))
    return holds_a_change(made) or reached_staff(conversation, question)


def calls_for(conversation: Conversation, question: Message) -> QuerySet[Call]:
    """Those that the model made for it in any wording, each before the user's next message."""
    before = conversation.messages.filter(role="user", about=None, pk__lt=OuterRef("message"))
    first_wording = Coalesce("original", "pk", output_field=BigIntegerField())
    request = before.order_by("-pk").values(first=first_wording)[:1]
    made = conversation.calls.filter(made_by=None).alias(request=Subquery(request))
    return made.filter(request=question.first_wording)


def take_back_from(conversation: Conversation, question: Message) -> None:
    """Hide a message and all that follows, with the late outcomes of the calls that go."""
    since = conversation.messages.filter(pk__gte=question.pk)
    going = conversation.calls.filter(message__gt=question.pk)
    going.update(has_news=False)
    keys = {key.hex for key in going.values_list("pk", flat=True)}
    outcomes = since.filter(role="outcome", superseded_at=None).values_list("pk", "news")
    told = since.filter(pk__in=[key for key, news in outcomes if news["key"] in keys])
    told.update(superseded_at=timezone.now())
    supersede(conversation, since)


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
