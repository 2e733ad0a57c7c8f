"""Keeping each person's credential for a source, and ending it."""

import re
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

from cryptography.fernet import InvalidToken
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext

from audit import log
from tools_admin.definitions.auth import PERSONAL, OAuth2User, UserToken
from tools_admin.definitions.connection import Connection
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import CannotConnect, NotSetUp, Unavailable
from tools_admin.lib import threads
from tools_admin.models import Authorization, Credential, Source, User
from tools_admin.sources.personal.provider import Tokens, revoke

LONGEST_TOKEN = 8000
# Somebody is waiting, so no provider is asked about another person's tokens after this long.
REVOKING_SECONDS = 30


@dataclass(frozen=True)
class Account:
    """A person's connection to a source, as they may see it."""

    source: Source
    connected_at: datetime
    # False once it has been lost, or the source has changed: they must connect again.
    works: bool


def is_personal(source: Source | None) -> bool:
    return source is not None and isinstance(source.connection.auth, PERSONAL)


def must_connect(source: Source | None, user: User) -> bool:
    """Whether a call to the source has to wait until the user has connected their account."""
    if not source or not is_personal(source):
        return False
    row = Credential.objects.filter(user=user, source=source).first()
    return not (row and works(row, source))


def of_user(user: User) -> list[Account]:
    rows = Credential.objects.filter(user=user).select_related("source").order_by("source__name")
    return [Account(row.source, row.connected_at, works(row, row.source)) for row in rows]


def works(row: Credential, source: Source) -> bool:
    try:
        return usable_tokens(row, source.access().connection) is not None
    except Unavailable:
        return False


def destination_of(connection: Connection) -> str:
    """A digest of what a person agrees to by connecting. Give it the resolved connection."""
    auth, terms = connection.auth, []
    if isinstance(auth, OAuth2User):
        terms = [auth.token_url, auth.issuer, auth.client_id, *sorted(auth.scope.split())]
    return digest([connection.base_url, auth and auth.type, *terms])


def tokens_in(row: Credential) -> Tokens | None:
    """None for a lost connection, and after the site's encryption key has been replaced."""
    try:
        return Tokens.of(row.read_values())
    except InvalidToken:
        return None


def usable_tokens(row: Credential, connection: Connection) -> Tokens | None:
    tokens = tokens_in(row) if row.destination == destination_of(connection) else None
    if not tokens or (tokens.has_expired and not tokens.refresh_token):
        return None
    auth = connection.auth
    if tokens.provider and isinstance(auth, OAuth2User) and auth.client_id:
        # The same client's secret may have been replaced since the person connected.
        revoke_url = auth.revoke_url or tokens.provider.revoke_url
        provider = replace(tokens.provider, client_secret=auth.client_secret, revoke_url=revoke_url)
        return replace(tokens, provider=provider)
    return tokens


def connection_for(user: User, source: Source, kind: type[OAuth2User | UserToken]) -> Connection:
    """The resolved connection, if this person can connect to it in this way."""
    if user.is_visitor or not user.is_active:
        raise CannotConnect(gettext("Sign in before you connect an account."))
    try:
        connection = source.access().connection
    except Unavailable:
        raise NotSetUp(gettext("This service's settings cannot be decrypted here.")) from None
    if not isinstance(connection.auth, kind):
        raise CannotConnect(gettext("This service is not connected in this way."))
    return connection


def save_token(user: User, source: Source, token: str) -> None:
    """Keep a token that the person has entered, or raise `CannotConnect`."""
    connection = connection_for(user, source, UserToken)
    save(user, source, destination_of(connection), Tokens(as_meant(token)))


