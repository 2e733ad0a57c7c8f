"""The token that a request carries for a person, and what follows when the service refuses it."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import InterfaceError, OperationalError
from django.utils import timezone
from django.utils.translation import gettext_noop

from tools_admin.definitions.auth import OAuth2User
from tools_admin.definitions.connection import Access
from tools_admin.exceptions import NotConnected, Unavailable
from tools_admin.lib import threads
from tools_admin.models import Credential
from tools_admin.sources.identity import caller_of
from tools_admin.sources.personal import refresh, store
from tools_admin.sources.personal.provider import LONGEST_SCOPE, Tokens

logger = logging.getLogger(__name__)

# For this long, tokens count as new: if they are refused too, newer ones would not help.
STILL_NEW = timedelta(minutes=10)
MOST_TOOLS_REMEMBERED = 100
NOT_CONNECTED = gettext_noop(
    "The user's account at this service is not connected. Nothing was changed."
)
NO_DATABASE = gettext_noop(
    "The user's token could not be read or saved here, so the request was not made."
)


@contextmanager
def needing_the_database() -> Iterator[None]:
    """No request is under way, so a failure here must not put a change in doubt."""
    try:
        yield
    except (OperationalError, InterfaceError) as error:
        logger.warning("A person's token lost the database: %s", type(error).__name__)
        raise Unavailable(NO_DATABASE) from None


@needing_the_database()
def held(access: Access) -> tuple[Credential, Tokens]:
    caller = caller_of(access)
    row = Credential.objects.filter(user=caller.user, source=caller.source).first()
    threads.release_connection()
    if not row or not (tokens := store.usable_tokens(row, access.connection)):
        raise NotConnected(NOT_CONNECTED)
    return row, tokens


@needing_the_database()
def token_for(access: Access) -> str:
    """It may wait for a refresh. Raises `NotConnected`, or `Unavailable` during an outage."""
    row, tokens = held(access)
    if tokens.is_due and tokens.refresh_token:
        try:
            refresh.once(row, tokens)
        except Unavailable:
            if tokens.has_expired:
                raise
        row, tokens = held(access)
    return tokens.access_token


@needing_the_database()
def refused(access: Access, sent: str) -> None:
    """Answer a 401. Return only if there is a newer token to try."""
    caller = caller_of(access)
    row, tokens = held(access)
    if tokens.access_token != sent:
        return
    attempt = f"{caller.tool}/{caller.call}"
    is_new = time.time() - tokens.replaced_at < STILL_NEW.total_seconds()
    if tokens.refresh_token and not (is_new and tokens.replaced_in == attempt):
        refresh.once(row, tokens, attempt)
    else:
        give_up(row, tokens, caller.tool)
    held(access)


def give_up(row: Credential, tokens: Tokens, tool: str) -> None:
    """Lose the connection, unless connecting again has already been tried for this tool.

    Some services answer 401 to an operation that the account may not use. Without a refresh token
    nothing else shows that a token has died, so the benefit of the doubt then lasts only a while.
    """
    is_new = timezone.now() - row.connected_at < STILL_NEW
    if tool in row.refused_by and (is_new or tokens.refresh_token):
        raise Unavailable(
            gettext_noop(
                "The service refused this operation (HTTP 401), and connecting again has not "
                "helped. The account or token may not be allowed to do it. To try another, "
                "first revoke this one under Connected accounts."
            )
        )
    tools = [*(one for one in row.refused_by if one != tool), tool][-MOST_TOOLS_REMEMBERED:]
    store.lose(row, "The service refused it (HTTP 401).", refused_by=tools)


def needs_scope(access: Access, scope: str) -> None:
    """Answer a 403 that names the scopes it lacks: raise `NotConnected` if they can be asked for.

    They cannot if the source states its scope or provider, or if they have been asked for already.
    """
    auth = access.connection.auth
    if not isinstance(auth, OAuth2User) or auth.scope or auth.token_url:
        return
    row, tokens = held(access)
    asked = tokens.provider.scope.split() if tokens.provider else []
    more = [one for one in scope.split() if one not in asked]
    if more and len(wanted := " ".join(asked + more)) <= LONGEST_SCOPE:
        store.lose(row, "The service needs more scopes (HTTP 403).", more_scope=wanted)
        raise NotConnected(NOT_CONNECTED)
