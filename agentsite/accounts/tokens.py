import hashlib
import secrets
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from agentsite.accounts.models import Token
from audit import log
from audit.lib import instances, sql
from chat.exceptions import Forbidden
from chat.runtime import events
from tools_admin.models import User

# Noting every use would turn each read of the API into a write.
NOTE_USE_EVERY = timedelta(hours=1)
# For each user, of those made on the account page or through the API.
MAX_TOKENS = 50


def hashed(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()


def new() -> str:
    return f"ags_{secrets.token_urlsafe(32)}"


def issue(actor: log.Actor, user: User, name: str = "") -> str:
    if user.website_id:
        raise Forbidden(_("A website's people get sessions from it, and no API tokens."))
    token = new()
    with log.locked():
        user.tokens.create(hash=hashed(token), name=name)
        log.record("token.issued", actor, user.username, {"name": name} if name else None)
    return token


def revoke(actor: log.Actor, token: Token) -> None:
    with log.locked():
        if token.delete()[0]:
            log.record("token.revoked", actor, token.user.username, {"name": token.name})
            events.access_changed(token.user_id)


def revoke_all(actor: log.Actor, user: User) -> None:
    with log.locked():
        if count := user.tokens.all().delete()[0]:
            log.record("token.revoked", actor, user.username, {"count": count})
            events.access_changed(user.pk)


def find(token: str) -> Token | None:
    """The token's row with its user, if it works now. It is SQL because every request asks."""
    query = f"""
        SELECT {instances.columns(Token, "token")}, {instances.columns(User, "owner")}
        FROM accounts_token token JOIN tools_admin_user owner ON owner.id = token.user_id
        WHERE hash = %s AND owner.is_active
    """
    if not (rows := sql.rows(query, hashed(token))):
        return None
    row, row.user = instances.load_each([Token, User], rows[0])
    now = timezone.now()
    if row.expires_at and row.expires_at <= now:
        return None
    if not row.last_used_at or now - row.last_used_at > NOTE_USE_EVERY:
        instances.update(Token, {"last_used_at": now}, id=row.pk)
    return row


def owner_of(token: str) -> User | None:
    return row.user if (row := find(token)) else None
