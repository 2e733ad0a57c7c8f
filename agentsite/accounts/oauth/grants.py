"""A connected client is one `Token` row: made at consent, and given new secrets at each refresh.

A refresh token is `FAMILY.SECRET`. The family stays, so one that was used before is recognised.
"""

import secrets
from datetime import timedelta
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from agentsite.accounts import tokens
from agentsite.accounts.models import Scope, Token
from agentsite.accounts.oauth import clients
from agentsite.accounts.tokens import hashed
from audit import log
from tools_admin.access import people
from tools_admin.models import Agent, User

CODE_LASTS = timedelta(minutes=5)
# Without a refresh.
CONNECTION_LASTS = timedelta(days=30)
# For this long a refresh can be repeated, as when its answer was lost or two windows sent it.
REPEATABLE_FOR = timedelta(minutes=1)


class Pair(NamedTuple):
    access: str
    refresh: str


def derived(purpose: str, secret: str) -> str:
    return salted_hmac(f"oauth {purpose}", secret, algorithm="sha256").hexdigest()


def family_of(code: str) -> str:
    """Not the code itself, which stays in the browser's history."""
    return "agr_" + derived("family", code)[:32]


def first_pair(code: str) -> Pair:
    return Pair(tokens.new(), f"{family_of(code)}.{secrets.token_hex(32)}")


def pair_after(refresh_token: str) -> Pair:
    """Derived, so that a repeated refresh gets the same answer though no token is stored."""
    family = refresh_token.partition(".")[0]
    return Pair(
        "ags_" + derived("access", refresh_token), f"{family}.{derived('refresh', refresh_token)}"
    )


def of_user(user: User) -> QuerySet[Token]:
    connected = user.tokens.filter(refreshed_at__isnull=False, expires_at__gt=timezone.now())
    return connected.select_related("agent").order_by("-pk")


def described(row: Token) -> dict[str, str]:
    """For the log. A registered client's id only spells out the same."""
    assert row.agent
    details = {"name": row.name, "agent": row.agent.name, "returns_to": row.redirect_uri}
    is_registered = row.client_id.startswith(clients.REGISTERED)
    return details if is_registered else details | {"client_id": row.client_id}


def allow(user: User, agent: Agent, code: str, **request: str) -> None:
    """Note a consent. Its row has no token that works until the code has been exchanged."""
    with people.locked(user):
        if user.tokens.count() >= tokens.MAX_TOKENS:
            raise clients.Unusable(_("You have too many tokens and clients. Revoke one first."))
        row = user.tokens.create(
            hash=hashed(tokens.new()),
            family=hashed(family_of(code)),
            scope=Scope.TOOLS,
            agent=agent,
            expires_at=timezone.now() + CODE_LASTS,
            **request,
        )
        log.record("client.allowed", user, user.username, described(row))


def find(secret: str, client_id: str) -> Token | None:
    """The connection of a family, or of any of its refresh tokens, while it can be used."""
    rows = Token.objects.select_related("user", "agent").filter(
        family=hashed(secret.partition(".")[0]),
        expires_at__gt=timezone.now(),
        user__is_active=True,
        agent__removed_at=None,
    )
    return next((row for row in rows if row.client_id == client_id), None)


def is_repeat(row: Token, refresh_token: str) -> bool:
    is_recent = row.refreshed_at and timezone.now() - row.refreshed_at < REPEATABLE_FOR
    return bool(is_recent) and row.refresh_hash == hashed(pair_after(refresh_token).refresh)


def renew(row: Token, pair: Pair) -> bool:
    """Make these the row's tokens. False if it was revoked, or given others, since it was read."""
    now, same = timezone.now(), Token.objects.filter(pk=row.pk)
    with log.locked():
        if same.filter(refresh_hash=row.refresh_hash).update(
            hash=hashed(pair.access),
            refresh_hash=hashed(pair.refresh),
            refreshed_at=now,
            expires_at=now + CONNECTION_LASTS,
        ):
            kind = "client.refreshed" if row.refreshed_at else "client.connected"
            log.record(kind, row.user, row.user.username, described(row))
        return same.filter(refresh_hash=hashed(pair.refresh)).exists()


def give_up(token: str, client_id: str) -> None:
    """End the connection of a client that hands in either of its tokens."""
    rows = Token.objects.exclude(agent=None)
    family = hashed(token.partition(".")[0])
    for row in rows.filter(hash=hashed(token)) | rows.filter(family=family):
        if row.client_id == client_id:
            tokens.revoke(row.user, row, "by the client")
