"""Values as they must read in a messenger: all there, and never taken for the site's own words."""

import re
from typing import Any

from agentsite.messengers.service import Line, Span
from audit.lib.invisible_chars import is_unseen
from audit.lib.text import to_json


def visible(text: str) -> str:
    """A tab too, which Telegram would turn into a space."""
    unseen = {ord(one) for one in set(text) if one == "\t" or is_unseen(one)}
    return text.translate({code: f"⟨U+{code:04X}⟩" for code in unseen})


def literal(value: Any) -> Span:
    """Text is quoted if it has space at an end, which a messenger would trim."""
    is_bare = isinstance(value, str) and value and value == value.strip()
    text = visible(value if is_bare else to_json(value))
    return Span(text, "block" if "\n" in text else "code")


def row(label: str, value: Any) -> Line:
    """A label can be the name of an argument that the model made up."""
    is_words = re.fullmatch(r"\w[\w ]*", visible(label))
    name = Span(label, "bold") if is_words else Span(visible(to_json(label)), "code")
    return [name, Span(": "), literal(value)]
