"""What a set of rules would have done to a tool's past calls."""

from collections import deque
from dataclasses import dataclass

from django.db.models import Q

from chat.calls import gate, limits
from chat.calls.history import STORED
from chat.models import Call
from tools_admin.access import policy, rule_text
from tools_admin.access.totals import PastCall, Totals, longest_window
from tools_admin.definitions import arguments
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.models import Tool

CALLS_TRIED = 500


@dataclass(frozen=True)
class Trial:
    """`ruling` is None if the call's arguments no longer fit the tool."""

    call: Call
    ruling: policy.Ruling | None

    @property
    def was(self) -> str:
        return str(rule_text.OUTCOMES[self.call.then])

    @property
    def would_be(self) -> str:
        return str(rule_text.OUTCOMES[self.ruling.then]) if self.ruling else ""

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


def try_rules(tool: Tool, definition: Definition) -> list[Trial]:
    """Newest first. Limits fill up in the order in which the calls were made."""
    ruled = Call.objects.filter(tool=tool).exclude(then="").defer("result", "later_result")
    latest = ruled.select_related("user", "version").prefetch_related("decisions__actor")
    tried = list(latest.order_by("-created_at")[:CALLS_TRIED])[::-1]
    untried = deque(counted_beside(tool, definition, tried))
    # A call that was made under these very rules met the real totals. Any other is tried against
    # what the totals would have been, had the rules decided the calls before it too.
    real, imagined = Totals(definition), Totals(definition)
    trials = []
    for call in tried:
        while untried and untried[0].at <= call.created_at:
            real.add(past := untried.popleft())
            imagined.add(past)
        assert call.version
        is_same = call.version.definition.rules == definition.rules
        ruling = ruling_on(call, definition, real if is_same else imagined)
        trials.append(Trial(call, ruling))
        if call.is_open or call.status == Call.Status.DONE:
            past = PastCall(call.created_at, call.user_id, call.arguments, call.pool, is_same)
            real.add(past)
            imagined.add(
                past._replace(pool=ruling.pool, under_these_rules=True) if ruling else past
            )
    return trials[::-1]


def counted_beside(tool: Tool, definition: Definition, tried: list[Call]) -> list[PastCall]:
    """The calls that are in a limit's window but are not tried: older ones, and erased ones."""
    if not (tried and (window := longest_window(definition))):
        return []
    first = tried[0].created_at
    older = Call.objects.filter(created_at__lt=first)
    return limits.past_calls(definition, older, Q(tool=tool), first - window, first)


def ruling_on(call: Call, definition: Definition, totals: Totals) -> policy.Ruling | None:
    try:
        given = arguments.validated(definition, call.arguments)
    except arguments.BadArguments:
        return None
    return policy.rule_on(
        definition,
        given,
        used=lambda rule: totals.used(rule, call.user_id, call.created_at),
        saw_untrusted=lambda: call.basis == "untrusted" or gate.saw_untrusted(call, STORED),
        may_repeat=lambda: call.basis == "repeat",
    )
