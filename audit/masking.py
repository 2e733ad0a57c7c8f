"""Keeping the values of sensitive arguments out of the text that is logged around them.

Users and models choose those values, so matching by value must never be able to hide what was
approved or executed. It applies to free text only; a call's own arguments are masked by name.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus
from uuid import UUID

from django.db.models import Q, QuerySet

from audit import chain, prepared
from audit.models import Event, Payload, Piece, Secret
from audit.text import as_text, leaves, to_json

MASK = "[masked]"
FREE_TEXT = {
    "text",
    "reasoning",
    "calls",
    "notice",
    "comment",
    "result",
    "answer",
    "error",
    "detail",
}
# Shorter values turn up by chance: inside other words, or (shorter still) as other words.
UNMISTAKABLE_LENGTH = 6
RECOGNISABLE_LENGTH = 3

Mask = Callable[[Any], Any]


def by_name(arguments: dict[str, Any], sensitive: list[str]) -> dict[str, Any]:
    return {name: MASK if name in sensitive else value for name, value in arguments.items()}


def patterns(name: str, value: str) -> Iterator[str]:
    """The value as people type it, in an address, and inside JSON that is itself a string."""
    spellings = {
        value,
        to_json(value)[1:-1],
        json.dumps(value)[1:-1],
        quote(value, ""),
        quote_plus(value),
    }
    pattern = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    code = re.sub(r"[ -]", "", value)
    if re.fullmatch(r"[A-Za-z0-9]{6,64}", code):
        yield "[ -]?".join(code)
    if len(value) >= UNMISTAKABLE_LENGTH:
        yield pattern
    elif len(value) >= RECOGNISABLE_LENGTH:
        yield rf"(?<![^\W_])(?:{pattern})(?![^\W_])"
    else:
        for gap in ["", " ", '"', ' "']:
            yield rf'(?<="{re.escape(name)}":{gap})(?:{pattern})(?!\w)'


def mask_for(conversation: UUID | None) -> Mask:
    return mask_of(secrets_of(conversation) if conversation else set())


def secrets_of(conversation: UUID) -> set[tuple[str, str]]:
    return set(stored_secrets(conversation))


@prepared.query
def stored_secrets(conversation: UUID) -> QuerySet[Secret, tuple[str, str]]:
    return Secret.objects.filter(conversation=conversation).values_list("name", "value")


def secrets_in(sensitive: Any) -> set[tuple[str, str]]:
    return {(name, as_text(value)) for name, value in leaves(sensitive) if value not in (None, "")}


def mask_of(secrets: set[tuple[str, str]]) -> Mask:
    if not secrets:
        return lambda content: content
    longest_first = sorted(secrets, key=lambda secret: -len(secret[1]))
    found = [pattern for secret in longest_first for pattern in patterns(*secret)]
    anywhere = re.compile("|".join(found), re.IGNORECASE)

    def mask_key(key: str, position: int) -> str:
        # Numbered, so that two masked keys do not become one.
        is_secret = (
            len(key) >= UNMISTAKABLE_LENGTH and re.search(r"[\d@]", key) and anywhere.search(key)
        )
        return f"{anywhere.sub(MASK, key)} {position}" if is_secret else key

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
            return anywhere.sub(MASK, content)
        return MASK if len(text) >= UNMISTAKABLE_LENGTH and anywhere.search(text) else content

    return mask


def in_free_text(mask: Mask, details: dict[str, Any]) -> dict[str, Any]:
    return {key: mask(value) if key in FREE_TEXT else value for key, value in details.items()}


def learn(conversation: UUID, sensitive: dict[str, Any]) -> list[int]:
    """Mask these values from now on, and in what was said before, since the user typed them first.

    Return the numbers of the events that were amended. Calls and decisions never are.
    """
    values = secrets_in(sensitive)
    if not values or not (new := values - secrets_of(conversation)):
        return []
    Secret.objects.bulk_create(Secret(conversation=conversation, name=n, value=v) for n, v in new)
    mask = mask_for(conversation)

    def amend(payload: Payload | None, change: Mask) -> bool:
        # Amending a payload that someone had tampered with would vouch for it.
        if not (payload and chain.is_genuine(payload, conversation)):
            return False
        if (masked := change(payload.content)) == payload.content:
            return False
        chain.amend(payload, masked)
        return True

    for piece in Piece.objects.filter(conversation=conversation).select_related("payload"):
        amend(piece.payload, mask)
    said = Event.objects.filter(conversation=conversation, call=None).exclude(kind="model.asked")
    return [
        event.number
        for event in chain.in_order(said)
        if amend(event.payload, lambda details: in_free_text(mask, details))
    ]


def payloads_of(conversation: UUID) -> QuerySet[Payload]:
    of_events = Event.objects.filter(conversation=conversation).values("payload")
    of_pieces = Piece.objects.filter(conversation=conversation).values("payload")
    return Payload.objects.filter(Q(pk__in=of_events) | Q(pk__in=of_pieces))


def erase(conversation: UUID) -> None:
    """Remove all that was said and done. Who, what and when stay, and the chain still verifies."""
    events = Event.objects.filter(conversation=conversation).values("payload")
    payloads_of(conversation).exclude(pk__in=events).delete()
    for digest in list(payloads_of(conversation).values_list("pk", flat=True)):
        chain.amend(Payload(digest), {"erased": True})
    for model in (Piece, Secret):
        model.objects.filter(conversation=conversation).delete()
