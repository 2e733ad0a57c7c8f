"""What a load balancer or a supervisor asks, and whether Redis can be reached."""

import redis
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse

from audit.models import Head
from chat import process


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
    except redis.RedisError:
        return not_ready("Redis cannot be reached")
    return JsonResponse({"status": "ok"})


def not_ready(why: str) -> JsonResponse:
    return JsonResponse({"status": why}, status=503)


def redis_client() -> redis.Redis:
    return redis.from_url(settings.REDIS_URL, socket_connect_timeout=2, socket_timeout=2)


def ping_redis() -> None:
    with redis_client() as client:
        client.ping()


def require_redis() -> None:
    try:
        ping_redis()
    except (redis.RedisError, ValueError) as error:
        raise ImproperlyConfigured(f"REDIS_URL cannot be used: {error}") from None
