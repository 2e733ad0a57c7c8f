"""Combining two edits of the same JSON data, and saying how two versions differ."""

from collections.abc import Callable, Iterator
from typing import Any

from audit.lib.text import to_json

ABSENT: Any = object()
# Lists in which each item stands alone, so that what either side added or removed can hold.
SETS = {"required", "enum", "examples", "tools", "prefetch", "starters", "keep", "sensitive"}
SETS |= {"query", "body", "headers"}
# A tool has these only when they hold something. Both sides' first entries must be kept.
LEFT_OUT_WHEN_EMPTY = {"fixed", "lookup"}


def merged(
    base: dict[str, Any],
    theirs: dict[str, Any],
    ours: dict[str, Any],
    ours_wins: Callable[[str, Any], bool] = lambda key, ours: False,
) -> Any:
    """Take each side's changes. Where both changed a value, theirs wins unless `ours_wins`."""

    def merge(base: Any, theirs: Any, ours: Any, key: str) -> Any:
        if base == theirs:
            return ours
        if base == ours:
            return theirs
        if all(isinstance(side, dict) for side in (base, theirs, ours)):
            parts = {
                k: merge(base.get(k, ABSENT), theirs.get(k, ABSENT), ours.get(k, ABSENT), k)
                for k in {**theirs, **ours}
            }
            return {k: part for k, part in parts.items() if part is not ABSENT}
        if key in SETS and isinstance(theirs, list) and isinstance(ours, list):
            before = base if isinstance(base, list) else []
            both = theirs + [item for item in ours if item not in theirs]
            return [one for one in both if one not in before or (one in theirs and one in ours)]
        return ours if ours_wins(key, ours) else theirs

    sides = [base, theirs, ours]
    unset: dict[str, Any] = {key: {} for side in sides for key in LEFT_OUT_WHEN_EMPTY & side.keys()}
    return merge(unset | base, unset | theirs, unset | ours, "")


def differences(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any, Any]]:
    """Each changed value, with its place. None stands for a value that is not there."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from differences(old.get(key), new.get(key), (*path, key))
    elif to_json(old) != to_json(new):
        yield ".".join(path).replace("parameters.properties.", "parameters."), old, new
