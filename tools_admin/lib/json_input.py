"""Reading JSON that a model or a service wrote."""

import json
from typing import Any

from audit.lib import numbers

MAX_DEPTH = 64
TOO_DEEP = f"nested deeper than {MAX_DEPTH} levels"


def check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [
            inner
            for item in level
            if isinstance(item, dict | list)
            for inner in (item.values() if isinstance(item, dict) else item)
        ]
        if not level:
            return
    raise ValueError(TOO_DEEP)


def parse(text: str | bytes, *, strict: bool = True) -> Any:
    """Parse standard JSON of a sane depth, keeping the digits of numbers, or raise ValueError.

    Unless `strict`, NaN and Infinity become strings, and a string may hold a raw line break.
    """
    constant = numbers.decimal if strict else str
    try:
        value = json.loads(
            text, parse_float=numbers.decimal, parse_constant=constant, strict=strict
        )
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    check_depth(value)
    return value
