"""Seals that tie each event to the one before it, under a key that the database never sees."""

import hmac
import json
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet

from audit.models import Event, Head, Payload
from audit.text import to_json

BATCH = 100


class Altered(Exception):
    pass


def keyed_digest(purpose: str, text: str) -> str:
    message = f"{purpose}\n{text}".encode()
    return hmac.new(settings.AGENTSITE_AUDIT_KEY.encode(), message, "sha256").hexdigest()


def payload_digest(body: str, conversation: UUID | None) -> str:
    """Conversations share no payload, so that one can be erased without touching another."""
    return keyed_digest(f"payload {conversation}", body)


def payload_of(content: Any, conversation: UUID | None) -> Payload:
    body = to_json(content)
    return Payload(payload_digest(body, conversation), body)


def amend(payload: Payload, content: Any) -> None:
    payload.body = to_json(content)
    payload.amendment = keyed_digest("amendment", payload.digest + payload.body)
    payload.save(force_update=True)


def is_genuine(payload: Payload | None, conversation: UUID | None) -> bool:
    if not payload:
        return False
    if payload.amendment:
        return payload.amendment == keyed_digest("amendment", payload.digest + payload.body)
    return payload.digest == payload_digest(payload.body, conversation)


def seal(event: Event, link: str) -> str:
    return keyed_digest("event", link + json.dumps(event.facts()))


def link_after(event: Event) -> str:
    """Only the head stores a link, so whoever cuts off the tail cannot make a head that fits."""
    return keyed_digest("link", event.seal)


def in_order(events: QuerySet[Event]) -> Iterator[Event]:
    """Oldest first, a batch at a time, with no cursor held open in between."""
    events = events.select_related("payload").order_by("number")
    batch = list(events[:BATCH])
    while batch:
        yield from batch
        batch = list(events.filter(number__gt=batch[-1].number)[:BATCH])


def verify(noted: tuple[int, str] | None = None) -> tuple[int, str]:
    """Return the last event's number and seal, or raise `Altered` naming the first that is wrong.

    `noted` is what an earlier run returned. Only that can show a rollback to an older backup.
    """
    newest = Event.objects.order_by("-number").values_list("number", flat=True).first() or 0
    head = Head.objects.first() or Head()
    # The head was read second, so events written meanwhile cannot put it behind `newest`.
    count, last_seal, link = 0, "", ""
    for event in in_order(Event.objects.filter(number__lte=max(newest, head.number))):
        count += 1
        if event.number > count:
            raise Altered(f"Audit event {count} is missing.")
        if event.seal != seal(event, link):
            raise Altered(f"Audit event {event.number} was altered, or the audit key has changed.")
        if not is_genuine(event.payload, event.conversation):
            raise Altered(f"The details of audit event {count} were altered or removed.")
        if noted and noted[0] == count and noted[1] != event.seal:
            raise Altered(f"Audit event {count} is not the one that was noted as the head.")
        last_seal, link = event.seal, link_after(event)
    # A site's first start writes events, so an empty log has been emptied.
    if not count or (count, link) != (head.number, head.link) or (noted and noted[0] > count):
        raise Altered(f"The end of the audit log was altered: event {count + 1} is missing.")
    return count, last_seal
