"""Formatting numbers, shares and durations for the dashboard."""

from django.utils.formats import number_format
from django.utils.translation import gettext as _

NOTHING = "–"
MINUTE, HOUR, DAY = 60, 3600, 86400


def number(value: float) -> str:
    """Format a number in the user's locale, with no more decimals than it needs."""
    digits = f"{value:.9f}".rstrip("0").rstrip(".")
    return number_format(digits, force_grouping=True)


def percent(part: float, whole: float) -> str:
    if not whole:
        return NOTHING
    share = round(100 * part / whole, 1)
    return f"<{number(0.1)}%" if part and not share else f"{number(share)}%"


def duration(seconds: float) -> str:
    if seconds < MINUTE:
        return _("%s s") % number(round(seconds))
    if seconds < HOUR:
        return _("%s min") % number(round(seconds / MINUTE, 1 if seconds < 10 * MINUTE else 0))
    if seconds < 2 * DAY:
        return _("%s h") % number(round(seconds / HOUR, 1))
    return _("%s d") % number(round(seconds / DAY, 1))
