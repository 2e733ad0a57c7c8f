"""What a step cost, at the price of the time, and adding that to the day's totals."""

from dataclasses import asdict, dataclass, replace
from datetime import date
from decimal import Decimal

from django.utils import timezone

from audit import log
from audit.lib import prepared
from audit.models import Spend
from chat.llm.protocol import Usage

BILLION = 10**9
CHARACTERS_A_TOKEN = 4
# More than any window holds. A larger count is an endpoint's mistake, and would overflow a sum.
MOST_TOKENS = 100_000_000


@dataclass(frozen=True)
class Prices:
    """For a million tokens."""

    input: Decimal
    cached: Decimal
    output: Decimal

    def cost_of(self, usage: Usage) -> int:
        cached = usage.cached or 0
        fresh, output = (usage.input or 0) - cached, usage.output or 0
        return round(1000 * (fresh * self.input + cached * self.cached + output * self.output))


FREE = Prices(Decimal(), Decimal(), Decimal())


@dataclass(frozen=True)
class Bill:
    """`cost` is in billionths of the currency, or None if the price is unknown."""

    model: str
    usage: Usage
    estimated: bool
    cost: int | None

    @property
    def tokens(self) -> int:
        return (self.usage.input or 0) + (self.usage.output or 0)


def bill_for(model: str, prices: Prices | None, said: Usage, sent: int, received: int) -> Bill:
    """`sent` and `received` are in characters, and stand in for counts that were not reported."""
    believed = {kind: n for kind, n in asdict(said).items() if n is not None and n <= MOST_TOKENS}
    guessed = {"input": sent, "output": received}
    # No request is free of tokens: zero is how some servers say that they did not count.
    missing = [kind for kind in guessed if not believed.get(kind) and guessed[kind]]
    usage = Usage(
        **{"output": 0} | believed | {k: -(-guessed[k] // CHARACTERS_A_TOKEN) for k in missing}
    )
    if usage.cached:
        usage = replace(usage, cached=min(usage.cached, usage.input or 0))
    return Bill(model, usage, bool(missing), prices.cost_of(usage) if prices else None)


def today() -> date:
    """In UTC, whoever is asking."""
    return timezone.now().date()


def charge(bill: Bill, user: str, agent: str, purpose: str) -> None:
    amounts = {kind: count or 0 for kind, count in asdict(bill.usage).items()}
    amounts |= {"steps": 1, "cost": bill.cost or 0}
    amounts |= {"estimated": int(bill.estimated), "unpriced": int(bill.cost is None)}
    key = {"day": today(), "purpose": purpose, "agent": agent, "model": bill.model[:200]}
    with log.exclusive():
        for row in [key | {"user": user}, key | {"user": ""}]:
            if not prepared.update(Spend, row, amounts, adds=True):
                Spend.objects.create(**row, **amounts)
