"""Combining two edits of the same JSON data, and saying how two versions differ."""

from collections.abc import Callable, Iterator
from typing import Any

from audit.text import to_json

ABSENT: Any = object()


def merged(
    base: Any, theirs: Any, ours: Any, ours_wins: Callable[[str], bool] = lambda key: False
) -> Any:
    """Take each side's changes. Where both changed a value, theirs wins unless `ours_wins(key)`."""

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
        if key == "required" and ABSENT not in (theirs, ours):
            # A set: what either side added or removed holds.
            before = [] if base is ABSENT else base
            both = dict.fromkeys([*theirs, *ours])
            return [
                name for name in both if name not in before or (name in theirs and name in ours)
            ]
        return ours if ours_wins(key) else theirs

    return merge(base, theirs, ours, "")


def differences(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any, Any]]:
    """Each changed value, with its place. None stands for a value that is not there."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from differences(old.get(key), new.get(key), (*path, key))
    elif to_json(old) != to_json(new):
        yield ".".join(path).replace("parameters.properties.", "parameters."), old, new
