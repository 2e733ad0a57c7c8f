"""Writing a value into a path, a query, a form or a header, in OpenAPI's styles."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

from audit.lib.text import as_text, to_json
from tools_admin.definitions.http_target import Style

Escape = Callable[[str], str]
SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


class Field(NamedTuple):
    name: str
    text: str
    is_json: bool = False


def percent_encoded(text: str) -> str:
    return quote(text, safe="")


def items_of(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def words(value: Any, explode: bool, escape: Escape) -> list[str]:
    if not isinstance(value, dict):
        return [escape(as_text(item)) for item in items_of(value)]
    pairs = [(escape(k), escape(as_text(item))) for k, item in value.items() if item is not None]
    return ["=".join(pair) if explode else ",".join(pair) for pair in pairs]


def fields(name: str, value: Any, style: Style | None, escape: Escape) -> list[Field]:
    """For a query or a form. Values are escaped here, so that a comma in one is no separator."""
    if style is None or value is None:
        return [
            Field(name, escape(as_text(item)), isinstance(item, dict | list))
            for item in items_of(value)
        ]
    if style.style == "json":
        return [Field(name, escape(to_json(value)), is_json=True)]
    if style.style == "deepObject":
        return [Field(key, escape(as_text(item))) for key, item in bracketed(name, value)]
    if style.explode:
        members = value if isinstance(value, dict) else {name: value}
        return [pair for key, item in members.items() for pair in fields(key, item, None, escape)]
    separator = escape(SEPARATORS[style.style]) if style.style in SEPARATORS else ","
    parts = words(value, False, escape)
    return [Field(name, separator.join(parts))] if parts else []


def bracketed(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from bracketed(f"{name}[{key}]", item)
    elif value is not None:
        yield name, value


def inline(name: str, value: Any, style: Style | None, escape: Escape) -> str:
    """For a path or a header."""
    if style is None:
        return escape(as_text(value))
    if style.style == "json":
        return escape(to_json(value))
    parts = words(value, style.explode, escape)
    if style.style == "label":
        return "." + ("." if style.explode else ",").join(parts)
    if style.style == "matrix":
        lead = ";" if style.explode and isinstance(value, dict) else f";{escape(name)}="
        return lead + (lead if style.explode else ",").join(parts)
    return ",".join(parts)
