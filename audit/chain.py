"""Seals that tie each event to the one before it, under a key that the database never sees."""

import hmac
import json

from django.conf import settings

from audit.models import Event, Head


class Altered(Exception):
    pass


def keyed_digest(purpose: str, text: str) -> str:
    message = f"{purpose}\n{text}".encode()
    return hmac.new(settings.AGENTSITE_AUDIT_KEY.encode(), message, "sha256").hexdigest()


def seal(event: Event, link: str) -> str:
    return keyed_digest("event", link + json.dumps(event.facts()))


def link_after(event: Event) -> str:
    """Only the head stores a link, so whoever cuts off the tail cannot make a head that fits."""
    return keyed_digest("link", event.seal)


def verify() -> int:
    """Return the number of events, or raise `Altered` naming the first that is wrong."""
    newest = Event.objects.order_by("-number").values_list("number", flat=True).first() or 0
    head = Head.objects.first() or Head()
    # The head was read second, so events written meanwhile cannot put it behind `newest`.
    last = max(newest, head.number)
    events = Event.objects.filter(number__lte=last).select_related("payload").order_by("number")
    count, link = 0, ""
    for event in events.iterator(chunk_size=100):
        count += 1
        if event.number > count:
            raise Altered(f"Audit event {count} is missing.")
        if event.seal != seal(event, link):
            raise Altered(f"Audit event {event.number} was altered, or the audit key has changed.")
        if not event.payload or event.payload_id != keyed_digest("payload", event.payload.body):
            raise Altered(f"The details of audit event {count} were altered or removed.")
        link = link_after(event)
    if (count, link) != (head.number, head.link):
        raise Altered(f"The end of the audit log was altered: event {count + 1} is missing.")
    return count
