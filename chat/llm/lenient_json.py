"""Reading JSON in which any field may be missing, null or of the wrong type."""

import json
import math
from typing import Any

from audit.lib import numbers
from audit.lib.text import to_json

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
        return json.loads(text, parse_float=_with_digits)
    except (ValueError, RecursionError):
        return None


def _with_digits(text: str) -> float:
    """A number out of range is NaN, and does not spoil the rest of a reply."""
    try:
        return numbers.decimal(text)
    except ValueError:
        return math.nan


def dump(value: object) -> str:
    return to_json(value)


def storable(value: Any) -> Any:
    """The same JSON without NUL and lone surrogates, which PostgreSQL or UTF-8 refuse."""
    if isinstance(value, str) and value.isprintable():
        return value
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item) for item in value]
    if isinstance(value, str):
        # The round trip also joins the halves of a pair that came in different chunks.
        joined = value.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
        return joined.replace("\0", "\N{REPLACEMENT CHARACTER}")
    return value
