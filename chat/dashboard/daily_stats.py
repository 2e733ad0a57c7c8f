"""Daily counts and waiting times, read from the audit log, which outlives erased conversations."""

from collections import Counter, defaultdict
from datetime import date, timedelta
from math import ceil
from typing import Any

from django.db import connection
from django.db.models import F, OuterRef, Subquery

from audit.lib.site_time import day_of, start_of
from audit.models import Event
from chat.dashboard import latest

DECISIONS_TIMED = 3000


def daily_counts(
    days: list[date], kinds: list[str], wanted: list[str], *, of_the_gateway: bool = False
) -> dict[date, Counter[str]]:
    """How many events of these kinds had each wanted status.

    A day is one stretch of the index, whereas grouping by date would sort every event. This is
    SQL because the ORM takes longer to build ninety such queries than the database to run them.
    """
    columns = ", ".join(["COUNT(*) FILTER (WHERE status = %s)"] * len(wanted))
    marks = ", ".join(["%s"] * len(kinds))
    one_day = (
        f"SELECT %s, {columns} FROM audit_event WHERE kind IN ({marks}) AND at >= %s AND at < %s"
    )
    if of_the_gateway:  # These have an index of their own.
        one_day += ' AND turn IS NULL AND "call" IS NOT NULL'
    values: list[Any] = []
    for index, day in enumerate(days):
        bounds = [start_of(day), start_of(day + timedelta(days=1))]
        values += [index, *wanted, *kinds, *map(connection.ops.adapt_datetimefield_value, bounds)]
    with connection.cursor() as cursor:
        cursor.execute(" UNION ALL ".join([one_day] * len(days)), values)
        return {
            days[index]: Counter(dict(zip(wanted, counts, strict=True)))
            for index, *counts in cursor.fetchall()
        }


def daily_calls(
    days: list[date], wanted: list[str], *, of_the_gateway: bool = False
) -> dict[date, Counter[str]]:
    """How many calls ended with each wanted status. Each counts once, by its last outcome."""
    counts = daily_counts(days, ["call.ended"], wanted, of_the_gateway=of_the_gateway)
    for at, status, turn in latest.replaced_endings(start_of(days[0])).values_list(
        "at", "status", "turn"
    ):
        if day_of(at) in counts and status in wanted and not (of_the_gateway and turn):
            counts[day_of(at)][status] -= 1
    return counts


def daily_waits(first: date) -> tuple[dict[date, list[float]], int]:
    """Seconds from a request to each decision by staff, and N if only one in N was timed."""
    kinds = ["approval.approved", "approval.rejected"]
    decisions = Event.objects.filter(kind__in=kinds, at__gte=start_of(first))
    one_in = ceil(decisions.count() / DECISIONS_TIMED) or 1
    sample = decisions.alias(lot=F("number") % one_in).filter(lot=0)
    # Users confirm their own calls, and staff never decide theirs.
    timed = Event.objects.filter(pk__in=sample).exclude(actor=F("user"))
    # Matched by its ending, or SQLite might search all requests instead of this call's events.
    requests = Event.objects.filter(
        call=OuterRef("call"), kind__endswith="approval.requested", number__lt=OuterRef("number")
    )
    asked_at = Subquery(requests.order_by("-number").values("at")[:1])
    waits = defaultdict(list)
    for decided, asked in timed.annotate(asked=asked_at).values_list("at", "asked"):
        if asked:
            waits[day_of(decided)].append((decided - asked).total_seconds())
    return waits, one_in
