"""Carrying events from any thread to their subscribers, in this process or through Redis.

With Redis, every web process gets every event and hands it to its own subscribers. So all that is
waiting goes in one message, however many conversations it concerns.
"""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from queue import SimpleQueue
from typing import Any
from urllib.parse import urlsplit

import msgspec
from django.conf import settings

from audit.lib.text import json_bytes

logger = logging.getLogger(__name__)

BACKLOG, PATIENCE_SECONDS, GATHER_SECONDS, RECONNECT_SECONDS = 10_000, 5, 0.01, 0.5

# Events, each after its topic.
Batch = Sequence[tuple[str, Any]]
Subscriber = Callable[[Any], None]

backlog: SimpleQueue[Batch] = SimpleQueue()
subscribers: dict[str, set[Subscriber]] = {}
# The event loop that this process's subscribers live on, and its task that listens to Redis.
socket_loop: asyncio.AbstractEventLoop | None = None
relay: asyncio.Task[None] | None = None
is_listening = asyncio.Event()
# By the monotonic clock. Any event before that may have been missed.
listening_since = 0.0


def send(batch: Batch) -> None:
    """Send events in order, without waiting for Redis or for any subscriber."""
    if settings.REDIS_URL:
        with starting:
            if not thread.ident:
                thread.start()
        if backlog.qsize() < BACKLOG:
            backlog.put(batch)
    elif socket_loop and any(topic in subscribers for topic, _ in batch):
        socket_loop.call_soon_threadsafe(deliver, batch)


def deliver(batch: Batch) -> None:
    for topic, event in batch:
        for subscriber in subscribers.get(topic, ()):
            subscriber(event)


@asynccontextmanager
async def subscription(topics: Iterable[str], subscriber: Subscriber) -> AsyncIterator[None]:
    """Meanwhile, call `subscriber` on this event loop with each event. It must return at once."""
    global socket_loop, relay
    socket_loop, topics = asyncio.get_running_loop(), set(topics)
    if settings.REDIS_URL and not is_listening.is_set():
        relay = relay or asyncio.create_task(relay_forever())
        with suppress(TimeoutError):  # A page works without events, only slowly.
            await asyncio.wait_for(is_listening.wait(), PATIENCE_SECONDS)
    for topic in topics:
        subscribers.setdefault(topic, set()).add(subscriber)
    try:
        yield
    finally:
        for topic in topics:
            subscribers[topic].remove(subscriber)
            if not subscribers[topic]:
                del subscribers[topic]


def channel() -> str:
    """Redis publishes across its databases, and another site may have the next one."""
    return f"agentsite.{urlsplit(settings.REDIS_URL).path.strip('/') or 0}.events"


def connect(library: Any, timeout: float | None) -> Any:
    return library.from_url(
        settings.REDIS_URL,
        socket_timeout=timeout,
        socket_connect_timeout=PATIENCE_SECONDS,
        socket_keepalive=True,
    )


async def relay_forever() -> None:
    import redis.asyncio  # It is slow to import.

    global listening_since
    while True:
        try:
            async with connect(redis.asyncio, None) as client, client.pubsub() as line:
                await line.subscribe(channel())
                async for message in line.listen():
                    is_listening.set()
                    if message["type"] == "message":
                        deliver(msgspec.json.decode(message["data"]))
                    elif message["type"] == "subscribe":
                        listening_since = time.monotonic()
        except Exception as error:  # Every page of this process depends on this task.
            if is_listening.is_set():
                logger.warning("Some page updates may not be received: %r", error)
            is_listening.clear()
            await asyncio.sleep(RECONNECT_SECONDS)


def publish_forever() -> None:
    import redis

    client, name = connect(redis, PATIENCE_SECONDS), channel()
    while True:
        batches = [backlog.get(), *(backlog.get() for _ in range(backlog.qsize()))]
        try:
            client.publish(name, json_bytes([one for batch in batches for one in batch]))
        except Exception as error:  # This thread must outlive any failure, or no page is updated.
            logger.warning("Some page updates were not sent: %r", error)
        if len(batches) > 1:  # It is busy, and fewer messages cost less.
            time.sleep(GATHER_SECONDS)


thread, starting = threading.Thread(target=publish_forever, daemon=True), threading.Lock()