def as_meant(pasted: str) -> str:
    """The token without what is often copied with it: spaces, quotes, and the header's words."""
    around = " \t\r\n\u00a0\u200b\ufeff\"'`"
    token = re.sub(r"(?i)^(authorization:\s*)?(bearer|token)\s+", "", pasted.strip(around))
    if not (token := token.strip(around)):
        raise CannotConnect(gettext("Enter the token."))
    if len(token) > LONGEST_TOKEN:
        raise CannotConnect(gettext("A token has at most %d characters.") % LONGEST_TOKEN)
    if not re.fullmatch(r"[!-~]+", token):
        raise CannotConnect(
            gettext("A token is one line of Latin letters, digits and signs, with no spaces.")
        )
    return token


def save(user: User, source: Source, destination: str, tokens: Tokens) -> None:
    columns = {
        "encrypted_values": Credential.encrypt(asdict(tokens)),
        "destination": destination,
        "connected_at": timezone.now(),
        "lease_until": None,
    }
    with log.locked():
        # Erasing a person begins by deactivating them, so it leaves no credential behind.
        if not User.objects.select_for_update(no_key=True).filter(pk=user.pk, is_active=True):
            raise CannotConnect(gettext("Sign in before you connect an account."))
        elsewhere = Credential.objects.filter(user=user, source=source).exclude(
            destination=destination
        )
        elsewhere.delete()
        Credential.objects.update_or_create(user=user, source=source, defaults=columns)
        log.record("account.connected", user, source.name, user=user.username)


def unchanged(row: Credential) -> QuerySet[Credential]:
    """The row, unless it has been refreshed, replaced or ended since it was read."""
    return Credential.objects.filter(pk=row.pk, encrypted_values=row.encrypted_values)


def lose(row: Credential, why: str, **columns: Any) -> bool:
    """Drop tokens that no longer work. False if the row has changed since it was read."""
    with log.locked():
        if lost := unchanged(row).update(encrypted_values="", lease_until=None, **columns):
            name = row.user.username
            log.record("account.lost", log.SYSTEM, row.source.name, {"why": why}, user=name)
    return bool(lost)


def lose_all() -> int:
    """Make everyone connect again, and return how many connections there were."""
    Authorization.objects.all().delete()
    held = Credential.objects.exclude(encrypted_values="")
    return held.update(encrypted_values="", lease_until=None)


def disconnect(actor: log.Actor, user: User, source: Source) -> bool:
    """Forget the person's credential, and have it revoked. False if the provider failed to.

    It may wait on the network, so call it in no transaction.
    """
    if isinstance(actor, User) and not (actor == user or actor.has_perm("tools_admin.change_user")):
        raise PermissionDenied
    with log.locked():
        Authorization.objects.filter(user=user, source=source).delete()
        row = Credential.objects.select_for_update().filter(user=user, source=source).first()
        if not row:
            return True
        row.delete()
        log.record("account.disconnected", actor, source.name, user=user.username)
    row.user, row.source = user, source
    return revoke_all(actor, [row])


def rows_of(source: Source) -> list[Credential]:
    """For `revoke_all`. They hold the source as it is now, with its secrets."""
    return list(Credential.objects.filter(source=source).select_related("user", "source"))


def revoke_all(actor: log.Actor, deleted: list[Credential]) -> bool:
    """False if any were not confirmed, which is recorded. Call it in no transaction."""
    deadline, are_confirmed = time.monotonic() + REVOKING_SECONDS, True
    for row in deleted:
        tokens = None
        with suppress(Unavailable):
            tokens = usable_tokens(row, row.source.access().connection)
        # After the source has changed, they go back to the provider that they came from.
        if not (tokens := tokens or tokens_in(row)) or not tokens.can_be_revoked:
            continue
        threads.release_connection()
        if time.monotonic() > deadline or not revoke(tokens):
            are_confirmed = False
            with log.locked():
                log.record("account.not_revoked", actor, row.source.name, user=row.user.username)
    return are_confirmed


def disconnect_all(actor: log.Actor, user: User) -> None:
    for source in list(Source.objects.filter(credentials__user=user)):
        disconnect(actor, user, source)
