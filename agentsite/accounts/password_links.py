"""Links that set a password. They name the configured address, never a request's Host header."""

import secrets
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core import signing
from django.core.cache import cache
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from audit.chain import keyed_digest
from chat.runtime import site_url
from tools_admin.access import people
from tools_admin.models import User


class Signer(PasswordResetTokenGenerator):
    """Django's tokens, which only a new password or a sign-in ends, tied to a nonce as well."""

    def __init__(self, nonce: str) -> None:
        super().__init__()
        self.key_salt += nonce


class NewestLinks(PasswordResetTokenGenerator):
    def check_token(self, user: Any, token: str | None) -> bool:
        nonces = user.password_links.values_list("nonce", flat=True)
        return any(Signer(nonce).check_token(user, token) for nonce in nonces or [""])


def uses_provider(user: User) -> bool:
    return SocialAccount.objects.filter(user=user).exists()


def works_for(user: User) -> bool:
    """A password would let someone in after their provider or their website has shut them out."""
    return user.is_active and not user.website_id and not uses_provider(user)


def password_link(user: User, *, is_requested: bool = False) -> str:
    """Works once, for three days, and ends the earlier links.

    One that a visitor has requested spares an administrator's, which a stranger could else undo.
    """
    with people.locked(user):
        earlier = user.password_links.all()
        (earlier.filter(is_requested=True) if is_requested else earlier).delete()
        link = user.password_links.create(is_requested=is_requested, nonce=secrets.token_hex(16))
    key = urlsafe_base64_encode(str(user.pk).encode())
    token = Signer(link.nonce).make_token(user)
    # `reverse` would make `adduser` load every page of the site.
    return f"{site_url.of_site()}/accounts/password/{key}/{token}/"


def sign_up_link(email: str) -> str:
    """Works for three days, and ends the address's earlier links."""
    nonce = secrets.token_hex(16)
    cache.set(keyed_digest("sign-up", email), nonce, settings.PASSWORD_RESET_TIMEOUT)
    token = signing.dumps(f"{nonce} {email}", salt="sign-up")
    return site_url.of_site() + reverse("finish_sign_up", args=[token])


def email_proved_by(token: str) -> str | None:
    try:
        signed = signing.loads(token, salt="sign-up", max_age=settings.PASSWORD_RESET_TIMEOUT)
    except signing.BadSignature:
        return None
    nonce, _, email = signed.partition(" ")
    return email if cache.get(keyed_digest("sign-up", email)) == nonce else None
