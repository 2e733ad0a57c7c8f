"""Text and JSON in a form that every database and every endpoint accepts."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

ENCODER = json.JSONEncoder(ensure_ascii=False)
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and UTF-8 has no way to write half of a surrogate pair."""
    return UNSTORABLE.sub("\ufffd", text)


def without_control_codes(text: str) -> str:
    """A model's text must not be able to drive a terminal, or to break an XML file."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", "\ufffd", text)


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    if isinstance(value, dict):
        return {change(key): map_strings(item, change) for key, item in value.items()}
    return value


def to_json(value: Any, *, indent: int | None = None) -> str:
    """Non-ASCII text is left as it is: escapes cost tokens, and people cannot read them."""
    text = json.dumps(value, ensure_ascii=False, indent=indent) if indent else ENCODER.encode(value)
    if text.isascii():
        return text
    return UNSTORABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value inside JSON data, with the nearest key above it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, name)
    else:
        yield name, value
