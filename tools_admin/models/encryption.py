"""Encrypting the secrets that are stored."""

from cryptography.fernet import Fernet
from django.conf import settings


def cipher() -> Fernet:
    return Fernet(settings.AGENTSITE_ENCRYPTION_KEY)
