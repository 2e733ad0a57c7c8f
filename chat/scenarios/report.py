"""A run's attempts summed up: which scenarios pass, which are flaky, and which broke."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from django.db.models import QuerySet

from chat.models import OPEN_ATTEMPT, Attempt, Run, Scenario

# For a scenario that was flaky already, a fall by this much counts as broken.
CLEAR_CHANGE = 0.25
MOST_TOOLS_IN_FULL = 25
VERDICTS = ["broke", "unknown", "fixed", "failing", "flaky", "open", "passing"]


@dataclass
class Tally:
    """The attempts of one scenario on one side."""

    attempts: list[Attempt] = field(default_factory=list)

    def having(self, *statuses: str) -> list[Attempt]:
        return [one for one in self.attempts if one.status in statuses]

    @property
    def passed(self) -> int:
        return len(self.having("passed"))

    @property
    def judged(self) -> list[Attempt]:
        return self.having("passed", "failed")

    @property
    def share(self) -> float:
        return self.passed / len(self.judged) if self.judged else 0

    @property
    def verdict(self) -> str:
        if self.having(*OPEN_ATTEMPT):
            return "open"
        if not self.judged:
            return "unknown"
        return "passing" if self.share == 1 else "flaky" if self.share else "failing"

    @property
    def passed_every_time(self) -> bool:
        return self.passed == len(self.attempts) > 0

    @property
    def fault(self) -> Attempt | None:
        return next(iter(self.having("failed") or self.having("error")), None)

    @property
    def tokens(self) -> float:
        return sum(one.tokens for one in self.judged) / max(len(self.judged), 1)


@dataclass
class Row:
    scenario: Scenario
    sides: list[Tally]

    @property
    def verdict(self) -> str:
        before, after = self.sides[0], self.sides[-1]
        if "open" in (before.verdict, after.verdict):
            return "open"
        if before.verdict == "unknown" or after.verdict == "unknown":
            return "passing" if after.verdict == "passing" else "unknown"
        if is_clearly_better(before, after):
            return "broke"
        return "fixed" if is_clearly_better(after, before) else after.verdict

    @property
    def examples(self) -> list[Attempt | None]:
        """For each side, the attempt that best shows how it differs."""
        better = {"broke": 0, "fixed": 1}.get(self.verdict)
        return [
            (side != better and tally.fault) or next(iter(tally.having("passed")), None)
            for side, tally in enumerate(self.sides)
        ]

    @property
    def problem(self) -> str:
        fault = self.sides[-1].fault or self.sides[0].fault
        return fault.why_not if fault else ""


def is_clearly_better(one: Tally, other: Tally) -> bool:
    is_outright = one.share == 1 or other.share == 0
    return one.share > other.share and (is_outright or one.share - other.share >= CLEAR_CHANGE)


class Report:
    def __init__(self, attempts: Iterable[Attempt], side_count: int) -> None:
        self.attempts, self.side_count = list(attempts), side_count
        rows: dict[int, Row] = {}
        for attempt in self.attempts:
            if (key := attempt.scenario_id) not in rows:
                rows[key] = Row(attempt.scenario, [Tally() for _ in range(side_count)])
            rows[key].sides[attempt.side].attempts.append(attempt)
        self.rows = sorted(rows.values(), key=lambda row: VERDICTS.index(row.verdict))
        self.counts = Counter(row.verdict for row in self.rows)

    def names(self, verdict: str) -> list[str]:
        return [row.scenario.name for row in self.rows if row.verdict == verdict]

    def summary(self, side: int) -> dict[str, float]:
        tallies = [row.sides[side] for row in self.rows]
        attempts = [one for tally in tallies for one in tally.attempts]
        always = sum(tally.passed_every_time for tally in tallies)
        return {
            "scenarios": len(tallies),
            "always": always,
            "pass_k": 100 * always / max(len(tallies), 1),
            "pass_1": 100 * sum(tally.passed for tally in tallies) / max(len(attempts), 1),
            **{
                name: sum(getattr(one, name) for one in attempts)
                for name in ["tokens", "cost", "steps", "unpriced", "is_estimate"]
            },
        }

    @property
    def token_change(self) -> dict[str, float] | None:
        """How token use changed, in scenarios that pass on both sides: a failure ends early."""
        rows = [row for row in self.rows if all(tally.share == 1 for tally in row.sides)]
        before, after = (sum(row.sides[side].tokens for row in rows) for side in (0, -1))
        if not before:
            return None
        return {"each": (after - before) / len(rows), "percent": 100 * (after - before) / before}

    def confusion(self, side: int) -> tuple[list[str], list[tuple[str, list[tuple[int, bool]]]]]:
        """The tools chosen, and for each tool expected, how often each was chosen in its place."""
        pairs = Counter((a, b) for one in self.attempts if one.side == side for a, b in one.choices)
        names = sorted({name for pair in pairs for name in pair})
        if len(names) > MOST_TOOLS_IN_FULL:
            mistakes = (pair for pair, _ in pairs.most_common() if pair[0] != pair[1])
            worst = dict.fromkeys(name for pair in mistakes for name in pair)
            names = sorted(list(worst)[:MOST_TOOLS_IN_FULL])
        return names, [(row, [(pairs[row, name], row == name) for name in names]) for row in names]


def light(attempts: QuerySet[Attempt]) -> QuerySet[Attempt]:
    return attempts.select_related("scenario__agent").defer("frame", "trace", "scenario__content")


def of(run: Run) -> Report:
    return Report(light(run.attempts.all()), len(run.sides))
