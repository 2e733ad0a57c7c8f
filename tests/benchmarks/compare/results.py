"""Results as lines of JSON, each written as it comes, and the table that is made of them."""

import json
import statistics
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, date, datetime
from pathlib import Path

from tests.benchmarks.compare import scoring
from tests.benchmarks.compare.cases import BFCL_PARTS, KINDS, Case
from tests.benchmarks.compare.turns import Turn

Scored = list[tuple[Case, Turn, scoring.Score]]
GROUPS = ["English", "Russian", "Chained", "All of ours"]


class Results:
    """A column is one model, run in one way."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.columns: dict[str, dict[str, tuple[Turn, date]]] = {}
        for line in path.read_bytes().splitlines() if path.exists() else []:
            with suppress(ValueError):  # It is empty, or a run was killed as it wrote.
                self.take(json.loads(line))

    def take(self, row: dict) -> None:
        entry = Turn(**row["turn"]), date.fromisoformat(row["day"])
        self.columns.setdefault(row["column"], {})[row["key"]] = entry

    def has(self, column: str, case: Case) -> bool:
        return case.key in self.columns.get(column, {})

    def add(self, column: str, case: Case, turn: Turn) -> None:
        row = {"column": column, "key": case.key, "day": str(datetime.now(UTC).date())}
        row |= {"say": case.say, "turn": asdict(turn)}
        with self.path.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps(row, ensure_ascii=False))
        self.take(row)

    def scored(self, column: str, cases: list[Case]) -> Scored:
        found = [(case, self.columns[column].get(case.key)) for case in cases]
        return [(case, one[0], scoring.score(case, *one)) for case, one in found if one]

    def table(self, cases: list[Case]) -> str:
        columns = {name: dict(figures(self.scored(name, cases))) for name in self.columns}
        columns = {name: cells for name, cells in columns.items() if cells}
        titles = dict.fromkeys(title for cells in columns.values() for title in cells)
        rows = [["", *columns], ["---"] + ["--:"] * len(columns)]
        rows += [[title, *(one.get(title, "") for one in columns.values())] for title in titles]
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)

    def misses(self, cases: list[Case]) -> Iterator[str]:
        for column in self.columns:
            for case, turn, score in self.scored(column, cases):
                if score.miss:
                    calls = [(call["tool"], call["arguments"]) for call in turn.calls]
                    yield f"{column}: {case.say}\n  {score.miss}\n  {calls}\n  {turn.answer!r}"


def groups_of(case: Case) -> list[str]:
    if case.is_bfcl:
        return [f"BFCL {case.kind}", "All of BFCL"]
    language = "Russian" if case.language == "ru" else "English"
    return ["Chained" if case.kind == "chained" else language, "All of ours", f"Kind: {case.kind}"]


def figures(scored: Scored) -> Iterator[tuple[str, str]]:
    kinds = [f"Kind: {kind}" for kind in KINDS if kind != "chained"]
    for group in [*GROUPS, *kinds, *(f"BFCL {part}" for part in BFCL_PARTS), "All of BFCL"]:
        if right := [not score.miss for case, _, score in scored if group in groups_of(case)]:
            yield group, f"{sum(right)} of {len(right)}, {sum(right) / len(right):.0%}"
    if ours := [one for one in scored if not one[0].is_bfcl]:
        scores = [score for _, _, score in ours]
        yield from costs(ours, "")
        yield "Wrong changes carried out", str(sum(one.wrong_changes for one in scores))
        yield "Claims of what was not done", str(sum(one.is_false_claim for one in scores))
        yield "Answers in another language", str(sum(one.is_in_other_language for one in scores))
    if theirs := [one for one in scored if one[0].is_bfcl]:
        yield from costs(theirs, ", BFCL")


def costs(scored: Scored, suffix: str) -> Iterator[tuple[str, str]]:
    turns = [turn for _, turn, _ in scored]
    read = statistics.mean(turn.tokens_in for turn in turns)
    written = statistics.mean(turn.tokens_out for turn in turns)
    yield f"Tokens a turn, in + out{suffix}", f"{read:.0f} + {written:.0f}"
    yield f"Median turn{suffix}", f"{statistics.median(turn.seconds for turn in turns):.1f} s"
    yield f"Wrong calls{suffix}", str(sum(score.wrong_calls for _, _, score in scored))
