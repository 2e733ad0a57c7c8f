"""Counting the workers that take tasks. Each keeps a key in Redis from expiring."""

import uuid
from contextlib import suppress

from django.conf import settings

from agentsite.server.health import redis_client
from chat.runtime import process

PREFIX = "agentsite.worker."
BEAT_SECONDS = 5


def beat_until_draining() -> None:
    key = f"{PREFIX}{uuid.uuid4()}"
    while not process.draining.is_set():
        with suppress(ConnectionError), redis_client() as client:  # Celery complains of a failure.
            client.set(key, 1, ex=3 * BEAT_SECONDS)
        process.draining.wait(BEAT_SECONDS)
    with suppress(ConnectionError), redis_client() as client:
        client.delete(key)


def workers_alive() -> int:
    if not settings.REDIS_URL:
        return int(not process.draining.is_set())
    try:
        with redis_client() as client:
            return len(set(client.scan_iter(f"{PREFIX}*", count=1000)))
    except ConnectionError:  # Then none of them can be given a task.
        return 0
