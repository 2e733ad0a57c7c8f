"""Making sure that a process holds the keys that its database was written with."""

import hmac

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from agentsite.accounts.models import KeyPrint
from audit import log


def fingerprints() -> dict[str, str]:
    keys = {
        "secret.key": settings.SECRET_KEY,
        "encryption.key": settings.AGENTSITE_ENCRYPTION_KEY,
        "audit.key": settings.AGENTSITE_AUDIT_KEY,
    }
    return {name: hmac.digest(key.encode(), b"print", "sha256").hex() for name, key in keys.items()}


def differing() -> list[str]:
    return [
        name
        for name, value in fingerprints().items()
        if KeyPrint.objects.get_or_create(name=name, defaults={"value": value})[0].value != value
    ]


def check() -> None:
    """One event sealed with the wrong key would break the audit chain for good."""
    if wrong := differing():
        raise ImproperlyConfigured(
            f"This database was written with another {' and '.join(wrong)} than "
            f"{settings.AGENTSITE_DATA_DIR} holds: set AGENTSITE_DATA_DIR to the folder with the "
            "right keys or, only if they are lost, run `agentsite acceptkeys`."
        )


def accept(actor: log.Actor) -> list[str]:
    with log.exclusive():
        for name in (replaced := differing()):
            KeyPrint.objects.filter(name=name).update(value=fingerprints()[name])
            log.record("key.replaced", actor, name)
    return replaced
