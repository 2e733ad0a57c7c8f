"""Answering a "yes" that was typed at a card, which would otherwise cancel what it agrees to.

It is kept as a message of the role `assent`. That starts no turn, and the model never sees it.
"""

from django.db.models import Q
from django.utils.translation import gettext as _

from chat.calls import assent, display
from chat.engine import turn_state
from chat.exceptions import Conflict
from chat.models import Call, CallStatus, Conversation, Turn
from chat.models.calls import AWAITING_AUTH

# The limit a minute counts turns, so it does not hold these back.
MOST_IN_A_TURN = 5


def has_key(conversation: Conversation, key: str) -> bool:
    return bool(key) and conversation.messages.filter(role="assent", key=key).exists()


def call_meant_by(text: str, last: Turn) -> Call | None:
    """The call that waits for its user, if the text is only a yes to it.

    One from an earlier turn counts only after our own notice. Otherwise a yes answers the model.
    """
    conversation = last.conversation
    if conversation.is_with_staff or not assent.may_be_one(text):
        return None
    theirs = Q(awaiting__in=["user", AWAITING_AUTH]) | Q(status=CallStatus.RUNNING, awaiting="")
    waiting = conversation.calls.filter(theirs, status__in=[CallStatus.WAITING, CallStatus.RUNNING])
    for call in waiting.select_related("version").reverse():
        is_in_view = not call.outlived_its_turn or is_notice_last(conversation)
        if is_in_view and (call.awaiting or call.is_asking) and assent.is_all_of(text, call):
            return call
    return None


def is_notice_last(conversation: Conversation) -> bool:
    return conversation.messages.values_list("role", flat=True).last() == "notice"


def answer(last: Turn, call: Call, text: str, key: str, has_buttons: bool) -> None:
    notice = what_to_do(call, has_buttons) % display.title_of_call(call)
    if last.messages.filter(role="assent").count() >= MOST_IN_A_TURN:
        raise Conflict(notice)
    turn_state.add_message(last, "assent", text, key=key)
    turn_state.add_message(last, "notice", notice)
    turn_state.record("message.sent", call.user, last, "no_click", text=text)


def what_to_do(call: Call, has_buttons: bool) -> str:
    """A program on the API has its own controls, which we cannot name."""
    if not has_buttons:
        return _("A message cannot confirm a request. “%s” is still waiting for you.")
    if call.is_asking:
        return _("“%s” is still waiting. Answer its question on its card above.")
    if call.awaits_connection:
        return _("“%s” is still waiting. Press “Connect” on its card above, or “Decline”.")
    return _(
        "Typing does not confirm anything, so “%s” is still waiting. "
        "Press “Confirm” on its card above, or “Decline”."
    )
