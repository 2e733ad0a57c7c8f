"""Days and times in the site's time zone, whoever is asking.

Django's own helpers use the reader's zone, which would give each reader different days.
"""

from datetime import date, datetime, time

from django.utils import timezone


def day_of(moment: datetime) -> date:
    return timezone.localdate(moment, timezone.get_default_timezone())


def start_of(day: date) -> datetime:
    return datetime.combine(day, time.min, timezone.get_default_timezone())


def written(moment: datetime) -> str:
    """With the zone's name, for mail and messengers, whose reader's zone is unknown."""
    return f"{moment.astimezone(timezone.get_default_timezone()):%Y-%m-%d %H:%M %Z}"
