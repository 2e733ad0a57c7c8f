"""Keeping the values of sensitive arguments out of everything that is logged."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from audit import chain
from audit.models import Event, Payload, Piece, Secret
from audit.text import as_text, leaves, to_json

MASK = "[masked]"
# Shorter values turn up by chance: inside other words, or (shorter still) as other words.
UNMISTAKABLE_LENGTH = 6
RECOGNISABLE_LENGTH = 3


def patterns(name: str, value: str) -> Iterator[str]:
    """The value as people type it, and as it looks inside JSON that is itself a string."""
    spellings = {value, to_json(value)[1:-1], json.dumps(value)[1:-1]}
    pattern = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    digits = re.sub(r"[ -]", "", value)
    if digits.isdecimal() and len(digits) >= UNMISTAKABLE_LENGTH:
        yield "[ -]?".join(digits)
    elif len(value) >= UNMISTAKABLE_LENGTH:
        yield pattern
    elif len(value) >= RECOGNISABLE_LENGTH:
        yield rf"(?<![^\W_])(?:{pattern})(?![^\W_])"
    else:
        for gap in ["", " ", '"', ' "']:
            yield rf'(?<="{re.escape(name)}":{gap})(?:{pattern})(?!\w)'


def mask_for(conversation: UUID | None) -> Callable[[Any], Any]:
    stored = Secret.objects.filter(conversation=conversation) if conversation else []
    secrets = {(secret.name, secret.value) for secret in stored}
    if not secrets:
        return lambda content: content
    longest_first = sorted(secrets, key=lambda secret: -len(secret[1]))
    found = [pattern for secret in longest_first for pattern in patterns(*secret)]
    anywhere = re.compile("|".join(found), re.IGNORECASE)

    def mask(content: Any, name: str = "") -> Any:
        if isinstance(content, dict):
            return {key: mask(item, key) for key, item in content.items()}
        if isinstance(content, list):
            return [mask(item, name) for item in content]
        text = as_text(content)
        if (name, text) in secrets:
            return MASK
        if isinstance(content, str):
            return anywhere.sub(MASK, content)
        return MASK if len(text) >= UNMISTAKABLE_LENGTH and anywhere.search(text) else content

    return mask


def payloads_of(conversation: UUID) -> QuerySet[Payload]:
    of_events = Event.objects.filter(conversation=conversation).values("payload")
    of_pieces = Piece.objects.filter(conversation=conversation).values("payload")
    return Payload.objects.filter(Q(pk__in=of_events) | Q(pk__in=of_pieces))


def learn(conversation: UUID, sensitive: dict[str, Any]) -> None:
    """Mask these values from now on, and in what is already logged: the user typed them first."""
    values = {
        (name, as_text(value)) for name, value in leaves(sensitive) if value not in (None, "")
    }
    if not values:
        return
    known = Secret.objects.filter(conversation=conversation).values_list("name", "value")
    if not (new := values - set(known)):
        return
    Secret.objects.bulk_create(Secret(conversation=conversation, name=n, value=v) for n, v in new)
    mask = mask_for(conversation)
    for digest in list(payloads_of(conversation).values_list("pk", flat=True)):
        payload = Payload.objects.get(pk=digest)
        # Amending a payload that someone had tampered with would vouch for it.
        if chain.is_genuine(payload, conversation):
            masked = mask(payload.content)
            if masked != payload.content:
                chain.amend(payload, masked)


def erase(conversation: UUID) -> None:
    """Remove all that was said and done. Who, what and when stay, and the chain still verifies."""
    events = Event.objects.filter(conversation=conversation).values("payload")
    payloads_of(conversation).exclude(pk__in=events).delete()
    for digest in list(payloads_of(conversation).values_list("pk", flat=True)):
        chain.amend(Payload(digest), {"erased": True})
    for model in (Piece, Secret):
        model.objects.filter(conversation=conversation).delete()
