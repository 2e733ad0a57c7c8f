"""Counting the workers that take tasks. Each keeps a key in Redis from expiring."""

import uuid
from contextlib import suppress

import redis
from django.conf import settings

from agentsite.server.health import redis_client
from chat.runtime import process

PREFIX = "agentsite.worker."
BEAT_SECONDS = 5


def beat_until_draining() -> None:
    key = f"{PREFIX}{uuid.uuid4()}"
    with redis_client() as client:
        while not process.draining.is_set():
            with suppress(redis.RedisError):  # Celery already complains of that.
                client.set(key, 1, ex=3 * BEAT_SECONDS)
            process.draining.wait(BEAT_SECONDS)
        with suppress(redis.RedisError):
            client.delete(key)


def workers_alive() -> int:
    if not settings.REDIS_URL:
        return int(not process.draining.is_set())
    try:
        with redis_client() as client:
            return len(set(client.scan_iter(f"{PREFIX}*", count=1000)))
    except redis.RedisError:  # Then none of them can be given a task.
        return 0
