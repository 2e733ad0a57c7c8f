"""What a customer, and the website that they belong to, are told."""

from audit import log
from chat.models import Call, CallStatus, Conversation, Notification
from chat.models.notifications import Kind
from chat.notifications import outbox
from chat.runtime import events
from tools_admin.models import User


def tell(kind: Kind, conversation: Conversation, call: Call | None = None) -> None:
    news = Notification(kind=kind, conversation=conversation, call=call)
    outbox.add(news, User.objects.filter(pk=conversation.user_id))


def tell_of(call: Call, kind: Kind) -> None:
    """Its user may have left long ago. An open page marks the conversation read again."""
    if call.is_simulated or call.via:  # An outside agent asks for itself.
        return
    call.conversation.change(is_unread=True)
    events.conversation_changed(call.conversation_id)
    events.list_changed(call.user_id)
    tell(kind, call.conversation, call)


def tell_of_approval(call: Call) -> None:
    """It has all its clicks, which is news unless the last was its user's own."""
    last = None if call.is_simulated else call.decisions.last()
    if last and last.role == "staff":
        tell_of(call, Kind.APPROVED)


def tell_of_wait(call: Call, before: str) -> None:
    """A call has begun to wait. If it has only just been asked for, its user knows."""
    has_waited = before in {CallStatus.WAITING, CallStatus.APPROVED}
    if call.awaiting == "user" and (call.made_by_id or has_waited):
        tell_of(call, Kind.NEEDS_CONFIRMATION)
    elif call.awaits_connection and (call.made_by_id or call.is_approved_by_staff):
        tell_of(call, Kind.NEEDS_CONNECTION)


def news_of_end(call: Call, status: CallStatus, actor: log.Actor) -> Kind | None:
    """Asked just before any call ends, so it reads nothing."""
    if actor.pk == call.user_id:
        return None
    if call.status == CallStatus.UNKNOWN:
        return Kind.SETTLED
    if status == CallStatus.EXPIRED:
        return Kind.EXPIRED
    if status == CallStatus.REJECTED:
        return Kind.REJECTED
    was_edited_to_run = call.then == "run" and call.was_edited
    was_with_staff = call.expires_at and ("staff" in call.then or was_edited_to_run)
    is_change_by_staff = call.made_by_id and call.sends and not call.is_read
    return Kind.ENDED if was_with_staff or call.is_repeat or is_change_by_staff else None
