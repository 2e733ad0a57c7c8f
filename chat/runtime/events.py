"""What has changed, as plain JSON data, for whoever subscribes to a conversation or a user.

Events leave when their transaction commits, all together. Any of them may be lost, and those of
two processes may cross, so a subscriber that is in doubt reads the database.
"""

import threading
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any, Literal, NotRequired, TypedDict
from uuid import UUID
from weakref import WeakKeyDictionary

from django.db import transaction
from django.utils import timezone

from chat.models import Call, Conversation, Message, Turn
from chat.runtime import publisher

QUEUE_TOPIC, INBOX_TOPIC = "approvals", "inbox"
QUIET_FOR = timedelta(seconds=1)


class MessageAdded(TypedDict):
    type: Literal["message_added"]
    id: int
    turn: int
    role: str
    text: str
    author: str
    is_edit: bool
    created_at: str
    citations: NotRequired[list[dict[str, Any]]]


class MessageRated(TypedDict):
    type: Literal["message_rated"]
    id: int


class CallChanged(TypedDict):
    """Arguments and results stay in the database, since they can be secret or very long."""

    type: Literal["call_changed"]
    id: str
    message: int
    name: str
    status: str


class TurnChanged(TypedDict):
    """`at` is when, in Unix time, which shows that two events have crossed."""

    type: Literal["turn_changed"]
    id: int
    status: str
    progress: str
    draft_key: str
    at: float


class TextWritten(TypedDict):
    """Part of the answer that `Turn.draft_key` names, from `offset` on. Parts overlap."""

    type: Literal["text_written"]
    draft_key: str
    offset: int
    text: str


class TitleChanged(TypedDict):
    type: Literal["title_changed"]
    title: str


class ListChanged(TypedDict):
    """With `on_top`, all that has changed is that this conversation is now the user's first."""

    type: Literal["list_changed"]
    on_top: str | None


class Changed(TypedDict):
    """Something that no other event describes. It has to be read from the database."""

    type: Literal["conversation_changed", "queue_changed", "inbox_changed", "access_changed"]


Event = (
    MessageAdded
    | MessageRated
    | CallChanged
    | TurnChanged
    | TextWritten
    | TitleChanged
    | ListChanged
    | Changed
)


class Unsent(threading.local):
    """This thread's events, by their commit hooks. A rollback drops a hook, and so its event."""

    def __init__(self) -> None:
        self.events: WeakKeyDictionary[Callable[[], None], tuple[str, Event]] = WeakKeyDictionary()


unsent = Unsent()


def on_commit(topic: str, event: Event) -> None:
    def send_all() -> None:
        if batch := list(unsent.events.values()):
            unsent.events.clear()
            publisher.send(batch)

    unsent.events[send_all] = topic, event
    transaction.on_commit(send_all)


def topic_of(conversation_id: UUID) -> str:
    return f"conversation.{conversation_id}"


def topic_of_user(user_id: int) -> str:
    return f"user.{user_id}"


def topic_of_call(call_id: UUID) -> str:
    """Only for a call through the gateway. A chat's are told of under their conversation."""
    return f"call.{call_id}"


def message_added(message: Message) -> None:
    event = MessageAdded(
        type="message_added",
        id=message.pk,
        turn=message.turn_id,
        role=str(message.role),
        text=str(message.text),
        author=message.author_name,
        is_edit=message.is_edit,
        created_at=message.created_at.isoformat(),
    )
    if message.citations:
        event["citations"] = message.citations
    on_commit(topic_of(message.conversation_id), event)


def message_rated(conversation_id: UUID, message_id: int) -> None:
    on_commit(topic_of(conversation_id), MessageRated(type="message_rated", id=message_id))


def is_quiet(call: Call) -> bool:
    """An outside agent's read has no events in its first second, unless it needs a person.

    Most end by then, in sight of their caller. Only a retry waits for one, and it looks often.
    """
    needs_nobody = call.is_read and not (call.expires_at or call.question)
    return needs_nobody and timezone.now() - call.created_at < QUIET_FOR


def call_changed(call: Call) -> None:
    if call.conversation_id and call.message_id:
        event = CallChanged(
            type="call_changed",
            id=str(call.pk),
            message=call.message_id,
            name=call.name,
            status=str(call.status),
        )
        on_commit(topic_of(call.conversation_id), event)
    elif not (call.turn_id or is_quiet(call)):
        on_commit(topic_of_call(call.pk), Changed(type="conversation_changed"))


def turn_changed(turn: Turn) -> None:
    event = TurnChanged(
        type="turn_changed",
        id=turn.pk,
        status=str(turn.status),
        progress=str(turn.progress),
        draft_key=turn.draft_key,
        at=time.time(),
    )
    on_commit(topic_of(turn.conversation_id), event)


def text_written(conversation_id: UUID, key: str, offset: int, text: str) -> None:
    event = TextWritten(type="text_written", draft_key=key, offset=offset, text=text)
    publisher.send([(topic_of(conversation_id), event)])


def title_changed(conversation: Conversation) -> None:
    on_commit(
        topic_of(conversation.pk), TitleChanged(type="title_changed", title=conversation.title)
    )


def conversation_changed(conversation_id: UUID) -> None:
    on_commit(topic_of(conversation_id), Changed(type="conversation_changed"))


def list_changed(user_id: int, on_top: UUID | None = None) -> None:
    event = ListChanged(type="list_changed", on_top=str(on_top) if on_top else None)
    on_commit(topic_of_user(user_id), event)


def access_changed(user_id: int) -> None:
    """Have each of the user's sockets check its sign-in again, and close if that has ended."""
    on_commit(topic_of_user(user_id), Changed(type="access_changed"))


def access_changed_for_all(user_ids: list[int]) -> None:
    """The same for thousands, with no work for each of them before the commit."""
    event = Changed(type="access_changed")
    transaction.on_commit(lambda: publisher.send([(topic_of_user(key), event) for key in user_ids]))


def queue_changed() -> None:
    on_commit(QUEUE_TOPIC, Changed(type="queue_changed"))


def inbox_changed() -> None:
    on_commit(INBOX_TOPIC, Changed(type="inbox_changed"))
