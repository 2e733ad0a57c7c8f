"""Authenticator apps and recovery codes. allauth does the work; this keeps its secrets."""

import base64
import secrets
from typing import Any

from allauth.core import context
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.base.forms import AuthenticateForm
from allauth.mfa.models import Authenticator
from cryptography.fernet import InvalidToken
from django.db.models import QuerySet

from agentsite.accounts import throttle
from audit import log
from tools_admin.access.controls import require
from tools_admin.models import User, cipher


def new_key() -> str:
    return base64.b32encode(secrets.token_bytes(20)).decode()


class TwoStepAdapter(DefaultMFAAdapter):
    def encrypt(self, text: str) -> str:
        return cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return cipher().decrypt(encrypted_text).decode()
        except InvalidToken:
            # The key was replaced. No code fits until an administrator removes the second step.
            return new_key()

    def get_totp_label(self, user: User) -> str:
        return user.username

    def build_totp_svg(self, url: str) -> str:
        """Without an XML declaration, to go straight into the page."""
        import qrcode  # It is slow to import.
        from qrcode.image.svg import SvgPathImage

        return qrcode.make(url, image_factory=SvgPathImage).to_string(encoding="unicode")


class CodeForm(AuthenticateForm):
    def clean_code(self) -> str:
        attempts = throttle.count_attempt(throttle.on_codes(context.request, self.user))
        code = super().clean_code()
        throttle.forgive(attempts)
        return code


def is_on(user: User) -> bool:
    return Authenticator.objects.filter(user=user, type=Authenticator.Type.TOTP).exists()


def recovery_codes(user: User) -> QuerySet[Any]:
    """One row holds them all."""
    return Authenticator.objects.filter(user=user, type=Authenticator.Type.RECOVERY_CODES)


def recovery_codes_left(user: User) -> int:
    codes = recovery_codes(user).first()
    return len(codes.wrap().get_unused_codes()) if codes else 0


def remove(actor: log.Actor, user: User) -> None:
    require(actor, "change_user")
    with log.locked():
        if Authenticator.objects.filter(user=user).delete()[0]:
            log.record("user.two_step_removed", actor, user.username)
