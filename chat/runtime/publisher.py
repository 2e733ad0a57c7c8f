"""Carrying events from any thread to their subscribers, in this process or through Redis.

With Redis, every web process gets every event and hands it to its own subscribers. So all that is
waiting goes in one message, however many conversations it concerns.
"""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from queue import SimpleQueue
from typing import Any

import redis
from channels.layers import get_channel_layer
from django.conf import settings

logger = logging.getLogger(__name__)

GROUP = "events"
BACKLOG, SEND_SECONDS, GATHER_SECONDS = 10_000, 5, 0.01

# Events, each after its topic.
Batch = Sequence[tuple[str, Any]]
Subscriber = Callable[[Any], None]

backlog: SimpleQueue[Batch] = SimpleQueue()
subscribers: dict[str, set[Subscriber]] = {}
# The event loop that this process's subscribers live on, and its task that listens to Redis.
socket_loop: asyncio.AbstractEventLoop | None = None
relay: asyncio.Task[None] | None = None
joining = asyncio.Lock()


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
    async with joining:
        if settings.REDIS_URL and (not relay or relay.done()):
            channel = await get_channel_layer().new_channel()
            await get_channel_layer().group_add(GROUP, channel)
            relay = asyncio.create_task(relay_forever(channel))
    for topic in topics:
        subscribers.setdefault(topic, set()).add(subscriber)
    try:
        yield
    finally:
        for topic in topics:
            subscribers[topic].remove(subscriber)
            if not subscribers[topic]:
                del subscribers[topic]


async def relay_forever(channel: str) -> None:
    layer = get_channel_layer()
    while True:
        try:
            deliver((await layer.receive(channel))["batch"])
        except Exception as error:  # Every page of this process depends on this task.
            logger.warning("Some page updates were not received: %r", error)
            await asyncio.sleep(GATHER_SECONDS)


def publish_forever() -> None:
    layer, loop = get_channel_layer(), asyncio.new_event_loop()

    async def publish(batch: Batch) -> None:
        message = {"type": "events", "batch": batch}
        async with asyncio.timeout(SEND_SECONDS):
            try:
                await layer.group_send(GROUP, message)
            except redis.ConnectionError:  # Only using a connection shows that Redis has restarted.
                await layer.group_send(GROUP, message)

    while True:
        batches = [backlog.get(), *(backlog.get() for _ in range(backlog.qsize()))]
        try:
            loop.run_until_complete(publish([one for batch in batches for one in batch]))
        except Exception as error:  # This thread must outlive any failure, or no page is updated.
            logger.warning("Some page updates were not sent: %r", error)
        if len(batches) > 1:  # It is busy, and fewer messages cost less.
            time.sleep(GATHER_SECONDS)


thread, starting = threading.Thread(target=publish_forever, daemon=True), threading.Lock()
