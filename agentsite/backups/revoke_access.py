"""A way in that a backup holds may have been used up or revoked since, and must not work again."""

import secrets

from allauth.mfa.models import Authenticator
from django.contrib.sessions.models import Session
from django.utils import timezone

from agentsite.accounts import tokens
from agentsite.accounts.models import Token
from agentsite.messengers import links
from agentsite.server import key_check
from audit import log
from tools_admin.models import User
from tools_admin.sources.personal import store
from tools_admin.sources.signed import keys

SIGNING_KEY = "secret.key"


def end_all() -> dict[str, int]:
    """End sessions, tokens, recovery codes, keys, connections and messengers. Return the counts."""
    codes = Authenticator.objects.filter(type=Authenticator.Type.RECOVERY_CODES)
    now = timezone.now()
    of_websites = Token.objects.filter(agent=None).exclude(expires_at=None)
    sessions = [Session.objects.filter(expire_date__gt=now), of_websites.filter(expires_at__gt=now)]
    counts = {
        "sessions": sum(rows.count() for rows in sessions),
        "tokens": Token.objects.count() - of_websites.count(),
        "recovery_codes": codes.delete()[0],
        # A refresh token that has been rotated since would end its grant if it were sent again.
        "connections": store.lose_all(),
        "messengers": links.end_all(log.COMMAND_LINE, "restored from a backup"),
    }
    Session.objects.all().delete()
    of_websites.delete()  # Too many to list.
    for user in User.objects.filter(pk__in=Token.objects.values("user")):
        tokens.revoke_all(log.COMMAND_LINE, user)
    keys.revoke_all(log.COMMAND_LINE)
    return counts


def end_links(site_keys: dict[str, str]) -> dict[str, str]:
    """Replace the key that signs links, since links are not stored. Return the keys to save."""
    renewed = site_keys | {SIGNING_KEY: secrets.token_urlsafe(48)}
    key_check.use(renewed)
    key_check.accept(log.COMMAND_LINE)
    return renewed
