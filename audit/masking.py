"""Keeping the values of sensitive arguments out of the text that is logged around them.

Users and models choose those values, so matching by value must never be able to hide what was
approved or executed. It applies to free text and to malformed calls only; the arguments of any
other call are masked by name.
"""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from audit import chain
from audit.lib import buffer, sql
from audit.lib.text import as_text, leaves
from audit.lib.value_search import UNMISTAKABLE_LENGTH, Finder
from audit.models import Event, Payload, Piece, Secret

MASK = "[masked]"
ERASED = {"erased": True}
FREE_TEXT = {
    "text",
    "page",
    "reasoning",
    "calls",
    "notice",
    "comment",
    "result",
    "answer",
    "error",
    "detail",
}
# Marks the details of a call that had no tool or no valid arguments, and so could never have run.
MALFORMED = "malformed"

Mask = Callable[[Any], Any]


def by_name(arguments: dict[str, Any], sensitive: list[str]) -> dict[str, Any]:
    return {name: MASK if name in sensitive else value for name, value in arguments.items()}


def mask_for(conversation: UUID | None) -> Mask:
    return mask_of(secrets_of(conversation) if conversation else set())


class Remembered(threading.local):
    """The secrets of the conversation whose transaction this thread is in."""

    conversation: UUID | None = None
    secrets: set[tuple[str, str]]
    is_valid: Callable[[], Any]


remembered = Remembered()


@contextmanager
def remembering_secrets(conversation: UUID) -> Iterator[None]:
    """Read the conversation's secrets only once. While it is locked, nobody else changes them."""
    if remembered.conversation:
        yield
        return
    remembered.conversation, remembered.is_valid = conversation, lambda: False
    try:
        yield
    finally:
        remembered.conversation, remembered.secrets = None, set()


def remember(conversation: UUID, secrets: set[tuple[str, str]]) -> set[tuple[str, str]]:
    if remembered.conversation == conversation:
        remembered.secrets, remembered.is_valid = secrets, buffer.until_rollback()
    return secrets


def secrets_of(conversation: UUID) -> set[tuple[str, str]]:
    if remembered.conversation == conversation and remembered.is_valid():
        return remembered.secrets
    query = "SELECT name, value FROM audit_secret WHERE conversation = %s"
    return remember(conversation, set(sql.rows(query, conversation.hex)))


def secrets_in(sensitive: Any) -> set[tuple[str, str]]:
    return {(name, as_text(value)) for name, value in leaves(sensitive) if value not in (None, "")}


def mask_of(secrets: set[tuple[str, str]]) -> Mask:
    if not secrets:
        return lambda content: content
    finder = Finder(secrets)

    def mask_key(key: str, position: int) -> str:
        # Numbered, so that two masked keys do not become one.
        is_secret = (
            len(key) >= UNMISTAKABLE_LENGTH and re.search(r"[\d@]", key) and finder.spans(key)
        )
        return f"{finder.replace(key, MASK)} {position}" if is_secret else key

    def mask(content: Any, name: str = "") -> Any:
        if isinstance(content, dict):
            items = enumerate(content.items(), 1)
            return {mask_key(key, position): mask(item, key) for position, (key, item) in items}
        if isinstance(content, list):
            return [mask(item, name) for item in content]
        text = as_text(content)
        if (name, text) in secrets:
            return MASK
        if isinstance(content, str):
            return finder.replace(content, MASK)
        return MASK if len(text) >= UNMISTAKABLE_LENGTH and finder.spans(text) else content

    return mask


def in_free_text(mask: Mask, details: dict[str, Any]) -> dict[str, Any]:
    free = FREE_TEXT | {"arguments"} if details.get(MALFORMED) else FREE_TEXT
    return {key: mask(value) if key in free else value for key, value in details.items()}


@dataclass(frozen=True)
class MaskedAhead:
    """A long value that was masked before any lock was taken, with the secrets known then."""

    value: Any
    secrets: set[tuple[str, str]]
    masked: Any


def masked_ahead(conversation: UUID, value: Any) -> MaskedAhead:
    secrets = secrets_of(conversation)
    return MaskedAhead(value, secrets, mask_of(secrets)(value))


def for_the_log(conversation: UUID | None, details: dict[str, Any]) -> dict[str, Any]:
    secrets = secrets_of(conversation) if conversation else set()
    mask = mask_of(secrets)

    def unless_done(value: Any) -> Any:
        if not isinstance(value, MaskedAhead):
            return mask(value)
        return value.masked if value.secrets == secrets else mask(value.value)

    return in_free_text(unless_done, details)


def learn(conversation: UUID, sensitive: Any) -> list[Event]:
    """Mask these values from now on, and in what was said before, since the user typed them first.

    Return the events that were amended. Decisions never are, nor any call that
    was well formed.
    """
    values = secrets_in(sensitive)
    if not values or not (new := values - (known := secrets_of(conversation))):
        return []
    Secret.objects.bulk_create(Secret(conversation=conversation, name=n, value=v) for n, v in new)
    mask = mask_of(remember(conversation, known | new))

    def amend(payload: Payload | None, change: Mask) -> bool:
        # Amending a payload that someone had tampered with would vouch for it.
        if not (payload and chain.is_genuine(payload, conversation)):
            return False
        if (masked := change(payload.content)) == payload.content:
            return False
        chain.amend([payload], masked)
        return True

    for piece in Piece.objects.filter(conversation=conversation).select_related("payload"):
        amend(piece.payload, mask)
    of_calls = Q(kind="call.ended", status__in=["invalid", "denied"])
    said = Event.objects.filter(Q(call=None) | of_calls, conversation=conversation)
    # In one query, since sealing may renumber them meanwhile.
    said = said.exclude(kind="model.asked").select_related("payload").order_by("number")
    return [
        event
        for event in said
        if (not event.call or MALFORMED in (event.details or {}))
        and amend(event.payload, lambda details: in_free_text(mask, details))
    ]


def payloads_of(conversation: UUID) -> QuerySet[Payload]:
    of_events = Event.objects.filter(conversation=conversation).values("payload")
    of_pieces = Piece.objects.filter(conversation=conversation).values("payload")
    return Payload.objects.filter(Q(pk__in=of_events) | Q(pk__in=of_pieces))


def erase(conversation: UUID) -> None:
    """Remove all that was said and done. Who, what and when stay, and the chain still verifies."""
    events = Event.objects.filter(conversation=conversation).values("payload")
    payloads_of(conversation).exclude(pk__in=events).delete()
    chain.amend(list(payloads_of(conversation).only("pk")), ERASED)
    for model in (Piece, Secret):
        model.objects.filter(conversation=conversation).delete()
    remember(conversation, set())
