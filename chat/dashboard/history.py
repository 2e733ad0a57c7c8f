"""What happened each day. It is read from the audit log, so it outlives erased conversations."""

from collections import Counter, defaultdict
from datetime import UTC, date, datetime, time
from math import ceil

from django.db.models import Count, DateField, F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Cast

from audit.models import Event

DECISIONS_TIMED = 5000
# Not TruncDate, which on SQLite calls Python for every row. Both databases work in UTC.
DAY = Cast("at", DateField())


def events_since(first: date, *kinds: str) -> QuerySet[Event]:
    return Event.objects.filter(kind__in=kinds, at__gte=datetime.combine(first, time.min, UTC))


def daily_counts(first: date, kinds: list[str], by: str) -> dict[date, Counter[str]]:
    """`by` is kind or status, which the index holds."""
    found = events_since(first, *kinds).annotate(day=DAY).values_list("day", by)
    counts: dict[date, Counter[str]] = defaultdict(Counter)
    for day, value, count in found.annotate(Count("at")):
        counts[day][value] = count
    return counts


def daily_waits(first: date) -> tuple[dict[date, list[float]], int]:
    """Seconds from a request to each decision by staff, and N if only one in N was timed."""
    decisions = events_since(first, "approval.approved", "approval.rejected")
    one_in = ceil(decisions.count() / DECISIONS_TIMED) or 1
    # Matched by its ending, or SQLite might search all requests instead of this call's events.
    requests = Event.objects.filter(
        call=OuterRef("call"), kind__endswith="approval.requested", number__lt=OuterRef("number")
    )
    # Users confirm their own calls, and staff never decide theirs.
    timed = decisions.exclude(actor=F("user")).alias(lot=F("number") % one_in).filter(lot=0)
    waits = defaultdict(list)
    asked_at = Subquery(requests.order_by("-number").values("at")[:1])
    for decided, asked in timed.annotate(asked=asked_at).values_list("at", "asked"):
        if asked:
            waits[decided.date()].append((decided - asked).total_seconds())
    return waits, one_in
