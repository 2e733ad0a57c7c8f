"""Cutting a result down to the fields that the model needs. What has no fields is left out."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

from tools_admin.lib import text_data


class Note(str):
    """This application's own words in place of a result, which give none of it away."""

    __slots__ = ()


def kept(value: Any, paths: list[str]) -> Any:
    """`orders.id` keeps `id` in each of the `orders`. No paths keep everything."""
    if not paths or isinstance(value, Note):
        return value
    if isinstance(value, str):
        value = text_data.with_fields(value)
    if can_hold_fields(value):
        return picked(value, tuple(paths))
    return Note(
        f"(The tool answered, but its answer is left out: only {', '.join(paths)} may be passed "
        "on, and it could not be read as data with fields.)"
    )


def can_hold_fields(value: Any) -> bool:
    return value is None or isinstance(value, dict | list)


def picked(value: Any, paths: tuple[str, ...]) -> Any:
    if isinstance(value, dict):
        inner = paths_below(paths)
        return {
            key: item if key in paths else picked(item, inner[key])
            for key, item in value.items()
            if key in paths or (key in inner and can_hold_fields(item))
        }
    if isinstance(value, list):
        items = [
            picked(one, paths) for one in value if can_hold_fields(one) or isinstance(one, Note)
        ]
        if missing := len(value) - len(items):
            items.append(Note(f"(Items left out because they have no fields: {missing:,}.)"))
        return items
    return value


@lru_cache(maxsize=1024)
def paths_below(paths: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """Any dot may end a key, since a key can hold dots of its own, as @odata.count does."""
    below = defaultdict(list)
    for path in paths:
        for position, character in enumerate(path):
            if character == ".":
                below[path[:position]].append(path[position + 1 :])
    return {key: tuple(rest) for key, rest in below.items()}
