"""Sending a source's credentials, and hiding them when a service echoes them."""

import re
from base64 import b64encode
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from audit.lib.text import as_text, to_json
from tools_admin.definitions.auth import (
    PERSONAL,
    Auth,
    Basic,
    Bearer,
    Header,
    OAuth2,
    OAuth2User,
    SignedUser,
    UserToken,
)
from tools_admin.definitions.connection import PUBLIC_HEADER, VARIABLE, Access, Connection
from tools_admin.sources import identity, oauth
from tools_admin.sources.personal import sending
from tools_admin.sources.signed import tokens

SHORTEST_SECRET = 6
HIDDEN = "[hidden]"


def headers_for(access: Access) -> tuple[dict[str, str], list[str]]:
    """The headers to send, and the secrets to hide in what comes back.

    With OAuth2 this may wait for a token, and raises `Unavailable` if there is none to be had.
    """
    credential, secrets = "", list(access.secrets)
    named = identity.user_headers(access)
    match auth := access.connection.auth:
        case Bearer(token=credential) | Header(value=credential):
            secrets += credential.split()[-1:]
        case Basic():
            credential = b64encode(f"{auth.username}:{auth.password}".encode()).decode()
            secrets += [credential, credential.rstrip("=")]
        case SignedUser():
            credential = tokens.token_for(auth, identity.caller_of(access))
            secrets.append(credential)
        case OAuth2():
            credential = oauth.token_for(auth)
            secrets += [credential, oauth.basic_form(auth.client_id, auth.client_secret)]
        case OAuth2User() | UserToken():
            credential = sending.token_for(access)
            secrets.append(credential)
    return with_auth(access.connection.headers, auth, credential) | named, secrets


def refused(access: Access, headers: dict[str, str], *, is_change: bool) -> bool:
    """Note that these headers got a 401. True if the request is to be sent again with new ones.

    A change is sent again only with a person's own credential, as it would be once they had
    reconnected. That uses the database and the network, so call it outside any event loop.
    It may raise `Unavailable`, so call it only if nothing was changed.
    """
    auth = access.connection.auth
    if isinstance(auth, PERSONAL):
        name = auth.header_name if isinstance(auth, UserToken) else "Authorization"
        sending.refused(access, headers[name].split()[-1])
        return True
    if isinstance(auth, OAuth2):
        oauth.forget(auth, headers["Authorization"].removeprefix("Bearer "))
    return isinstance(auth, OAuth2) and not is_change


def person_for(access: Access) -> list[Any]:
    """Who the user is to the service. A renewed token keeps it, and connecting again does not."""
    if not access.connection.acts_as_user:
        return []
    user = identity.caller_of(access).user
    facts = [user.fact(origin) for origin in identity.origins(access.connection)]
    if isinstance(access.connection.auth, PERSONAL):
        facts.append(sending.held(access)[0].connected_at.isoformat())
    return facts


def shown_headers(connection: Connection) -> dict[str, str]:
    """What `headers_for` would give, from a connection that still has its ${NAME}s."""

    def shown(value: str) -> str:
        return value if VARIABLE.search(value) else HIDDEN

    headers = {
        name: value if PUBLIC_HEADER.fullmatch(name) else shown(value)
        for name, value in connection.headers.items()
    }
    headers |= {name: f"[{origin}]" for name, origin in connection.user_headers.items()}
    match auth := connection.auth:
        case Bearer(token=written) | Header(value=written):
            return with_auth(headers, auth, shown(written))
    return with_auth(headers, auth, HIDDEN)


def with_auth(headers: dict[str, str], auth: Auth | None, credential: str) -> dict[str, str]:
    if not auth:
        return dict(headers)
    name, value = "Authorization", f"{'Basic' if auth.type == 'basic' else 'Bearer'} {credential}"
    if isinstance(auth, Header):
        name, value = auth.name, credential
    if isinstance(auth, UserToken):
        name, value = auth.header_name, auth.header_value(credential)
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
