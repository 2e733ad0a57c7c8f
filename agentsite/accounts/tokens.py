"""Bearer tokens: making, finding and revoking them."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from agentsite.accounts.models import Scope, Token
from audit import log
from audit.lib import instances, sql
from chat.exceptions import Forbidden
from chat.runtime import events
from tools_admin.catalog import agents
from tools_admin.models import User

# Noting every use would turn each read of the API into a write.
NOTE_USE_EVERY = timedelta(hours=1)
# For each user, of those made on the account page, through the API or by consent.
MAX_TOKENS = 50
# How long a connected client's access token works.
ACCESS_LASTS = timedelta(hours=1)


@dataclass(frozen=True)
class Caller:
    """Who has come to the gateway."""

    user: User
    # Its `Token`, which stays the same through every refresh.
    row_id: int
    # Text from the user or the client, of at most 60 characters.
    client_name: str
    # The agent that the user consented to. A token that a person made has None, and is for all.
    agent_name: str | None

    @property
    def client_id(self) -> str:
        return f"token:{self.row_id}"

    def is_for(self, agent_name: str) -> bool:
        return self.agent_name is None or agents.is_called(self.agent_name, agent_name)

    def is_revoked(self) -> bool:
        return not Token.objects.filter(pk=self.row_id, user__is_active=True).exists()


def hashed(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()


def new() -> str:
    return f"ags_{secrets.token_urlsafe(32)}"


def issue(actor: log.Actor, user: User, name: str = "", scope: str = Scope.API) -> str:
    if user.website_id:
        raise Forbidden(_("A website's people get sessions from it, and no API tokens."))
    token = new()
    with log.locked():
        user.tokens.create(hash=hashed(token), name=name, scope=scope)
        details = ({"name": name} if name else {}) | (
            {} if scope == Scope.API else {"scope": scope}
        )
        log.record("token.issued", actor, user.username, details or None)
    return token


def revoke(actor: log.Actor, token: Token, why: str = "") -> None:
    with log.locked():
        if token.delete()[0]:
            kind = "client.revoked" if token.agent_id else "token.revoked"
            details = {"name": token.name} | ({"why": why} if why else {})
            log.record(kind, actor, token.user.username, details)
            events.access_changed(token.user_id)


def revoke_all(actor: log.Actor, user: User) -> None:
    with log.locked():
        if count := user.tokens.all().delete()[0]:
            log.record("token.revoked", actor, user.username, {"count": count})
            events.access_changed(user.pk)


def find(token: str) -> Token | None:
    """The row of a token of scope `api`, with its user, if it works now."""
    return look_up(token, Scope.API)[0]


def owner_of(token: str) -> User | None:
    return row.user if (row := find(token)) else None


def caller_of(token: str, agent_name: str | None = None) -> Caller | None:
    """Whose token of scope `tools` this is, if it works now and for this agent.

    It is synchronous, and one statement. Answer None with a 401 and `oauth.addresses.challenge`.
    Where the agent is known only later, from a body or a stored call, leave it out here and ask
    `Caller.is_for` then.
    """
    row, consented = look_up(token, Scope.TOOLS)
    if not row or (row.agent_id and not consented):
        return None
    caller = Caller(row.user, row.pk, row.name or f"Token {row.pk}", consented)
    return caller if agent_name is None or caller.is_for(agent_name) else None


def look_up(token: str, scope: Scope) -> tuple[Token | None, str | None]:
    """A working token's row, and its agent's name. It is SQL because every request asks."""
    query = f"""
        SELECT {instances.columns(Token, "token")}, {instances.columns(User, "owner")}, agent.name
        FROM accounts_token token JOIN tools_admin_user owner ON owner.id = token.user_id
        LEFT JOIN tools_admin_agent agent ON agent.id = token.agent_id AND agent.removed_at IS NULL
        WHERE hash = %s AND token.scope = %s AND owner.is_active
    """
    if not (rows := sql.frequent_rows(query, hashed(token), scope.value)):
        return None, None
    row, row.user = instances.load_each([Token, User], rows[0])
    now = timezone.now()
    ends = row.refreshed_at + ACCESS_LASTS if row.refreshed_at else row.expires_at
    if ends and ends <= now:
        return None, None
    if not row.last_used_at or now - row.last_used_at > NOTE_USE_EVERY:
        instances.update(Token, {"last_used_at": now}, id=row.pk)
    return row, rows[0][-1]
