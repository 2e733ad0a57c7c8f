"""Playing the requests that have no result yet."""

import sys
from collections.abc import Callable
from itertools import groupby

from tests.benchmarks.compare.cases import Case, Catalog
from tests.benchmarks.compare.results import Results
from tests.benchmarks.compare.turns import Turn

Play = Callable[[Case], Turn]
GREETING = "Hello"


class ModelIsDown(Exception):
    pass


def run(ways: dict[str, Play], cases: list[Case], results: Results) -> None:
    """One catalog and one way at a time, so that a server's cache of the prompt keeps serving."""
    for catalog, group in groupby(cases, lambda case: case.catalog):
        its_cases = list(group)
        for column, play in ways.items():
            is_warm = False
            for case in (one for one in its_cases if not results.has(column, one)):
                if not (is_warm or case.is_bfcl):
                    play(Case(catalog, GREETING))
                turn = play(case)
                # An outage is no mistake of the model's, and must not be kept as one.
                if turn.error and (error := play(Case(Catalog("none"), GREETING)).error):
                    raise ModelIsDown(error)
                is_warm = not turn.error
                results.add(column, case, turn)
                [(_, _, score)] = results.scored(column, [case])
                outcome = f"{turn.seconds:5.1f} s  {'miss ' if score.miss else 'right'}"
                print(f"{outcome}  {column}, {catalog.name}, {case.kind}", file=sys.stderr)
