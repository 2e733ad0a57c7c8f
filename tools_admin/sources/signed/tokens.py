"""The JWT that tells a service who asked for one request."""

import secrets
from typing import Any

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext_noop

from tools_admin.definitions.auth import SignedUser
from tools_admin.definitions.connection import Caller
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import Unavailable
from tools_admin.lib import threads
from tools_admin.models import User, cipher
from tools_admin.sources.signed import keys

SECONDS = 60


def token_for(auth: SignedUser, caller: Caller) -> str:
    import jwt  # It is slow to import.

    key, claims = keys.signing(), claims_of(auth, caller)
    threads.release_connection()
    try:
        private = cipher().decrypt(key.encrypted_private_key)
    except InvalidToken:
        raise Unavailable(gettext_noop("The signing key cannot be decrypted here.")) from None
    return jwt.encode(claims, private, keys.ALGORITHM, {"kid": key.kid})


def claims_of(auth: SignedUser, caller: Caller) -> dict[str, Any]:
    now = int(timezone.now().timestamp())
    return {
        **{name: caller.user.fact(f"user.{name}") for name in auth.attributes},
        **who(caller.user),
        "username": caller.user.username,
        "iss": settings.AGENTSITE_URL or "agentsite",
        "aud": auth.audience,
        "iat": now,
        "exp": now + SECONDS,
        "jti": secrets.token_urlsafe(16),
        "tool": caller.tool,
        "call": caller.call,
        "approved_by": list(caller.approvers),
    }


def who(user: User) -> dict[str, str]:
    if website := user.website:
        subject = f"website:{website.name}:{user.subject}"
        return {"sub": subject, "website": website.name, "website_sub": user.subject}
    # A username can pass to someone else, and so can an id once a backup has been restored.
    return {"sub": f"user:{digest([user.pk, user.date_joined.timestamp()])[:32]}"}
