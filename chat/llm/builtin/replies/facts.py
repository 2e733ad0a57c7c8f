"""Write a tool's result as plain lines, with no model."""

import json
import re
from contextlib import suppress
from datetime import date
from typing import Any

from chat.llm.builtin.words import clip, label

MOST_ROWS = 12
LONGEST_VALUE = 1500
LONGEST_ROW = 300
SENTENCE = 6  # A value of this many words, with a full stop, speaks for itself.


def parse(result: str) -> tuple[Any, bool]:
    """The result, and whether it is only the first page."""
    try:
        value = json.loads(result)
    except (ValueError, RecursionError):
        return result, False
    if isinstance(value, dict) and {"result", "page", "pages"} <= value.keys():
        return value["result"], True
    if isinstance(value, dict) and value.keys() == {"staff_comments", "result"}:
        return value["result"], False  # The call's card shows the comments.
    return value, False


def fields(record: dict[str, Any]) -> list[tuple[str, str]]:
    """Labels and values, without the empty ones."""
    shown = [(label(name), inline(value)) for name, value in record.items()]
    return [(name, clip(text, LONGEST_VALUE)) for name, text in shown if text]


def is_record(value: Any) -> bool:
    """Whether it is one thing with short fields, and not a list or a passage of text."""
    if not isinstance(value, dict) or wrapped_list(value) is not None:
        return False
    shown = fields(value)
    return 0 < len(shown) <= 2 * MOST_ROWS and not any(
        len(text) > 160 or is_passage(text) for _, text in shown
    )


def is_empty(value: Any) -> bool:
    if isinstance(value, dict) and not any(value.values()):
        return all(item is None or item == [] for item in value.values())
    return value is None or value in ([], "")


def markdown(value: Any) -> str:
    if isinstance(value, list):
        return bullets([row(item) for item in value], MOST_ROWS)
    if not isinstance(value, dict):
        return clip(inline(value), LONGEST_VALUE)
    rows = wrapped_list(value)
    shown = fields({name: item for name, item in value.items() if item is not rows})
    passages = [text for _, text in shown if is_passage(text)][:3]
    lines = [f"{name.capitalize()}: {text}" for name, text in shown if text not in passages]
    parts = [*passages, bullets([clip(line, LONGEST_ROW) for line in lines], 2 * MOST_ROWS)]
    return "\n\n".join(filter(None, [markdown(rows or []), *parts]))


def wrapped_list(record: dict[str, Any]) -> list[Any] | None:
    """The list in a wrapper such as {"orders": [...], "count": 3}."""
    lists = [value for value in record.values() if isinstance(value, list) and value]
    return lists[0] if len(lists) == 1 and len(record) <= 3 else None


def is_passage(text: str) -> bool:
    return len(text.split()) >= SENTENCE and text.endswith((".", "!", "?"))


def bullets(lines: list[str], limit: int) -> str:
    more = [f"and {len(lines) - limit} more"] if len(lines) > limit else []
    return "\n".join(f"- {line}" for line in lines[:limit] + more)


def row(item: Any) -> str:
    if not isinstance(item, dict) or not (shown := fields(item)):
        return clip(inline(item), LONGEST_ROW)
    first = shown[0][1]
    rest = " · ".join(f"{name}: {text}" for name, text in shown[1:])
    return f"**{clip(first, 80)}**" + (f" · {clip(rest, LONGEST_ROW)}" if rest else "")


def inline(value: Any, depth: int = 0) -> str:
    if value is None or depth > 4:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return "; ".join(filter(None, (inline(item, depth + 1) for item in value)))
    if isinstance(value, dict):
        inner = ((label(name), inline(item, depth + 1)) for name, item in value.items())
        return ", ".join(f"{name} {text}" for name, text in inner if text)
    return readable(str(value))


def readable(text: str) -> str:
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        with suppress(ValueError):
            day = date.fromisoformat(text)
            return f"{day:%B} {day.day}, {day.year}"
    return text
