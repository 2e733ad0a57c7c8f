"""Reading the data in a tool's text. Text that holds none comes back as it was."""

from contextlib import suppress
from functools import partial
from typing import Any
from xml.parsers.expat import ExpatError

import xmltodict

from tools_admin.lib import json_input


def from_json(text: str, *, strict: bool = True) -> Any:
    """Parse a JSON object or list. A lone `4.10` or `null` stays text: it may be a version."""
    with suppress(ValueError):
        if isinstance(data := json_input.parse(text, strict=strict), dict | list):
            return data
    return text


def from_json_lines(text: str) -> Any:
    lines = [line for line in text.split("\n") if line.strip()]
    records = from_json(f"[{','.join(lines)}]", strict=False)
    is_whole = isinstance(records, list) and len(records) == len(lines)
    return records if is_whole and any(isinstance(one, dict | list) for one in records) else text


def from_xml(text: str) -> Any:
    """Parse what is inside the root element. With a DTD, which can blow it up, it stays text."""
    if "<!DOCTYPE" not in text:
        with suppress(ExpatError, ValueError):
            (inside,) = xmltodict.parse(text).values()
            json_input.check_depth(inside)
            if isinstance(inside, dict):
                return inside
    return text


def with_fields(text: str) -> Any:
    """Parse JSON, JSON Lines or XML. The last two are parsed only to pick fields from them."""
    for read in (partial(from_json, strict=False), from_json_lines, from_xml):
        if (data := read(text)) is not text:
            return data
    return text
