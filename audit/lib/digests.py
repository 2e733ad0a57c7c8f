"""Digests under the audit key, which the database never sees."""

import hmac
from functools import lru_cache

from django.conf import settings


@lru_cache(maxsize=1)
def keyed_with(key: str) -> hmac.HMAC:
    """An HMAC to copy, which is quicker than setting the key up for each digest."""
    return hmac.new(key.encode(), digestmod="sha256")


def keyed_digest(purpose: str, text: str) -> str:
    keyed = keyed_with(settings.AGENTSITE_AUDIT_KEY).copy()
    keyed.update(f"{purpose}\n{text}".encode())
    return keyed.hexdigest()
