"""Limits on how often something may be done in a minute."""

import math
from datetime import UTC, datetime, timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from audit.lib import sql
from chat.exceptions import TooFast
from tools_admin.models import User

MINUTE = timedelta(minutes=1)
LATELY = "user_id = %(user)s AND created_at > %(since)s"
MESSAGES = f"chat_turn WHERE started_by_user AND {LATELY}"
OUTSIDE_CALLS = f"chat_call WHERE turn_id IS NULL AND {LATELY}"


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
        raise too_many(most, seconds_until_out(oldest, minute_ago))


def seconds_until_out(made_at: datetime, minute_ago: datetime) -> int:
    return math.ceil((made_at.replace(tzinfo=UTC) - minute_ago).total_seconds())


def too_many(most: int, seconds: int) -> TooFast:
    message = _("That is more than %(limit)d in a minute. Try again in %(seconds)d s.")
    return TooFast(message % {"limit": most, "seconds": seconds}, seconds)


def check_allowance(user: int, *, is_call: bool = False) -> None:
    """Refuse a message, or a call through the gateway. Both draw on one allowance a minute.

    Each takes its share of its own limit, so half of the calls leave half of the messages.
    """
    most_messages = settings.AGENTSITE_MESSAGES_PER_MINUTE
    most_calls = settings.AGENTSITE_CALLS_PER_MINUTE
    left, minute_ago = most_messages * most_calls, timezone.now() - MINUTE
    values = {"user": user, "since": sql.time(minute_ago)}
    query = f"SELECT (SELECT COUNT(*) FROM {MESSAGES}), (SELECT COUNT(*) FROM {OUTSIDE_CALLS})"
    [(messages, calls)] = sql.rows(query, **values)
    if messages * most_calls + calls * most_messages < left:
        return
    query = f"""
        SELECT created_at, {most_calls:d} FROM {MESSAGES}
        UNION ALL SELECT created_at, {most_messages:d} FROM {OUTSIDE_CALLS} ORDER BY 1 DESC
    """
    for made_at, share in sql.rows(query, **values):
        if (left := left - share) > 0:
            continue
        seconds = seconds_until_out(made_at, minute_ago)
        if not (messages if is_call else calls):
            raise too_many(most_calls if is_call else most_messages, seconds)
        message = _(
            "Your messages and your outside agents' calls share one limit a minute, and have "
            "reached it. Try again in %d s."
        )
        raise TooFast(message % seconds, seconds)


def check_events(most: int, kind: str, actor: User) -> None:
    """For what leaves no row of its own, and so is counted in the log."""
    rows = "audit_event WHERE kind = %(kind)s AND actor = %(actor)s"
    check(most, rows, "at", kind=kind, actor=actor.username)
