"""Prometheus metrics. They are read at each scrape, so any one server speaks for the whole site."""

import hmac
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, Min, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from agentsite.server import heartbeat
from audit import sealer
from audit.models import Event, Head, Spend
from chat.billing.spending import BILLION, TOKEN_KINDS
from chat.dashboard import latest
from chat.models import OPEN_CALL, OPEN_TURN, Call, Handoff, Notification, Turn

RECENT = timedelta(minutes=5)
RECENT_KINDS = ["message.sent", "model.asked", "model.failed", "turn.failed", "turn.stopped"]
RECENT_KINDS += ["handoff.requested"]
CALL_ENDINGS = [status for status in Call.Status.values if status not in OPEN_CALL] + ["unknown"]


def page(request: HttpRequest) -> HttpResponse:
    if not (token := settings.AGENTSITE_METRICS_TOKEN):
        raise Http404
    given = request.headers.get("Authorization", "")
    if not hmac.compare_digest(given.encode(), f"Bearer {token}".encode()):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(WholeSite()), CONTENT_TYPE_PLAIN_0_0_4)


class WholeSite(Collector):
    def collect(self) -> Iterable[Metric]:
        return [*open_work(), *recent_work(), *totals()]


def open_work() -> Iterator[Metric]:
    yield gauge("workers", "Workers that take tasks.", heartbeat.workers_alive())
    yield counted("turns", "Open turns.", Turn.objects.all(), "status", OPEN_TURN)
    yield gauge("oldest_queued_seconds", "The longest wait for a worker.", age(queued_since()))
    waiting = Call.objects.filter(status="waiting")
    awaited = ["user", "staff", "auth"]
    yield counted("approvals_waiting", "Undecided calls.", waiting, "awaiting", awaited)
    handoffs = Handoff.objects.all()
    yield counted("handoffs", "Open hand-offs.", handoffs, "status", ["waiting", "taken"])
    asked_at = handoffs.filter(status="waiting").aggregate(oldest=Min("opened_at"))["oldest"]
    yield gauge("oldest_handoff_seconds", "The longest wait for a person.", age(asked_at))
    unknown = Call.objects.filter(status="unknown").count()
    yield gauge("unknown_outcomes", "Calls that staff must check.", unknown)
    failing = Notification.objects.filter(tries__gt=1).count()
    yield gauge("notifications_failing", "Notifications that are being tried again.", failing)


def queued_since() -> datetime | None:
    return Turn.objects.filter(status="queued").aggregate(oldest=Min("not_before"))["oldest"]


def age(moment: datetime | None) -> float:
    return max(0, (timezone.now() - moment).total_seconds()) if moment else 0


def recent_work() -> Iterator[Metric]:
    since = timezone.now() - RECENT
    recent = Event.objects.filter(at__gte=since)
    yield counted("recent_events", "Events in the last 5 minutes.", recent, "kind", RECENT_KINDS)
    ended = latest.call_endings(since)
    yield counted(
        "recent_calls", "Calls ended in the last 5 minutes.", ended, "status", CALL_ENDINGS
    )


def totals() -> Iterator[Metric]:
    # In one query, so that sealing cannot move an event from one count to the other meanwhile.
    sealed = Coalesce(Subquery(Head.objects.values("number")[:1]), 0)
    found = sealer.unsealed().aggregate(events=Count("*") + sealed, oldest=Min("at"))
    events, waited = found["events"], age(found["oldest"])
    yield gauge("audit_oldest_unsealed_seconds", "Age of the oldest unsealed event.", waited)
    yield CounterMetricFamily("agentsite_audit_events", "Events in the audit log.", events)
    by = ["model", "purpose"]
    tokens = CounterMetricFamily("agentsite_tokens", "Tokens used.", labels=[*by, "kind"])
    cost = CounterMetricFamily("agentsite_cost", "What priced models cost.", labels=by)
    sums = [Sum(name) for name in ["cost", *TOKEN_KINDS]]
    of_everyone = Spend.objects.filter(user="").values_list(*by).annotate(*sums)
    for model, purpose, billionths, *counts in of_everyone:
        cost.add_metric([model, purpose], int(billionths) / BILLION)
        for kind, count in zip(TOKEN_KINDS, counts, strict=True):
            tokens.add_metric([model, purpose, kind], int(count))
    yield from [tokens, cost]


def gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"agentsite_{name}", meaning, value)


def counted(name: str, meaning: str, rows: QuerySet[Any], field: str, values: list[str]) -> Metric:
    """Zeros are given too: an alert cannot compare a series that is absent."""
    found = rows.filter(**{f"{field}__in": values}).order_by().values_list(field)
    counts = dict(found.annotate(count=Count("*")))
    family = GaugeMetricFamily(f"agentsite_{name}", meaning, labels=[field])
    for value in values:
        family.add_metric([value], counts.get(value, 0))
    return family
