"""The console's page of a tool's real calls: outcomes, common mistakes and latency."""

import re
from collections import Counter
from datetime import timedelta
from statistics import quantiles
from typing import Any

from django.db.models import Count
from django.http import HttpResponse
from django.utils import timezone

from audit.views import console_page
from chat.models import Call
from tools_admin.views.editor import opened

DAYS = 30
LATEST_SAMPLED = 2000
MISTAKES_SHOWN = 5


def without_values(error: str) -> str:
    """Drop the value from an error: not every editor may see it, and it would split the counts."""
    return re.sub(r", but was .*", ".", error, flags=re.DOTALL)


def page(request: Any, tool_id: int) -> HttpResponse:
    tool = opened(request, "tool", tool_id)
    since = timezone.now() - timedelta(days=DAYS)
    calls = Call.objects.filter(tool=tool, created_at__gte=since).order_by("-created_at")
    counts = dict(calls.order_by().values_list("status").annotate(Count("pk")))
    errors = calls.filter(status="invalid").values_list("error", flat=True)[:LATEST_SAMPLED]
    # Not those that staff settled, whose end is when somebody got round to checking.
    timed = calls.filter(sends=1, result_status__in=["done", "failed"]).values_list(
        "sent_at", "ended_at"
    )
    waits = [
        (end - start).total_seconds() * 1000
        for start, end in timed[:LATEST_SAMPLED]
        if start and end
    ]
    cuts = quantiles(waits * 2, n=20, method="inclusive") if waits else None
    return console_page(
        request,
        "catalog/usage.html",
        tool.heading,
        target=tool,
        kind="tool",
        days=DAYS,
        total=sum(counts.values()),
        counts=counts,
        mistakes=Counter(map(without_values, errors)).most_common(MISTAKES_SHOWN),
        latency=cuts and {"median": cuts[9], "slow": cuts[18]},
    )
