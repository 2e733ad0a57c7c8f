"""What the backends do alike with an answer: parse it, cap it, and quote it in an error."""

import re
from typing import Any

from audit.text import as_text
from tools_admin import json_input

EXCERPT_LENGTH = 1000
STACK_TRACE = re.compile(r"traceback|stack_?trace|\bat \S+ ?\(\S+:\d+|\.\w+:\d+:in ", re.IGNORECASE)


def parsed(text: str) -> Any:
    """The data, if the text is JSON, or else the text."""
    try:
        return json_input.parse(text)
    except ValueError:
        return text


def capped(answer: Any, max_bytes: int) -> tuple[Any, bool]:
    """The answer, or its beginning as text, and whether it was cut."""
    encoded = as_text(answer).encode(errors="replace")
    if len(encoded) <= max_bytes:
        return answer, False
    return encoded[:max_bytes].decode(errors="ignore"), True


def quoted(reason: str) -> str:
    """A sentence to end an error with. A stack trace is no use to the model, and is left out."""
    excerpt = reason[:EXCERPT_LENGTH]
    return "" if not excerpt or STACK_TRACE.search(excerpt) else f" It said: {excerpt}"
