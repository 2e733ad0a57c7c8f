"""Sending a source's credentials, and hiding them when a service echoes them."""

import re
from base64 import b64encode
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from audit.lib.text import as_text, to_json
from tools_admin.definitions.connection import (
    PUBLIC_HEADER,
    VARIABLE,
    Access,
    Basic,
    Bearer,
    Connection,
    Header,
    OAuth2,
)
from tools_admin.sources import oauth

SHORTEST_SECRET = 6
HIDDEN = "[hidden]"


def headers_for(access: Access) -> tuple[dict[str, str], list[str]]:
    """The headers to send, and the secrets to hide in what comes back.

    With OAuth2 this may wait for a token, and raises `Unavailable` if there is none to be had.
    """
    headers, secrets = dict(access.connection.headers), list(access.secrets)
    match auth := access.connection.auth:
        case Bearer():
            headers = with_header(headers, "Authorization", f"Bearer {auth.token}")
        case Header():
            headers = with_header(headers, auth.name, auth.value)
            secrets += auth.value.split()[-1:]
        case Basic():
            encoded = b64encode(f"{auth.username}:{auth.password}".encode()).decode()
            headers = with_header(headers, "Authorization", f"Basic {encoded}")
            # Some services take their key as the user name, with no password.
            secrets += [encoded, encoded.rstrip("="), auth.password or auth.username]
        case OAuth2():
            token = oauth.token_for(auth)
            headers = with_header(headers, "Authorization", f"Bearer {token}")
            secrets += [token, oauth.basic_form(auth)]
    return headers, secrets


def refused(access: Access, headers: dict[str, str]) -> bool:
    """Note that these headers got a 401. True if `headers_for` can now give different ones."""
    auth = access.connection.auth
    if isinstance(auth, OAuth2):
        oauth.forget(auth, headers["Authorization"].removeprefix("Bearer "))
    return isinstance(auth, OAuth2)


def shown_headers(connection: Connection) -> dict[str, str]:
    """What `headers_for` would give, from a connection that still has its ${NAME}s."""

    def shown(value: str) -> str:
        return value if VARIABLE.search(value) else HIDDEN

    headers = {
        name: value if PUBLIC_HEADER.fullmatch(name) else shown(value)
        for name, value in connection.headers.items()
    }
    match auth := connection.auth:
        case Bearer():
            return with_header(headers, "Authorization", f"Bearer {shown(auth.token)}")
        case Header():
            return with_header(headers, auth.name, shown(auth.value))
        case Basic():
            return with_header(headers, "Authorization", f"Basic {HIDDEN}")
        case OAuth2():
            return with_header(headers, "Authorization", f"Bearer {HIDDEN}")
    return headers


def with_header(headers: dict[str, str], name: str, value: str) -> dict[str, str]:
    others = {key: text for key, text in headers.items() if key.lower() != name.lower()}
    return others | {name: value}


def spellings_of(secrets: Iterable[str]) -> set[str]:
    long_enough = [secret for secret in secrets if len(secret) >= SHORTEST_SECRET]
    return {form for one in long_enough for form in (one, quote(one), quote(one, safe=""))}


def are_in_json(written: str, secrets: Iterable[str]) -> bool:
    """False only if `hide` would change nothing in the data that `to_json` wrote so."""
    return any(to_json(spelling)[1:-1] in written for spelling in spellings_of(secrets))


def hide(answer: Any, secrets: Iterable[str]) -> Any:
    spellings = spellings_of(secrets)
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
