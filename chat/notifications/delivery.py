"""Delivering what is due, at least once.

Each endpoint has a thread of its own, which is none of those that run turns. However long its
backlog, one that is dead or slow costs that thread and holds up nothing else.
"""

import logging
from concurrent.futures import Future
from datetime import timedelta

from django.db import transaction
from django.db.models import Case, QuerySet, Value, When
from django.utils import timezone

from audit import log
from audit.lib import sql
from chat.models import Failure, Notification
from chat.models.notifications import ABOUT_A_REQUEST
from chat.notifications import staff
from chat.notifications.transport import TRANSPORTS, Obsolete, Postponed, Receipt, Undelivered
from chat.runtime import process
from tools_admin.lib import threads

logger = logging.getLogger(__name__)

RETRY_SECONDS = [30, 60, 300, 900, 3600, 3600, 3600]
LONGEST_RETRY_AFTER = 6 * 3600
# After these, a short Retry-After no longer shortens the pause, so it cannot use up the tries.
EAGER_TRIES = 3
# So many end an endpoint's round, so that a backlog for one that is down keeps no core busy.
FAILURES_IN_A_ROW = 5
# Longer than any transport takes. After it, a try whose worker has died is made again.
LEASE = timedelta(minutes=2)

# A transport's name, and one of its endpoints.
Lane = tuple[str, str]
draining: dict[Lane, Future[None]] = {}


def due_lanes() -> list[Lane]:
    query = "SELECT DISTINCT transport, endpoint FROM chat_notification WHERE due_at <= %s"
    return [(name, endpoint) for name, endpoint in sql.rows(query, sql.time(timezone.now()))]


def send_due() -> None:
    """The sweeper's job. It waits for no delivery."""
    for lane in [lane for lane, work in draining.items() if work.done()]:
        if error := draining.pop(lane).exception():
            logger.error("Notifications by %s were interrupted", lane[0], exc_info=error)
    for lane in due_lanes():
        if lane not in draining:
            draining[lane] = threads.in_background(drain, lane)


def drain(lane: Lane) -> None:
    failures = 0
    with process.busy():
        while not (process.draining.is_set() or process.stopping.is_set()):
            if failures == FAILURES_IN_A_ROW or not (notification := take_next(lane)):
                return
            failures = 0 if deliver(notification) else failures + 1


def take_next(lane: Lane) -> Notification | None:
    """Taking a row books its next try, so a dead worker is a failure like any."""
    now, of_lane = timezone.now(), {"transport": lane[0], "endpoint": lane[1]}
    if Failure.objects.filter(**of_lane, paused_until__gt=now).exists():
        return None
    due = Notification.objects.filter(**of_lane, due_at__lte=now).order_by("due_at")
    while seen := due.values_list("pk", "due_at", "tries").first():
        key, due_at, tries = seen
        row = Notification.objects.filter(pk=key)
        booked = {"due_at": timezone.now() + LEASE, "tries": tries + 1}
        if process.update(row.filter(due_at=due_at), **booked) and (
            taken := row.select_related("call__user", "conversation__user", "recipient").first()
        ):
            return taken
    return None


def deliver(notification: Notification) -> bool:
    """Return False if this try failed."""
    try:
        receipt = attempt(notification)
    except Obsolete:
        with transaction.atomic():
            row_of(notification).delete()
    except Postponed:
        process.update(row_of(notification), tries=notification.tries - 1)
    except Undelivered as failure:
        retry_or_give_up(notification, failure)
        return False
    else:
        finish(notification, receipt)
    return True


def attempt(notification: Notification) -> Receipt | None:
    try:
        transport = TRANSPORTS.get(notification.transport)
        if not (transport and (notification.receipt or staff.is_still_true(notification))):
            raise Obsolete
        return transport.send(notification)
    except (Obsolete, Postponed, Undelivered):
        raise
    except Exception as error:
        # A row that cannot be sent must come to an end too. Not the error's message, which can
        # quote an address that is itself a secret.
        raise Undelivered(type(error).__name__) from None


def row_of(notification: Notification) -> QuerySet[Notification]:
    return Notification.objects.filter(pk=notification.pk)


@transaction.atomic
def retry_or_give_up(notification: Notification, failure: Undelivered) -> None:
    tries, now = notification.tries, timezone.now()
    logger.warning("A notification was not delivered (try %d): %s", tries, failure.problem)
    asked = min(failure.retry_after, LONGEST_RETRY_AFTER)
    last = {"problem": failure.problem, "at": now, "paused_until": now + timedelta(seconds=asked)}
    Failure.objects.update_or_create(
        last, transport=notification.transport, endpoint=notification.endpoint
    )
    if tries <= len(RETRY_SECONDS) and not failure.is_final:
        pause = asked if asked and tries <= EAGER_TRIES else max(asked, RETRY_SECONDS[tries - 1])
        row_of(notification).update(due_at=now + timedelta(seconds=pause))
    elif row_of(notification).delete()[0]:
        record(notification, failure.problem)


@transaction.atomic
def finish(notification: Notification, receipt: Receipt | None) -> None:
    """Keep its receipt, unless that is of a call which is over and has not changed meanwhile."""
    row, call = row_of(notification), notification.call
    is_followed = call and TRANSPORTS[notification.transport].follows_calls
    is_needed = call.is_open if call and is_followed else bool(notification.conversation_id)
    if not receipt:
        row.delete()
    elif is_needed or not row.filter(changes=notification.changes).delete()[0]:
        again = Case(When(changes=notification.changes, then=None), default=Value(timezone.now()))
        row.update(receipt=receipt, tries=0, due_at=again)
    if not notification.receipt:
        record(notification, "")


def record(notification: Notification, problem: str) -> None:
    to, status = str(notification.recipient or "webhook"), "undelivered" if problem else ""
    details = {"to": to, "by": notification.transport, "kind": notification.kind}
    details |= {"endpoint": notification.endpoint} if notification.endpoint else {}
    details |= {"problem": problem} if problem else {}
    call = notification.call
    if not (conversation := call.conversation if call else notification.conversation):
        log.record("budget.notified", log.SYSTEM, "", details, status=status)
        return
    log.record(
        "approval.notified" if notification.kind in ABOUT_A_REQUEST else "conversation.notified",
        log.SYSTEM,
        call.name if call else conversation.agent.name,
        details,
        status=status,
        user=conversation.user.username,
        conversation=conversation.pk,
        turn=call.turn_id if call else None,
        call=notification.call_id,
    )
