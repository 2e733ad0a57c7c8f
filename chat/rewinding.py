"""Taking back the end of a conversation. What was really done is never among what goes."""

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from chat import turns
from chat.models import OPEN_CALL, Conversation, Message
from chat.refusals import Conflict
from tools_admin.models import User

EDITED = "The user edited their message before this could run."


def before_edit(conversation: Conversation, message_id: int, user: User) -> None:
    """If the message led to a change, it stays with all that followed, and the edit comes after."""
    if not (question := conversation.last_said()) or question.pk != message_id:
        raise Conflict(_("Only your last message can be edited."))
    if (last := conversation.last_turn()) and last.status == "waiting":
        turns.close(last, "done", EDITED, user)
    made = conversation.calls.filter(message__gt=question.pk)
    if not made.filter(Q(sends__gt=0) | Q(status__in=OPEN_CALL), is_read=False).exists():
        supersede(conversation, conversation.messages.filter(pk__gte=question.pk))


def before_regenerating(conversation: Conversation, message_id: int) -> None:
    last = conversation.since_last_said().filter(role="assistant").last()
    if not last or last.pk != message_id or last.calls.exists():
        raise Conflict(_("Only the last answer can be written again."))
    supersede(conversation, conversation.messages.filter(pk__gte=last.pk))


def supersede(conversation: Conversation, messages: QuerySet[Message]) -> None:
    """News of an earlier call stays."""
    messages.filter(superseded_at=None).exclude(role="outcome").update(superseded_at=timezone.now())
    conversation.change(rewinds=conversation.rewinds + 1)
