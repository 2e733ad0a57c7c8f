"""Making way for a new wording of one of the user's messages."""

from chat.calls import call_state, results
from chat.engine import rewind, turn_state
from chat.models import CallStatus, Conversation, Message, Turn, TurnStatus
from tools_admin.models import User


def make_way(user: User, conversation: Conversation, last: Turn, question: Message) -> None:
    """Hide the message and all that follows, and withdraw what waits among that.

    If it has to stay, so does all that follows, and only its own requests are withdrawn.
    """
    stays = rewind.has_to_stay(conversation, question)
    latest = conversation.last_said()
    is_last = latest and latest.first_wording == question.first_wording
    if last.status == TurnStatus.WAITING and (is_last or not stays):
        turn_state.close(last, TurnStatus.DONE, results.EDITED, user)
    since = conversation.calls.filter(message__gt=question.pk)
    made = rewind.calls_for(conversation, question) if stays else since
    for call in made.filter(status=CallStatus.WAITING):
        call_state.end(call, results.cancelled(results.EDITED), user)
    if stays:
        turn_state.add_late_outcomes(last)
    else:
        rewind.take_back_from(conversation, question)
        if question.pk <= last.cut.get("results_from", 0):
            last.cut = {}  # The next turn starts from it, and it was made for a longer history.
