"""What approvers ask a user about a waiting request, and the answers.

Both are messages whose `about` is the call. A question is open while no answer has followed it
and its request waits for staff, so nothing has to close it when the request ends.
"""

from django.db.models import Exists, OuterRef
from django.utils import timezone
from django.utils.translation import gettext_noop

from chat.attachments import sending
from chat.calls import call_state
from chat.engine import handoff_state, turn_state
from chat.models import Attachment, Call, CallStatus, Conversation, Message, Turn, TurnStatus
from chat.notifications import staff
from chat.runtime import events

MAX_QUESTIONS, MAX_LENGTH = 5, 2000

Exchange = tuple[Message, Message | None]


def can_be_asked_about(call: Call) -> bool:
    """A running call's tool will not wait, and a call made outside a chat has nobody to ask."""
    return call.status == CallStatus.WAITING and call.awaiting == "staff" and bool(call.turn_id)


def of(call: Call) -> list[Exchange]:
    """Each question, with the first answer that came after it."""
    said = list(call.asides.select_related("author"))
    answers = [one for one in said if one.role == "user"]
    return [
        (one, next((answer for answer in answers if answer.pk > one.pk), None))
        for one in said
        if one.role == "staff"
    ]


def open_in(conversation: Conversation) -> Message | None:
    """The question that the user's next message answers: of several, the latest."""
    if not conversation.has_staff_questions:
        return None
    answers = Message.objects.filter(about=OuterRef("about"), role="user", pk__gt=OuterRef("pk"))
    waiting = conversation.calls.filter(status=CallStatus.WAITING, awaiting="staff")
    asked = Message.objects.filter(~Exists(answers), role="staff", about__in=waiting)
    return asked.select_related("author").last()


def has_key(conversation: Conversation, key: str) -> bool:
    """Whether an answer was sent under this key."""
    may_have = bool(key) and conversation.has_staff_questions
    return may_have and conversation.messages.filter(key=key).exists()


def turn_for(conversation: Conversation) -> Turn:
    """A turn that may yet go on, or be retried, has to stay the last one."""
    last = conversation.last_turn()
    if not last or last.status == TurnStatus.DONE:
        return turn_state.without_model(conversation, last)
    conversation.change(active_at=timezone.now())
    return last


def answer(
    conversation: Conversation,
    question: Message,
    text: str,
    key: str,
    page: str,
    files: list[Attachment],
) -> None:
    """The model is not asked, and whatever runs or waits goes on."""
    assert question.about_id
    call, turn = conversation.calls.get(pk=question.about_id), turn_for(conversation)
    message = turn_state.add_message(turn, "user", text, about_id=call.pk, key=key, page=page)
    sending.send_with(conversation, message, files)
    turn_state.record(
        "message.sent", call.user, turn, "to_staff", text=text, **sending.for_the_log(files)
    )
    handoff_state.tell(turn, gettext_noop("Your answer has been passed to staff."))
    call_state.record("approval.answered", call.user, call, text=text)
    keep_waiting(call)
    staff.tell_of_answer(call)


def keep_waiting(call: Call) -> None:
    """Give whoever is to reply the whole time again, and show them what was said."""
    call.expires_at = call_state.wait_end()
    call_state.transition(call, CallStatus.WAITING)
    staff.put_off_reminder(call)
    events.conversation_changed(call.conversation_id)
    events.inbox_changed()
