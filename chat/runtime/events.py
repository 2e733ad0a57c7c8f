"""Telling open pages that something changed. An event may be lost: the database is the truth."""

from typing import Any
from uuid import UUID

from django.db import transaction

from chat.models import Call, Message, Turn
from chat.runtime import publisher

QUEUE_GROUP = "approvals"


def group_of(conversation_id: UUID) -> str:
    return f"conversation.{conversation_id}"


def group_of_user(user_id: int) -> str:
    return f"user.{user_id}"


def on_commit(group: str, kind: str, **facts: Any) -> None:
    transaction.on_commit(lambda: publisher.send(group, {"type": kind, **facts}))


def access_changed(user_id: int) -> None:
    """Each of the user's sockets checks its sign-in again, and closes if that has ended."""
    on_commit(group_of_user(user_id), "recheck")


def list_changed(user_id: int, on_top: UUID | None = None) -> None:
    """With `on_top`, all that has changed is that this conversation is now the first."""
    on_commit(group_of_user(user_id), "listed", on_top=on_top and str(on_top))


def message_rated(conversation_id: UUID, message_id: int) -> None:
    on_commit(group_of(conversation_id), "rated", message=message_id)


def conversation_changed(conversation_id: UUID) -> None:
    on_commit(group_of(conversation_id), "changed")


def message_added(message: Message) -> None:
    conversation_changed(message.conversation_id)


def call_changed(call: Call) -> None:
    conversation_changed(call.conversation_id)


def turn_changed(turn: Turn) -> None:
    conversation_changed(turn.conversation_id)


def queue_changed() -> None:
    on_commit(QUEUE_GROUP, "changed")


def text_written(conversation_id: UUID, key: str, offset: int, text: str) -> None:
    event = {"type": "text", "key": key, "offset": offset, "text": text}
    publisher.send(group_of(conversation_id), event)
