"""Links that set a password. They name the configured address, never a request's Host header."""

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.core import signing
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from chat import address
from tools_admin.models import User


def uses_provider(user: User) -> bool:
    return SocialAccount.objects.filter(user=user).exists()


def works_for(user: User) -> bool:
    """A password would let someone in after their identity provider has shut them out."""
    return user.is_active and not uses_provider(user)


def password_link(user: User) -> str:
    """Works once, for three days."""
    key = urlsafe_base64_encode(str(user.pk).encode())
    token = default_token_generator.make_token(user)
    return address.of_site() + reverse("set_password", args=[key, token])


def sign_up_link(email: str) -> str:
    token = signing.dumps(email, salt="sign-up")
    return address.of_site() + reverse("finish_sign_up", args=[token])


def email_proved_by(token: str) -> str | None:
    try:
        return signing.loads(token, salt="sign-up", max_age=settings.PASSWORD_RESET_TIMEOUT)
    except signing.BadSignature:
        return None
