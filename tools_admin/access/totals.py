"""How much of each rule's limit a tool's past calls have used.

Live calls, "Try on past calls" and scenarios all count with this.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fractions import Fraction
from numbers import Number
from typing import Any, NamedTuple

from audit.lib.text import to_json
from tools_admin.definitions import schemas
from tools_admin.definitions.tool_and_agent import Definition, Limit, Rule, digest
from tools_admin.lib import patterns

# A pool's name starts with this many characters that depend only on the argument that is summed.
FAMILY_LENGTH = 16


class PastCall(NamedTuple):
    """A call that happened or still may. `pool` names the total that it joined when ruled on."""

    at: datetime
    user: int
    arguments: dict[str, Any]
    pool: str
    under_these_rules: bool


def pool_of(rule: Rule) -> str:
    assert rule.up_to
    family = digest(rule.up_to.sum)[:FAMILY_LENGTH]
    return family + digest([rule.when, rule.then, rule.up_to.per])[FAMILY_LENGTH:]


def is_amount(value: Any) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool)


def amount_in(arguments: dict[str, Any], limit: Limit) -> Fraction:
    """A negative amount makes no room."""
    value = arguments.get(limit.sum)
    return max(Fraction(str(value)), Fraction()) if is_amount(value) else Fraction()


def has_room(limit: Limit, used: Fraction, arguments: dict[str, Any]) -> bool:
    return used + amount_in(arguments, limit) <= Fraction(str(limit.total))


def longest_window(definition: Definition) -> timedelta:
    limits = [rule.up_to for rule in definition.rules if rule.up_to]
    return timedelta(hours=max((limit.hours for limit in limits), default=0))


def has_shared_limit(definition: Definition) -> bool:
    return any(rule.up_to and rule.up_to.per == "all" for rule in definition.rules)


@dataclass
class Window:
    amounts: deque[tuple[datetime, Fraction]] = field(default_factory=deque)
    total: Fraction = Fraction()

    def add(self, at: datetime, amount: Fraction) -> None:
        self.amounts.append((at, amount))
        self.total += amount

    def since(self, start: datetime) -> Fraction:
        while self.amounts and self.amounts[0][0] < start:
            self.total -= self.amounts.popleft()[1]
        return self.total


class Totals:
    """The running totals of one tool's limits. Add calls, and ask, in the order of time."""

    def __init__(self, definition: Definition) -> None:
        self.rules = definition.rules
        self.pools = {n: pool_of(rule) for n, rule in enumerate(self.rules) if rule.up_to}
        properties = definition.offered_parameters["properties"].items()
        self.defaults = {name: part["default"] for name, part in properties if "default" in part}
        self.windows: dict[tuple[int, int | None], Window] = defaultdict(Window)
        self.verdicts: dict[tuple[int, str, str], bool | None] = {}

    def used(self, rule: Rule, user: int, at: datetime) -> Fraction:
        return self.used_by_number(self.rules.index(rule), user, at)

    def used_by_number(self, number: int, user: int, at: datetime) -> Fraction:
        return self.window(number, user).since(at - timedelta(hours=self.limit(number).hours))

    def add(self, call: PastCall) -> None:
        arguments = self.defaults | call.arguments
        if call.under_these_rules:
            counted = {number for number, pool in self.pools.items() if pool == call.pool}
        else:
            counted = {*self.would_have_matched(call, arguments), *self.heirs_of(call.pool)}
        for number in counted:
            self.window(number, call.user).add(call.at, amount_in(arguments, self.limit(number)))

    def would_have_matched(self, call: PastCall, arguments: dict[str, Any]) -> Iterator[int]:
        """The rules whose limits a call from before these rules counts against.

        That is the first with room for it. With room in none, it counts against each that it
        met: having paid more than a limit allows must not leave that limit untouched. Where a
        tested value was erased or never given, the call counts and goes on to the next rule.
        """
        full = []
        for number, rule in enumerate(self.rules):
            known = rule.when.keys() & arguments.keys()
            verdicts = [self.meets(number, name, arguments[name]) for name in known]
            if False in verdicts:
                continue
            if len(known) < len(rule.when) or None in verdicts:
                yield from [number] if rule.up_to else []
            elif not rule.up_to:
                break
            elif has_room(rule.up_to, self.used_by_number(number, call.user, call.at), arguments):
                yield number
                return
            else:
                full.append(number)
        yield from full

    def heirs_of(self, pool: str) -> list[int]:
        """What a rule that was since edited had counted passes to each limit on that argument.

        Otherwise tightening a rule would hand everyone a new allowance.
        """
        if pool in self.pools.values():
            return []
        return [n for n, own in self.pools.items() if pool.startswith(own[:FAMILY_LENGTH])]

    def meets(self, number: int, name: str, value: Any) -> bool | None:
        """None if that cannot be decided in time."""
        if (key := (number, name, to_json(value))) not in self.verdicts:
            try:
                self.verdicts[key] = schemas.fits(self.rules[number].when[name], value)
            except patterns.Undecided:
                self.verdicts[key] = None
        return self.verdicts[key]

    def limit(self, number: int) -> Limit:
        limit = self.rules[number].up_to
        assert limit
        return limit

    def window(self, number: int, user: int) -> Window:
        return self.windows[number, user if self.limit(number).per == "user" else None]
