"""Telling which parts of a source are secret, and hiding them when a service echoes them."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from audit.text import as_text

SECRET_HEADER = re.compile("auth|key|token|secret|password|cookie|session", re.IGNORECASE)
SHORTEST_SECRET = 6
HIDDEN = "[hidden]"


def in_headers(headers: dict[str, str]) -> list[str]:
    """The token in "Bearer TOKEN", or the values in "a=1; b=2"."""
    return [
        word
        for name, value in headers.items()
        if SECRET_HEADER.search(name)
        for word in value.split()[-1:] + re.findall(r"=([^;,\s]+)", value)
    ]


def hide(answer: Any, secrets: Iterable[str]) -> Any:
    long_enough = [secret for secret in secrets if len(secret) >= SHORTEST_SECRET]
    spellings = {form for one in long_enough for form in (one, quote(one), quote(one, safe=""))}
    if not spellings:
        return answer
    anywhere = re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))))

    def hidden(value: Any) -> Any:
        if isinstance(value, dict):
            return {hidden(key): hidden(item) for key, item in value.items()}
        if isinstance(value, list):
            return [hidden(item) for item in value]
        if isinstance(value, str):
            return anywhere.sub(HIDDEN, value)
        return HIDDEN if as_text(value) in spellings else value

    return hidden(answer)
