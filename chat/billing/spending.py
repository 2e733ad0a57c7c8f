"""What a step cost, at the price of the time, and adding that to the day's totals."""

from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from django.utils import timezone

from audit.lib import site_time, sql
from chat.llm.protocol import Usage

BILLION = 10**9
CHARACTERS_A_TOKEN = 4
# More than any window holds. A larger count is an endpoint's mistake, and would overflow a sum.
MOST_TOKENS = 100_000_000
# What Anthropic and OpenAI charge for input that they write to a cache, as a multiple of its price.
USUAL_CACHE_WRITE = Decimal("1.25")
TOKEN_KINDS = ["input", "cached", "output", "reasoning"]
# A row of everyone's total that no other transaction holds, or else a new one, so that none waits.
FREE_SHARD = """COALESCE((
    SELECT shard FROM audit_spend WHERE "user" = '' AND "day" = %(day)s AND purpose = %(purpose)s
    AND agent = %(agent)s AND model = %(model)s LIMIT 1 FOR UPDATE SKIP LOCKED
), txid_current())"""


@dataclass(frozen=True)
class Prices:
    """For a million tokens."""

    input: Decimal
    cached: Decimal
    output: Decimal
    cache_write: Decimal | None = None

    def cost_of(self, usage: Usage) -> int:
        cached, output = usage.cached or 0, usage.output or 0
        written = usage.cache_written or 0
        fresh = (usage.input or 0) - cached - written
        usual = USUAL_CACHE_WRITE * self.input
        write_price = usual if self.cache_write is None else self.cache_write
        for_input = fresh * self.input + cached * self.cached + written * write_price
        return round(1000 * (for_input + output * self.output))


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
    believed = {kind: n for kind, n in vars(said).items() if n is not None and n <= MOST_TOKENS}
    guessed = {"input": sent, "output": received}
    # No request is free of tokens: zero is how some servers say that they did not count.
    missing = [kind for kind in guessed if not believed.get(kind) and guessed[kind]]
    usage = Usage(
        **{"output": 0} | believed | {k: -(-guessed[k] // CHARACTERS_A_TOKEN) for k in missing}
    )
    if usage.cached:
        usage = replace(usage, cached=min(usage.cached, usage.input or 0))
    if usage.cache_written:
        uncached = (usage.input or 0) - (usage.cached or 0)
        usage = replace(usage, cache_written=min(usage.cache_written, uncached))
    return Bill(model, usage, bool(missing), prices.cost_of(usage) if prices else None)


def today() -> date:
    return site_time.day_of(timezone.now())


def charge(bill: Bill, user: str, agent: str, purpose: str) -> None:
    """Add the bill to the user's row for the day, and to the row that is everyone's total."""
    amounts = {kind: getattr(bill.usage, kind) or 0 for kind in TOKEN_KINDS}
    amounts |= {"steps": 1, "cost": bill.cost or 0}
    amounts |= {"estimated": int(bill.estimated), "unpriced": int(bill.cost is None)}
    key = {"day": str(today()), "purpose": purpose, "agent": agent, "model": bill.model[:200]}
    matched = ", ".join(f'"{name}"' for name in ["user", "shard", *key])
    added = ", ".join(f'"{name}"' for name in amounts)
    sums = ", ".join(f'"{name}" = audit_spend."{name}" + excluded."{name}"' for name in amounts)
    blanks = ", ".join(f"%({name})s" for name in [*key, *amounts])
    shard = "0" if sql.is_sqlite() else FREE_SHARD
    # It inserts or adds in one statement, which the ORM cannot write.
    sql.run(
        f"INSERT INTO audit_spend ({matched}, {added}) "
        f"VALUES (%(user)s, 0, {blanks}), ('', {shard}, {blanks}) "
        f"ON CONFLICT ({matched}) DO UPDATE SET {sums}",
        user=user,
        **key,
        **amounts,
    )
