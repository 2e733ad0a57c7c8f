"""How conversations ended, and how long people waited for staff. Erased ones are not counted."""

from collections import Counter, defaultdict
from datetime import date, timedelta
from math import ceil
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, Subquery
from django.utils import timezone

from audit.lib.site_time import day_of, start_of
from chat.models import OPEN_TURN, Conversation, Handoff, Message, Turn, TurnStatus
from tools_admin.models import Agent

MOST_EXAMINED = 3000
# A conversation has no end of its own. It counts as finished once it has been quiet this long.
QUIET_FOR = timedelta(minutes=30)


def are_in_use() -> bool:
    staffed = Q(handoff_groups__isnull=False) | Q(handoff_users__isnull=False)
    return Handoff.objects.exists() or Agent.objects.filter(staffed).exists()


def daily_endings(first: date) -> tuple[dict[date, Counter[str]], int]:
    """How many ended "alone", with a "person" or "failed", and N if one in N was examined."""
    period = {"active_at__gte": start_of(first), "active_at__lt": timezone.now() - QUIET_FOR}
    quiet = Conversation.objects.filter(**period)
    one_in = ceil(quiet.count() / MOST_EXAMINED) or 1
    # Ids are random, so the lowest are a fair sample.
    sample = quiet.filter(pk__lte=UUID(int=(2**128 - 1) // one_in), handoff_status="")
    own = {"conversation": OuterRef("pk")}
    rows = sample.values_list(
        "active_at",
        Subquery(Turn.objects.filter(**own).order_by("-pk").values("status")[:1]),
        Exists(Handoff.objects.filter(**own)),
        Exists(Message.objects.filter(**own, role="staff")),
    )
    endings: dict[date, Counter[str]] = defaultdict(Counter)
    for active_at, status, was_handed_off, heard_from_staff in rows:
        if status and status not in OPEN_TURN:
            without = "failed" if status == TurnStatus.FAILED else "alone"
            had_a_person = was_handed_off or heard_from_staff
            endings[day_of(active_at)]["person" if had_a_person else without] += 1
    return endings, one_in


def daily_waits(first: date) -> tuple[dict[date, list[float]], int]:
    """Seconds from asking to staff's first message, and N if only one in N was timed."""
    asked = Handoff.objects.filter(opened_at__gte=start_of(first)).exclude(cause="staff")
    answered = asked.exclude(first_reply_at=None)
    one_in = ceil(answered.count() / MOST_EXAMINED) or 1
    sample = answered.alias(lot=F("pk") % one_in).filter(lot=0)
    waits = defaultdict(list)
    for opened, replied in sample.values_list("opened_at", "first_reply_at"):
        assert replied
        waits[day_of(opened)].append((replied - opened).total_seconds())
    return waits, one_in
