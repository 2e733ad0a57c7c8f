"""Text and JSON in a form that every database and every endpoint accepts."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from audit.lib import numbers

DECODER = json.JSONDecoder(parse_float=numbers.decimal)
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
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    if isinstance(value, dict):
        return {change(key): map_strings(item, change) for key, item in value.items()}
    return value


def encodable(value: Any) -> Any:
    if isinstance(value, numbers.Exact):
        return msgspec.Raw(value.text)
    if isinstance(value, str):  # A subclass, such as Django's safe text.
        return str.__str__(value)
    raise TypeError(f"{type(value).__name__} has no equal in JSON")


ENCODER = msgspec.json.Encoder(enc_hook=encodable, decimal_format="number")


def json_bytes(value: Any) -> bytes:
    try:
        return ENCODER.encode(value)
    except UnicodeEncodeError:
        return ENCODER.encode(map_strings(value, storable))


def to_json(value: Any, *, indent: int = 0) -> str:
    """JSON in which numbers keep their digits, and non-ASCII text is not escaped.

    Escapes cost tokens, and people cannot read them.
    """
    return msgspec.json.format(json_bytes(value), indent=indent).decode()


def from_json(text: str) -> Any:
    """Read JSON that `to_json` wrote. For what others wrote, see `tools_admin.json_input`."""
    return DECODER.decode(text)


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
