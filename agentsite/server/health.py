"""What a load balancer or a supervisor asks, and whether Redis can be reached."""

import os
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connection, transaction
from django.http import HttpRequest, JsonResponse

from agentsite.server import storage_check
from audit.models import Head
from chat.runtime import process

if TYPE_CHECKING:
    from redis import Redis

# More than the longest message needs, with its turn and its events.
TRIAL_BYTES = 512 * 1024
TRUST_SECONDS = 5
written_at = -float("inf")


def alive(request: HttpRequest) -> JsonResponse:
    """Asks nothing of the database or Redis, since restarting this process would not mend them."""
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> JsonResponse:
    """200 once a message can be taken."""
    if process.draining.is_set():
        return not_ready("stopping")
    try:
        Head.objects.exists()
        if settings.REDIS_URL:
            ping_redis()
    except DatabaseError:
        return not_ready("the database cannot be reached")
    except ConnectionError:
        return not_ready("Redis cannot be reached")
    if not can_write():
        return not_ready("the database cannot be written to: its disk is full, or it is read-only")
    if (problem := storage_check.problem()) == storage_check.NOT_SHARED:
        return not_ready(problem)
    # A storage that is down is down for every machine, and chats work without it.
    return JsonResponse({"status": "ok"} | ({"files": problem} if problem else {}))


def can_write() -> bool:
    """Anyone may ask, so a success is trusted for a few seconds."""
    global written_at
    if time.monotonic() - written_at > TRUST_SECONDS:
        try:
            take_room()
        except (OSError, DatabaseError):
            return False
        written_at = time.monotonic()
    return True


def take_room() -> None:
    """Take new room and give it back. On a full disk, changing a row can still succeed."""
    if connection.vendor == "sqlite":
        folder = Path(connection.settings_dict["NAME"]).parent
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(os.urandom(TRIAL_BYTES))  # Zeros might be compressed away.
        return
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(
            f"CREATE UNLOGGED TABLE readiness_{uuid.uuid4().hex} AS "
            f"SELECT repeat('x', 1024) FROM generate_series(1, {TRIAL_BYTES // 1024})"
        )
        transaction.set_rollback(True)


def not_ready(why: str) -> JsonResponse:
    return JsonResponse({"status": why}, status=503)


@contextmanager
def redis_client() -> Iterator["Redis"]:
    """A connection, which raises `ConnectionError` for whatever goes wrong with Redis."""
    import redis  # It takes 7 MB, which a site without Redis is spared.

    try:
        with redis.from_url(settings.REDIS_URL, socket_connect_timeout=2, socket_timeout=2) as one:
            yield one
    except redis.RedisError as error:
        raise ConnectionError(str(error)) from error


def ping_redis() -> None:
    with redis_client() as client:
        client.ping()


def require_redis() -> None:
    try:
        ping_redis()
    except (ConnectionError, ValueError) as error:
        raise ImproperlyConfigured(f"REDIS_URL cannot be used: {error}") from None
