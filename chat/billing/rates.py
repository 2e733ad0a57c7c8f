"""Limits on how often something may be done in a minute."""

import math
from datetime import UTC, timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from audit.lib import sql
from chat.exceptions import TooFast
from tools_admin.models import User

MINUTE = timedelta(minutes=1)


def check(most: int, rows: str, time: str = "created_at", **values: Any) -> None:
    """Refuse one more if the last minute has `most` of these rows.

    `rows` is a table and a condition, in SQL. `%(since)s` in it is a minute ago.
    """
    minute_ago = timezone.now() - MINUTE
    query = f"""
        SELECT {time} FROM {rows} AND {time} > %(since)s
        ORDER BY {time} DESC LIMIT 1 OFFSET {most - 1:d}
    """
    for (oldest,) in sql.rows(query, since=sql.time(minute_ago), **values):
        seconds = math.ceil((oldest.replace(tzinfo=UTC) - minute_ago).total_seconds())
        message = _("That is more than %(limit)d in a minute. Try again in %(seconds)d s.")
        raise TooFast(message % {"limit": most, "seconds": seconds}, seconds)


def check_events(most: int, kind: str, actor: User) -> None:
    """For what leaves no row of its own, and so is counted in the log."""
    rows = "audit_event WHERE kind = %(kind)s AND actor = %(actor)s"
    check(most, rows, "at", kind=kind, actor=actor.username)
