"""What a conversation's user is told of its open hand-off, on a page and in the API."""

from dataclasses import dataclass
from datetime import datetime

from chat.models import Conversation, HandoffStatus, inbox, name_for_customers
from chat.notifications import contacts


@dataclass(frozen=True)
class Standing:
    """`staff` is the name of whoever has taken it."""

    status: str
    since: datetime
    staff: str | None
    is_anyone_there: bool
    will_be_mailed: bool


def standing_of(conversation: Conversation) -> Standing | None:
    """It takes no query unless a hand-off is open."""
    if not conversation.handoff_status:
        return None
    open_ones = conversation.handoffs.exclude(status=HandoffStatus.CLOSED)
    if not (handoff := open_ones.select_related("holder").first()):
        return None  # It has closed since the conversation was read.
    holder = handoff.holder if handoff.status == HandoffStatus.TAKEN else None
    return Standing(
        status=handoff.status,
        since=handoff.opened_at,
        staff=name_for_customers(holder) if holder else None,
        is_anyone_there=bool(holder) or inbox.is_anyone_there(conversation),
        will_be_mailed=contacts.would_reach(conversation.user),
    )
