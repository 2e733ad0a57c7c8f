"""Carrying events from any thread to the sockets, in this process or through Redis."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import redis
from channels.layers import get_channel_layer
from django.conf import settings

logger = logging.getLogger(__name__)

BACKLOG = 10_000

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
        if not thread.ident:
            thread.start()


def publish_forever() -> None:
    """As the layer's `group_send` does, but all that is waiting in one round trip."""
    layer, client = get_channel_layer(), redis.from_url(settings.REDIS_URL, socket_timeout=5)
    prefix = settings.CHANNEL_LAYERS["default"]["CONFIG"]["prefix"]
    while True:
        batch = client.pipeline(transaction=False)
        for group, event in [backlog.get(), *waiting()]:
            batch.publish(f"{prefix}__group__{group}", layer.serialize(event))
        try:
            batch.execute()
        except redis.RedisError as error:
            logger.warning("Some page updates were not sent: %s", error)


thread, starting = threading.Thread(target=publish_forever, daemon=True), threading.Lock()
