"""Telling open pages that something changed. An event may be lost: the database is the truth."""

import asyncio
import logging
import threading
from typing import Any
from uuid import UUID

from channels.layers import get_channel_layer
from django.db import transaction

logger = logging.getLogger(__name__)

QUEUE_GROUP = "approvals"
BACKLOG = 10_000


class Sender:
    """Sends in order from one long-lived event loop, so that no worker waits for a socket."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.backlog: asyncio.Queue[tuple[str, dict[str, Any]]] = asyncio.Queue()
        self.task = asyncio.run_coroutine_threadsafe(self.send_forever(), loop)

    def put(self, group: str, event: dict[str, Any]) -> None:
        if self.backlog.qsize() < BACKLOG:
            self.loop.call_soon_threadsafe(self.backlog.put_nowait, (group, event))

    async def send_forever(self) -> None:
        while True:
            group, event = await self.backlog.get()
            try:
                await get_channel_layer().group_send(group, event)
            except Exception as error:
                logger.warning("A page update was not sent: %s", error)


sender: Sender | None = None
sender_lock = threading.Lock()


def send_from(loop: asyncio.AbstractEventLoop) -> None:
    """The in-memory channel layer works only from the loop that its sockets live on."""
    global sender
    sender = Sender(loop)


def send(group: str, event: dict[str, Any]) -> None:
    with sender_lock:
        if not sender:
            loop = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, daemon=True).start()
            send_from(loop)
    assert sender
    sender.put(group, event)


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
