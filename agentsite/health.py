import redis
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse

from audit.models import Head


def healthz(request: HttpRequest) -> JsonResponse:
    """200 once a message can be taken."""
    try:
        Head.objects.exists()
        if settings.REDIS_URL:
            ping_redis()
    except DatabaseError:
        return JsonResponse({"status": "the database cannot be reached"}, status=503)
    except redis.RedisError:
        return JsonResponse({"status": "Redis cannot be reached"}, status=503)
    return JsonResponse({"status": "ok"})


def ping_redis() -> None:
    with redis.from_url(settings.REDIS_URL, socket_connect_timeout=2, socket_timeout=2) as client:
        client.ping()


def require_redis() -> None:
    try:
        ping_redis()
    except (redis.RedisError, ValueError) as error:
        raise ImproperlyConfigured(f"REDIS_URL cannot be used: {error}") from None
