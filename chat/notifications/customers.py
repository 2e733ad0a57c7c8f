"""What a customer, and the website that they belong to, are told."""

from audit import log
from chat.models import Call, CallStatus, Conversation, Notification
from chat.models.notifications import Kind
from chat.notifications import outbox
from tools_admin.models import User


def tell(kind: Kind, conversation: Conversation, call: Call | None = None) -> None:
    if not conversation._state.adding:  # A scenario's is never saved.
        news = Notification(kind=kind, conversation=conversation, call=call)
        outbox.add(news, User.objects.filter(pk=conversation.user_id))


def tell_of(call: Call, kind: Kind) -> None:
    tell(kind, call.conversation, call)


def tell_of_wait(call: Call, *, was_with_staff: bool) -> None:
    """A call has begun to wait. Its user knows, unless staff had a hand in that."""
    if call.awaiting == "user" and (was_with_staff or call.made_by_id):
        tell_of(call, Kind.NEEDS_CONFIRMATION)
    elif call.awaits_connection and (call.made_by_id or call.is_approved_by_staff):
        tell_of(call, Kind.NEEDS_CONNECTION)


def news_of_end(call: Call, status: CallStatus, actor: log.Actor) -> Kind | None:
    """Asked just before the call ends. It reads nothing for one that never waited for a person."""
    if call.is_simulated or (isinstance(actor, User) and actor.pk == call.user_id):
        return None
    if call.status == CallStatus.UNKNOWN:
        return Kind.SETTLED
    if status == CallStatus.EXPIRED:
        return Kind.EXPIRED
    if status == CallStatus.REJECTED:
        return Kind.REJECTED
    was_with_staff = call.expires_at and "staff" in call.then
    return Kind.ENDED if was_with_staff or call.is_repeat or call.made_by_id else None
