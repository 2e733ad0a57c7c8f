"""Encrypting the secrets that are stored."""

import json
from typing import Any

from cryptography.fernet import Fernet
from django.conf import settings


def cipher() -> Fernet:
    return Fernet(settings.AGENTSITE_ENCRYPTION_KEY)


def encrypt_values(values: dict[str, Any]) -> str:
    return cipher().encrypt(json.dumps(values).encode()).decode()


def decrypt_values(encrypted: str) -> dict[str, Any]:
    return json.loads(cipher().decrypt(encrypted))
