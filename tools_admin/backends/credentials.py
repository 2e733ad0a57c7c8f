"""Sending a source's credentials, and hiding them when a service echoes them."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from audit.text import as_text
from tools_admin.connection import Access

SHORTEST_SECRET = 6
HIDDEN = "[hidden]"


def headers_for(access: Access) -> tuple[dict[str, str], list[str]]:
    """The headers to send, and the secrets to hide in what comes back."""
    return dict(access.connection.headers), list(access.secrets)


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
