"""As whom a source's calls run: what it is told of a user, and which users it cannot be told of."""

import re
from contextlib import suppress
from typing import Any

from django.utils.translation import gettext_noop

from audit.lib.text import as_text
from tools_admin.definitions.auth import OAuth2, SignedUser
from tools_admin.definitions.connection import Access, Caller, Connection
from tools_admin.exceptions import Unavailable
from tools_admin.models import Source, User

# Nothing is trimmed or encoded, since a service could read the result as somebody else's name.
HEADER_VALUE = re.compile(r"(?! )[ -~]{1,1000}(?<! )")


def origins(connection: Connection) -> list[str]:
    """What a user must have, written as in a tool's `bound`."""
    listed = connection.auth.attributes if isinstance(connection.auth, SignedUser) else []
    return list(dict.fromkeys([*connection.user_headers.values(), *(f"user.{n}" for n in listed)]))


def can_send(connection: Connection, user: User, origin: str) -> bool:
    value = user.fact(origin)
    if origin not in connection.user_headers.values():
        return value is not None
    return isinstance(value, str | int | float) and bool(HEADER_VALUE.fullmatch(as_text(value)))


def can_act_as(connection: Connection, user: User) -> bool:
    """Nobody knows who a visitor is, so no source is told that it is anyone."""
    if user.is_visitor and connection.acts_as_user:
        return False
    return all(can_send(connection, user, origin) for origin in origins(connection))


def caller_of(access: Access) -> Caller:
    """The last check before a request, which must never go out under the shared account alone."""
    if not access.caller:
        raise Unavailable(
            gettext_noop("This service acts as the person who asks, and no user was given.")
        )
    if not can_act_as(access.connection, access.caller.user):
        raise Unavailable(
            gettext_noop("The user's account lacks what this service knows its users by.")
        )
    return access.caller


def user_headers(access: Access) -> dict[str, str]:
    return {
        name: as_text(caller_of(access).user.fact(origin))
        for name, origin in access.connection.user_headers.items()
    }


def for_digest(source: Source | None, user: User) -> dict[str, Any]:
    """All that decides as whom a call runs. Empty for a plain shared credential."""
    if not source:
        return {}
    connection = source.connection
    auth = connection.auth
    is_aimed = isinstance(auth, OAuth2) and (auth.audience or auth.resource)
    if not (connection.acts_as_user or is_aimed):
        return {}
    with suppress(Unavailable):  # If its secrets are lost, nothing can be sent.
        auth = source.access().connection.auth
    # A renewed secret is the same identity, and asks nobody again.
    named = {"type", "audience", "resource", "header", "scheme"}
    named |= {"authorize_url", "token_url", "issuer", "client_id", "scope"}
    return {
        "auth": auth and auth.model_dump(include=named),
        "user_headers": connection.user_headers,
        "values": {origin: user.fact(origin) for origin in origins(connection)},
    }
