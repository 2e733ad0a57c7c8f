"""Writing notifications, in the transaction of what they announce."""

from datetime import datetime

from django.db.models import F, QuerySet, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from chat.models import Call, Notification
from chat.notifications.transport import TRANSPORTS
from tools_admin.models import User


def add(news: Notification, people: QuerySet[User], due_at: datetime | None = None) -> None:
    """A row for each place that a transport takes this news to."""
    Notification.objects.bulk_create(
        Notification(
            kind=news.kind,
            call=news.call,
            conversation=news.conversation,
            warning=news.warning,
            call_status=news.call.public_status if news.call else "",
            transport=transport.name,
            endpoint=target.endpoint,
            recipient=target.recipient,
            due_at=(due_at or timezone.now()) + transport.delay,
        )
        for transport in TRANSPORTS.values()
        for target in transport.targets(news, people)
    )


def followers() -> list[str]:
    return [name for name, transport in TRANSPORTS.items() if transport.follows_calls]


def call_changed(call: Call) -> None:
    """Bring up to date what has been sent about it, and what is being sent at this moment."""
    call.notifications.filter(transport__in=followers()).update(
        changes=F("changes") + 1, due_at=Coalesce("due_at", Value(timezone.now()))
    )


def withdraw(rows: QuerySet[Notification]) -> None:
    """But for those that have, or may be about to get, a receipt."""
    kept = rows.filter(transport__in=followers()).exclude(tries=0, receipt={})
    rows.exclude(pk__in=kept).delete()
