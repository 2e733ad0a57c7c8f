"""Reading JSON in which any field may be missing, null or of the wrong type."""

import json
import math
from typing import Any

from audit.lib import numbers
from audit.lib import text as texts

Json = dict[str, Any]


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: object) -> int | None:
    return value if type(value) is int and value >= 0 else None


def as_arguments(value: object) -> str:
    """Arguments as written. Some servers send the object in place of its JSON."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    try:
        json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(value)  # With its NaN, so that it is refused like any other broken JSON.
    return dump(value)


def parse(text: str | bytes) -> Any:
    """The value, or None if this is not JSON."""
    try:
        if isinstance(text, str):
            return DECODER.decode(text)
        return json.loads(text, parse_float=with_digits)
    except (ValueError, RecursionError):
        return None


def with_digits(text: str) -> float:
    """Parse a decimal exactly. One out of range is NaN, so it does not spoil the whole reply."""
    try:
        return numbers.decimal(text)
    except ValueError:
        return math.nan


DECODER = json.JSONDecoder(parse_float=with_digits)


def dump(value: object) -> str:
    return texts.to_json(value)


def storable(value: Any) -> Any:
    """The same JSON with every string fit for a database."""
    return texts.map_strings(value, storable_string)


def storable_string(text: str) -> str:
    """Join surrogate pairs whose halves came in different chunks, then replace what is left."""
    if text.isprintable():
        return text
    return texts.storable(text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass"))
