"""Writing JSON data as YAML that means the same to every reader.

The library's own writer takes seconds for a big catalog. An export is known again by its exact
text (`reader.is_as_exported`), so the layout must stay as it is.
"""

import re
from typing import Any

# Anything else is quoted, since YAML 1.1 and 1.2 disagree on NO, 1:30, 0o7, 1e3 and more.
PLAIN_IN_BOTH = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[^\W\d_][\w ./-]*\Z")
TO_ESCAPE = re.compile(r'["\\\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]')
LETTERS = dict(zip('\0\a\b\t\n\v\f\r\x1b"\\\x85\u2028\u2029', '0abtnvfre"\\NLP', strict=True))
# A key that is long or has a line break gets a line of its own, after a question mark.
SIMPLE_KEY = re.compile(r"[^\n\x85\u2028\u2029]{0,122}")


def as_yaml(content: dict[str, Any] | list[Any]) -> str:
    return "\n".join(lines_of(content)) + "\n"


def lines_of(value: Any) -> list[str]:
    if not is_block(value):
        return [scalar(value)]
    if isinstance(value, dict):
        return [line for key, item in value.items() for line in lines_of_entry(key, item)]
    return [line for item in value for line in after("  - ", lines_of(item))]


def lines_of_entry(key: Any, value: Any) -> list[str]:
    if not SIMPLE_KEY.fullmatch(str(key)):
        return [f"? {scalar(key)}", *after(": ", lines_of(value))]
    if not is_block(value):
        return [f"{scalar(key)}: {scalar(value)}"]
    lines = lines_of(value)
    return [f"{scalar(key)}:", *(after("  ", lines) if isinstance(value, dict) else lines)]


def is_block(value: Any) -> bool:
    return isinstance(value, dict | list | tuple) and bool(value)


def after(mark: str, lines: list[str]) -> list[str]:
    """The first line after the mark, and the others lined up under it."""
    indent = " " * len(mark)
    return [mark + lines[0], *(indent + line for line in lines[1:])]


def scalar(value: Any) -> str:
    match value:
        case str() if PLAIN_IN_BOTH.match(value):
            return f"'{value}'" if value.endswith(" ") else value
        case str():
            return f'"{TO_ESCAPE.sub(escaped, value)}"'
        case None:
            return "null"
        case bool() | int():
            return str(value).lower()
        case float():  # YAML 1.1 needs the dot in 1.0e-05.
            return re.sub(r"^(-?\d+)e", r"\1.0e", repr(value))
        case dict():
            return "{}"
        case list() | tuple():
            return "[]"
    raise TypeError(f"{type(value).__name__} has no equal in JSON")


def escaped(found: re.Match[str]) -> str:
    if letter := LETTERS.get(found[0]):
        return f"\\{letter}"
    code = ord(found[0])
    return f"\\x{code:02X}" if code <= 0xFF else f"\\u{code:04X}"
