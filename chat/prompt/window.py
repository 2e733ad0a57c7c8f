"""Which part of a history fits a model's window. Nothing here reads or writes anything.

A cut stays where it is for as long as the history fits, and then moves a long way at once. In
between, each request begins with the whole of the last one, which providers cache.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

# Shares of the room. Talk alone may fill the first before whole exchanges go, down to the second.
MOST_TALK = 0.5
TALK_AFTER_A_CUT = 0.3
OLD_RESULTS_AFTER_A_CUT = 0.15


@dataclass(frozen=True)
class Weight:
    """A message's size in bytes: its long results, and its talk, which is all the rest."""

    id: int
    is_question: bool
    talk: int
    results: int


@dataclass(frozen=True)
class Cut:
    """Messages before `start` are left out, and so are long results before `results_from`.

    It was made for a model with this `window`, and left `size` bytes.
    """

    window: int = 0
    start: int = 0
    results_from: int = 0
    size: int = 0


def fitted(cut: Cut, newest_first: Sequence[Weight], room: int) -> Cut:
    """The question and the newest results are kept even if they alone are past `room`."""
    if size_under(cut, newest_first) > room:
        cut = moved(cut, newest_first, room)
    return replace(cut, size=size_under(cut, newest_first))


def size_under(cut: Cut, weights: Sequence[Weight]) -> int:
    kept = [one for one in weights if one.id >= cut.start]
    return sum(one.talk + one.results * (one.id >= cut.results_from) for one in kept)


def moved(cut: Cut, newest_first: Sequence[Weight], room: int) -> Cut:
    if not (found := exchanges(newest_first)):
        return cut
    current, *older = found
    left: float = room - talk_in(current) - current[0].results
    results_from, left = keep_results(current[1:], current[0].id, left)

    all_fits = talk_in(newest_first) <= room * MOST_TALK
    for_talk = left if all_fits else min(left, room * TALK_AFTER_A_CUT)
    kept: list[Weight] = []
    for exchange in older:
        if (for_talk := for_talk - talk_in(exchange)) < 0:
            break
        kept += exchange
    if results_from == current[-1].id:
        for_results = min(left - talk_in(kept), room * OLD_RESULTS_AFTER_A_CUT)
        results_from, _ = keep_results(kept, results_from, for_results)
    is_whole = len(current) + len(kept) == len(newest_first)
    start = cut.start if is_whole else (kept or current)[-1].id
    return replace(cut, start=start, results_from=max(results_from, cut.results_from))


def exchanges(newest_first: Sequence[Weight]) -> list[list[Weight]]:
    """Each ends with its question. Messages whose question was not read belong to none."""
    found: list[list[Weight]] = [[]]
    for one in newest_first:
        found[-1].append(one)
        if one.is_question:
            found.append([])
    return found[:-1]


def talk_in(weights: Sequence[Weight]) -> int:
    return sum(one.talk for one in weights)


def keep_results(newest_first: Sequence[Weight], since: int, left: float) -> tuple[int, float]:
    """Return the oldest message whose results still fit, and the room that is then left."""
    for one in newest_first:
        if one.results > max(left, 0):
            break
        since, left = one.id, left - one.results
    return since, left
