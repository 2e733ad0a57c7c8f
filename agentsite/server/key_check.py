"""Making sure that a process holds the keys that its database was written with."""

import hmac
import os
import tempfile
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone

from agentsite import environment
from agentsite.accounts.models import KeyPrint
from audit import log

# Each key's file and setting. The webhook's is made only when needed, and seals nothing stored.
SETTINGS = {
    "secret.key": "SECRET_KEY",
    "encryption.key": "AGENTSITE_ENCRYPTION_KEY",
    "audit.key": "AGENTSITE_AUDIT_KEY",
}
FILES = [*SETTINGS, "webhook.key"]


def fingerprints() -> dict[str, str]:
    keys = {name: getattr(settings, setting) for name, setting in SETTINGS.items()}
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


def use(keys: dict[str, str]) -> None:
    """In this process only."""
    for name, setting in SETTINGS.items():
        setattr(settings, setting, keys[name])


def replaced_by(keys: dict[str, str]) -> list[Path]:
    """The files that hold other keys than these, and may have been used."""
    paths = [settings.AGENTSITE_DATA_DIR / name for name in FILES if name in keys]
    older = [path for path in paths if path.exists() and path not in environment.new_keys]
    return [path for path in older if path.read_text().strip() != keys[path.name]]


def save(keys: dict[str, str]) -> None:
    """A key that is replaced is set aside, since some other database may need it."""
    folder = settings.AGENTSITE_DATA_DIR
    for path in replaced_by(keys):
        path.rename(f"{path}.before-{timezone.now():%Y%m%d-%H%M%S}")
    for name in keys.keys() & FILES:
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as draft:
            draft.write(keys[name])
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(folder / name)
