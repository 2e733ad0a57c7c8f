"""Telling open pages that something changed. An event may be lost: the database is the truth."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any
from uuid import UUID

import redis
from channels.layers import get_channel_layer
from django.conf import settings
from django.db import transaction

logger = logging.getLogger(__name__)

QUEUE_GROUP = "approvals"
BACKLOG = 10_000
REDIS_PREFIX = "asgi__group__"


Addressed = tuple[str, dict[str, Any]]
backlog: SimpleQueue[Addressed] = SimpleQueue()
# Without Redis, the event loop that this process's sockets live on, if it has any.
socket_loop: asyncio.AbstractEventLoop | None = None


def send(group: str, event: dict[str, Any]) -> None:
    """Events leave in order, and no worker waits for a socket."""
    if settings.REDIS_URL:
        start_publishing()
        if backlog.qsize() < BACKLOG:
            backlog.put((group, event))
    elif socket_loop:
        asyncio.run_coroutine_threadsafe(get_channel_layer().group_send(group, event), socket_loop)


def waiting() -> Iterator[Addressed]:
    with suppress(Empty):
        while True:
            yield backlog.get_nowait()


def start_publishing() -> None:
    with starting:
        if not publisher.ident:
            publisher.start()


def publish_forever() -> None:
    """As the layer's `group_send` does, but all that is waiting in one round trip."""
    layer, client = get_channel_layer(), redis.from_url(settings.REDIS_URL, socket_timeout=5)
    while True:
        batch = client.pipeline(transaction=False)
        for group, event in [backlog.get(), *waiting()]:
            batch.publish(f"{REDIS_PREFIX}{group}", layer.serialize(event))
        try:
            batch.execute()
        except redis.RedisError as error:
            logger.warning("Some page updates were not sent: %s", error)


publisher, starting = threading.Thread(target=publish_forever, daemon=True), threading.Lock()


def group_of(conversation_id: UUID) -> str:
    return f"conversation.{conversation_id}"


def group_of_user(user_id: int) -> str:
    return f"user.{user_id}"


def access_changed(user_id: int) -> None:
    """Each of the user's sockets checks its sign-in again, and closes if that has ended."""
    transaction.on_commit(lambda: send(group_of_user(user_id), {"type": "recheck"}))


def list_changed(user_id: int, on_top: UUID | None = None) -> None:
    """With `on_top`, all that has changed is that this conversation is now the first."""
    event = {"type": "listed", "on_top": on_top and str(on_top)}
    transaction.on_commit(lambda: send(group_of_user(user_id), event))


def message_rated(conversation_id: UUID, message_id: int) -> None:
    event = {"type": "rated", "message": message_id}
    transaction.on_commit(lambda: send(group_of(conversation_id), event))


def conversation_changed(conversation_id: UUID) -> None:
    transaction.on_commit(lambda: send(group_of(conversation_id), {"type": "changed"}))


def queue_changed() -> None:
    transaction.on_commit(lambda: send(QUEUE_GROUP, {"type": "changed"}))


def text_written(conversation_id: UUID, key: str, offset: int, text: str) -> None:
    send(group_of(conversation_id), {"type": "text", "key": key, "offset": offset, "text": text})
