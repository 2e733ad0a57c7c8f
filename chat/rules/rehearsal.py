"""What a set of rules would have done to a tool's past calls."""

from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction
from functools import partial

from django.db.models import Q

from chat.approvals import origins
from chat.models import OPEN_CALL, Call
from tools_admin import arguments, policy, rule_words
from tools_admin.definition import Definition
from tools_admin.models import Tool

CALLS_TRIED = 500


@dataclass(frozen=True)
class Trial:
    """`ruling` is None if the call's arguments no longer fit the tool."""

    call: Call
    ruling: policy.Ruling | None

    @property
    def was(self) -> str:
        return str(rule_words.OUTCOMES[self.call.then])

    @property
    def would_be(self) -> str:
        return str(rule_words.OUTCOMES[self.ruling.then]) if self.ruling else ""

    @property
    def differs(self) -> bool:
        return self.ruling is not None and self.ruling.then != self.call.then

    @property
    def escapes_a_rejection(self) -> bool:
        """Whoever turned it down would no longer have been asked."""
        if not self.ruling or self.ruling.then == "deny":
            return False
        asked = policy.CLICKS[self.ruling.then]
        return any(not d.approved and d.role not in asked for d in self.call.decisions.all())


def rehearse(tool: Tool, definition: Definition) -> list[Trial]:
    """Newest first. Limits fill up in the order in which the calls were made."""
    ruled = Call.objects.filter(tool=tool).exclude(then="").defer("result", "later_result")
    latest = (
        ruled.select_related("user").prefetch_related("decisions__actor").order_by("-created_at")
    )
    trials: list[Trial] = []
    for call in reversed(latest[:CALLS_TRIED]):
        try:
            given = arguments.validated(definition, call.arguments)
        except arguments.BadArguments:
            trials.append(Trial(call, None))
            continue
        ruling = policy.rule_on(
            definition,
            given,
            reserved=partial(reserved_before, call, trials),
            saw_untrusted=partial(followed_untrusted, call),
        )
        trials.append(Trial(call, ruling))
    return trials[::-1]


def followed_untrusted(call: Call) -> bool:
    """A call that had to wait anyway does not record this, so its conversation is read."""
    if call.basis == "untrusted":
        return True
    sent = Call.objects.filter(conversation=call.conversation_id, sends__gt=0).exclude(result="")
    before = Q(message__lt=call.message_id)
    if not call.is_read:  # Neighbouring reads run together, and anything else waits its turn.
        before |= Q(message=call.message_id, position__lt=call.position)
    earlier = sent.filter(before).select_related("version", "tool__published")
    return any(map(origins.is_untrusted, earlier.defer("result", "later_result")))


def reserved_before(call: Call, trials: list[Trial], pool: policy.Pool) -> Fraction:
    since = call.created_at - timedelta(hours=pool.limit.hours)
    shares = [
        Fraction(str(trial.ruling.share))
        for trial in trials
        if trial.ruling
        and pool.holds(trial.ruling.pool)
        and trial.call.status in [*OPEN_CALL, "done"]
        and trial.call.created_at >= since
        and (pool.limit.per == "all" or trial.call.user_id == call.user_id)
    ]
    return sum(shares, Fraction())
