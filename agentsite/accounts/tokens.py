import hashlib
import secrets

from audit import log
from tools_admin.models import User


def hashed(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()


def issue(actor: log.Actor, user: User) -> str:
    token = f"ags_{secrets.token_urlsafe(32)}"
    with log.exclusive():
        user.tokens.create(hash=hashed(token))
        log.record("token.issued", actor, user.username)
    return token


def revoke_all(actor: log.Actor, user: User) -> None:
    with log.exclusive():
        if count := user.tokens.all().delete()[0]:
            log.record("token.revoked", actor, user.username, {"count": count})


def owner_of(token: str) -> User | None:
    return User.objects.filter(tokens__hash=hashed(token), is_active=True).first()
