"""What staff are told, and whether it still holds when its time comes."""

from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from audit import log
from chat.models import (
    BudgetWarning,
    Call,
    Conversation,
    Handoff,
    HandoffStatus,
    Notification,
    Presence,
    approval_queue,
    inbox,
)
from chat.models.notifications import ABOUT_A_HANDOFF, ABOUT_A_REQUEST, Kind
from chat.notifications import outbox
from tools_admin.access import rights
from tools_admin.models import User

REMIND_WITH_SHARE_LEFT = 0.25
# Whoever has the inbox open gets this long to take a conversation before everyone is told.
TIME_TO_TAKE = timedelta(minutes=1)


def ask_to_decide(call: Call) -> None:
    assert call.expires_at
    outbox.withdraw(call.notifications.filter(kind__in=ABOUT_A_REQUEST))
    if call.awaiting == "staff":
        people = deciders(call)
        about(call, Kind.REQUESTED, people)
        about(call, Kind.REMINDER, people, time_to_remind(call))


def time_to_remind(call: Call) -> datetime:
    assert call.expires_at
    return call.expires_at - (call.expires_at - timezone.now()) * REMIND_WITH_SHARE_LEFT


def put_off_reminder(call: Call) -> None:
    """The request has been given more time."""
    outbox.withdraw(call.notifications.filter(kind=Kind.REMINDER))
    about(call, Kind.REMINDER, deciders(call), time_to_remind(call))


def ask_to_check(call: Call) -> None:
    people = deciders(call)
    about(call, Kind.UNKNOWN, people if people else impartial(call, rights.administrators()))


def tell_of_answer(call: Call) -> None:
    """The customer has answered an approver, and any of them may now decide."""
    about(call, Kind.ANSWERED, deciders(call))


def deciders(call: Call) -> QuerySet[User]:
    return impartial(call, rights.approvers_of(call.tool)) if call.tool else User.objects.none()


def impartial(call: Call, people: QuerySet[User]) -> QuerySet[User]:
    return people.exclude(pk__in=[key for key in (call.user_id, call.made_by_id) if key])


def about(call: Call, kind: Kind, people: QuerySet[User], due_at: datetime | None = None) -> None:
    outbox.add(Notification(kind=kind, call=call), people, due_at)


def warn(warning: BudgetWarning) -> None:
    outbox.add(Notification(kind=Kind.BUDGET, warning=warning), rights.administrators())


def handoff_moved(handoff: Handoff, actor: log.Actor, *, is_new: bool) -> None:
    """What was to be said of how it stood before no longer holds."""
    conversation, due_at = handoff.conversation, None
    conversation.notifications.filter(kind__in=ABOUT_A_HANDOFF).delete()
    people = rights.handoff_staff(handoff.agent_id).exclude(pk=conversation.user_id)
    if handoff.status == HandoffStatus.TAKEN and handoff.holder != actor:
        kind, people = Kind.PASSED, people.filter(pk=handoff.holder_id or 0)
    elif handoff.status != HandoffStatus.WAITING:
        return
    elif is_new:
        kind, due_at = Kind.WAITING, timezone.now() + TIME_TO_TAKE
    else:
        kind = Kind.RETURNED
        people = people.exclude(pk=actor.pk) if isinstance(actor, User) else people
    outbox.add(Notification(kind=kind, conversation=conversation), people, due_at)


def customer_wrote(conversation: Conversation) -> None:
    """To whoever has taken it. Several messages in a row are one notification."""
    if conversation.notifications.filter(kind=Kind.WRITTEN).exists():
        return
    holder = conversation.handoffs.filter(status=HandoffStatus.TAKEN).values("holder")
    news = Notification(kind=Kind.WRITTEN, conversation=conversation)
    outbox.add(news, User.objects.filter(pk__in=holder), timezone.now() + inbox.PRESENT_FOR)


def is_still_true(notification: Notification) -> bool:
    kind, recipient = notification.kind, notification.recipient
    if kind == Kind.BUDGET:
        return not recipient or rights.administrators().filter(pk=recipient.pk).exists()
    if kind in ABOUT_A_REQUEST:
        assert notification.call
        return needs_staff(notification.call, recipient, is_check=kind == Kind.UNKNOWN)
    if kind in ABOUT_A_HANDOFF:
        handoffs = inbox.handoffs_for(recipient) if recipient else Handoff.objects.all()
        still_open = handoffs.exclude(status=HandoffStatus.CLOSED)
        handoff = still_open.filter(conversation=notification.conversation).first()
        return bool(handoff and (kind != Kind.WRITTEN or has_missed_a_message(handoff)))
    return True


def needs_staff(call: Call, staff: User | None, *, is_check: bool) -> bool:
    if not staff:
        return call.status == "unknown" if is_check else call.awaiting == "staff"
    theirs = approval_queue.needing_checks(staff) if is_check else approval_queue.waiting_for(staff)
    return theirs.filter(pk=call.pk).exists()


def has_missed_a_message(handoff: Handoff) -> bool:
    """Whether its holder has neither answered the customer nor has the inbox open."""
    is_there = Presence.objects.filter(
        staff=handoff.holder_id or 0, seen_at__gt=timezone.now() - inbox.PRESENT_FOR
    )
    answers = handoff.conversation.since_last_said().filter(role="staff")
    return not (is_there.exists() or answers.exists())
