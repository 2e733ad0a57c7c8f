"""Keeping each person's credential for a source, and ending it."""

import re
from dataclasses import asdict, dataclass
from datetime import datetime

from cryptography.fernet import InvalidToken
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext

from audit import log
from tools_admin.definitions.auth import PERSONAL, OAuth2User, UserToken
from tools_admin.definitions.connection import Connection
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import CannotConnect, Unavailable
from tools_admin.models import Credential, Source, User
from tools_admin.sources.personal.provider import Tokens

LONGEST_TOKEN = 8000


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
        terms = [auth.token_url, auth.client_id, *sorted(auth.scope.split())]
    return digest([connection.base_url, auth and auth.type, *terms])


def tokens_in(row: Credential) -> Tokens | None:
    """None for a lost connection, and after the site's encryption key has been replaced."""
    try:
        return Tokens.of(row.read_values())
    except InvalidToken:
        return None


def usable_tokens(row: Credential, connection: Connection) -> Tokens | None:
    tokens = tokens_in(row) if row.destination == destination_of(connection) else None
    return tokens if tokens and (tokens.refresh_token or not tokens.has_expired) else None


def connection_for(user: User, source: Source, kind: type[OAuth2User | UserToken]) -> Connection:
    """The resolved connection, if this person can connect to it in this way."""
    if user.is_visitor or not user.is_active:
        raise CannotConnect(gettext("Sign in before you connect an account."))
    try:
        connection = source.access().connection
    except Unavailable:
        raise CannotConnect(
            gettext("This service's settings cannot be decrypted here. Tell an administrator.")
        ) from None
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
    with transaction.atomic():
        Credential.objects.update_or_create(user=user, source=source, defaults=columns)
        log.record("account.connected", user, source.name, user=user.username)


def unchanged(row: Credential) -> QuerySet[Credential]:
    """The row, unless it has been refreshed, replaced or ended since it was read."""
    return Credential.objects.filter(pk=row.pk, encrypted_values=row.encrypted_values)


def disconnect(actor: log.Actor, user: User, source: Source) -> None:
    """Forget the person's credential. It may wait on the network, so call it in no transaction."""
    with transaction.atomic():
        if Credential.objects.filter(user=user, source=source).delete()[0]:
            log.record("account.disconnected", actor, source.name, user=user.username)
