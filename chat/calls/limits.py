"""The stored calls that count against a tool's limits, erased ones included."""

from datetime import datetime, timedelta
from functools import cache
from numbers import Number
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from audit.lib import sql
from chat.models import OPEN_CALL, Call, CallStatus, Conversation, ErasedCall
from tools_admin.access import totals
from tools_admin.access.totals import PastCall
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.models import ToolVersion

# So that a limit that is added after an erasure still finds the last month's amounts.
SHORTEST_KEEPING = timedelta(days=31)


def past_calls(
    definition: Definition, calls: QuerySet[Call], which: Q, since: datetime, now: datetime
) -> list[PastCall]:
    """Oldest first. One that may yet happen is dated `now`, so it counts whatever its age."""

    @cache
    def has_these_rules(version: int) -> bool:
        return ToolVersion.objects.get(pk=version).definition.rules == definition.rules

    columns = ["ended_at", "user", "arguments", "pool", "version"]
    # A call that is queued behind another has not been ruled on, and holds nothing yet.
    still_open = Q(status__in=OPEN_CALL) & (~Q(then="") | Q(sends__gt=0))
    # In one query, so that a call that ends meanwhile is not missed. Each half has its index.
    own = calls.filter(which).order_by().values_list("status", "then", *columns)
    done = own.filter(status=CallStatus.DONE, ended_at__gte=since)
    rows = own.filter(still_open).union(done, all=True)
    found = [
        PastCall(
            at if status == CallStatus.DONE else now,
            user,
            arguments,
            pool,
            bool(then) and has_these_rules(version),
        )
        for status, then, at, user, arguments, pool, version in rows
    ]
    erased = ErasedCall.objects.filter(which, ended_at__gte=since).values_list(*columns)
    for at, user, arguments, pool, version in erased:
        found.append(PastCall(at, user, arguments, pool, has_these_rules(version)))
    return sorted(found, key=lambda past: past.at)


def keep_amounts(conversation: Conversation) -> None:
    """Call it before a conversation is erased, so that erasing hands nobody a new allowance."""
    done = conversation.calls.filter(Q(is_read=False) | ~Q(pool=""), status=CallStatus.DONE)
    kept = []
    for call in done.select_related("version", "tool__published").defer("result", "later_result"):
        if not (call.tool and call.version and call.ended_at):
            continue
        live = call.tool.live.definition
        until = call.ended_at + max(totals.longest_window(live), SHORTEST_KEEPING)
        values = countable(call.arguments, call.version.definition, live)
        if until > timezone.now() and any(map(totals.is_amount, values.values())):
            kept.append(
                ErasedCall(
                    user_id=call.user_id,
                    tool=call.tool,
                    version=call.version,
                    arguments=values,
                    pool=call.pool,
                    ended_at=call.ended_at,
                    kept_until=until,
                )
            )
    ErasedCall.objects.bulk_create(kept)


def countable(arguments: dict[str, Any], then: Definition, live: Definition) -> dict[str, Any]:
    """Numbers and choices from a list. A sensitive one is kept only if a limit sums it."""
    summed = {rule.up_to.sum for rule in live.rules if rule.up_to}
    hidden = {*then.sensitive, *live.sensitive} - summed
    properties = then.parameters["properties"]
    return {
        name: value
        for name, value in arguments.items()
        if name not in hidden and (isinstance(value, Number) or "enum" in properties.get(name, {}))
    }


def forget_old_amounts() -> None:
    if sql.exists("chat_erasedcall", "kept_until < %(now)s"):
        ErasedCall.objects.filter(kept_until__lt=timezone.now()).delete()
