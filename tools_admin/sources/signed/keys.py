"""The signing keys. There is always one that signs and one that is next, and both are published.

Which one signs follows from the time alone, so all workers agree without being told. Whoever finds
that there is no next key makes one.
"""

import secrets
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.utils import timezone

from audit import log
from tools_admin.models import SigningKey, cipher

ALGORITHM = "ES256"
LIFETIME = timedelta(days=30)
# The least time for which a key is published before it signs, and the time for which it is after.
NOTICE = timedelta(minutes=10)
AFTERWARDS = timedelta(days=1)
LOCK = "signing keys"


def signing() -> SigningKey:
    keys, now = in_order(), timezone.now()
    # The first key may have been made by a worker whose clock is ahead of this one's.
    return next((key for key in reversed(keys) if key.signs_from <= now), keys[0])


def published() -> list[dict[str, Any]]:
    keys = in_order()
    return [key.public_jwk for key in keys if key not in retired(keys)]


def rotate(actor: log.Actor) -> SigningKey:
    """Let the next key sign as soon as services have had the time to fetch it, and return it."""
    with log.locked(LOCK):
        upcoming = completed()[-1]
        soonest = max(timezone.now(), upcoming.created_at + NOTICE)
        upcoming.signs_from = min(upcoming.signs_from, soonest)
        upcoming.save()
        log.record("key.rotated", actor, upcoming.kid, {"from": upcoming.signs_from.isoformat()})
    return upcoming


def revoke_all(actor: log.Actor) -> None:
    """Withdraw every key at once. New ones are made when they are next needed."""
    with log.locked(LOCK):
        for key in SigningKey.objects.all():
            log.record("key.revoked", actor, key.kid)
            key.delete()


def in_order() -> list[SigningKey]:
    if is_complete(keys := list(SigningKey.objects.all())):
        return keys
    with log.locked(LOCK):
        return completed()


def is_complete(keys: list[SigningKey]) -> bool:
    return len(keys) > 1 and keys[-1].signs_from > timezone.now()


def completed() -> list[SigningKey]:
    """Call it under the lock."""
    keys, now = list(SigningKey.objects.all()) or [create(timezone.now())], timezone.now()
    if not is_complete(keys):
        keys.append(create(max(keys[-1].signs_from + LIFETIME, now + NOTICE)))
    old = retired(keys)
    SigningKey.objects.filter(pk__in=[key.pk for key in old]).delete()
    return [key for key in keys if key not in old]


def retired(keys: list[SigningKey]) -> list[SigningKey]:
    long_ago = timezone.now() - AFTERWARDS
    return [key for key, successor in pairwise(keys) if successor.signs_from < long_ago]


def create(signs_from: datetime) -> SigningKey:
    from jwt.algorithms import ECAlgorithm  # It is slow to import.

    private, kid = ec.generate_private_key(ec.SECP256R1()), secrets.token_hex(8)
    public = ECAlgorithm.to_jwk(private.public_key(), as_dict=True)
    pem = private.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    log.record("key.created", log.SYSTEM, kid, {"from": signs_from.isoformat()})
    return SigningKey.objects.create(
        kid=kid,
        public_jwk=public | {"kid": kid, "use": "sig", "alg": ALGORITHM},
        encrypted_private_key=cipher().encrypt(pem).decode(),
        created_at=timezone.now(),
        signs_from=signs_from,
    )
