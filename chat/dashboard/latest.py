"""Telling the events that still hold from those that a later one has replaced.

The log has an event for each change of mind, and figures count calls and answers.
"""

from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet

from audit.models import Event


def is_replaced(kind: str, about: str) -> Exists:
    """Whether a later event of this kind is about the same "call" or "turn"."""
    # Matched by its ending, or SQLite might search all of that kind instead of this one's events.
    later = Event.objects.filter(kind__endswith=kind, number__gt=OuterRef("number"))
    return Exists(later.filter(**{about: OuterRef(about)}))


def replaced_endings(since: datetime) -> QuerySet[Event]:
    """Those of calls that ended again. Such a call was unknown once, so few need looking at."""
    doubts = Event.objects.filter(kind="call.ended", at__gte=since, status="unknown")
    theirs = Event.objects.filter(call__in=doubts.values("call"), kind__endswith="call.ended")
    return theirs.filter(is_replaced("call.ended", "call"))


def call_endings(since: datetime) -> QuerySet[Event]:
    """One event for each call that has ended since then: its last."""
    endings = Event.objects.filter(kind="call.ended", at__gte=since)
    return endings.exclude(pk__in=replaced_endings(since))
