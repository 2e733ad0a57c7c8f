"""How often people may ask for a person. Each time costs staff's attention, and sends them word."""

from django.conf import settings
from django.utils.translation import gettext as _

from chat.billing import budgets, visitor_limits
from chat.exceptions import TooFast
from chat.models import Conversation, Handoff
from chat.runtime import locks

# In an hour.
FOR_A_USER, FOR_A_NETWORK = 5, 10
# How many messages a visitor who is past their network's limit can leave in one hand-off.
MESSAGES_PAST_THE_LIMIT = 10


def check_asking(conversation: Conversation) -> None:
    """Raise `TooFast` if a new hand-off would be one too many. The conversation is locked."""
    if conversation.handoff_status:
        return
    user, asked = conversation.user, Handoff.objects.exclude(cause="staff")
    locks.lock_user(user.pk)
    message = _("A person has been asked for too often. Try again in %d min.")
    visitor_limits.check_hour(
        asked.filter(conversation__user=user), "opened_at", FOR_A_USER, message
    )
    if user.is_visitor:
        visitor_limits.lock(user.network)
        nearby = asked.filter(conversation__user__network=user.network)
        visitor_limits.check_hour(nearby, "opened_at", FOR_A_NETWORK)
        # Under no lock, so that visitors do not wait for each other. A few more may get through.
        visitors = asked.filter(
            conversation__user__website=user.website_id, conversation__user__subject=""
        )
        message = _(
            "Too many visitors are asking for a person. "
            "Sign in on this website, or try again in %d min."
        )
        most = settings.AGENTSITE_VISITOR_HANDOFFS_PER_HOUR
        visitor_limits.check_hour(visitors, "opened_at", most, message)


def why_not(conversation: Conversation) -> str:
    try:
        check_asking(conversation)
    except TooFast as refusal:
        return str(refusal)
    return ""


def is_for_staff_alone(conversation: Conversation) -> bool:
    """Check a new message against a visitor's limit, and say whether the model is to stay silent.

    It is once a person has joined, and while one is awaited by a user whom it may not answer.
    """
    if conversation.is_with_staff:
        return True
    user, is_waiting = conversation.user, bool(conversation.handoff_status)
    try:
        visitor_limits.check_message(user)
    except TooFast:
        if is_waiting and written_while_waiting(conversation) < MESSAGES_PAST_THE_LIMIT:
            return True
        raise
    return is_waiting and bool(
        budgets.why_not(user, budgets.of_user(user)) or visitor_limits.why_not(user)
    )


def written_while_waiting(conversation: Conversation) -> int:
    since = conversation.handoffs.latest("pk").opened_at
    return conversation.turns.filter(started_by_user=True, created_at__gte=since).count()
