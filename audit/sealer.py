"""Numbering the events that have been committed, and chaining each to the one before it.

An event is written with a temporary number and a signature of its own, so its writer needs no
lock. Only sealing locks the head.
"""

import json
from typing import Any

from django.db import DataError, connection, transaction
from django.db.models import QuerySet

from audit.lib import buffer, sql
from audit.lib.digests import keyed_digest
from audit.lib.fields import FIRST_TEMPORARY
from audit.models import Event, Head

BATCH = 200
# In place of the seal of an event that was forged, altered or replayed before it was sealed.
REJECTED = "rejected"


def signature_of(event: Event) -> str:
    """Vouches for an event until it is sealed, and is then replaced by the seal."""
    return keyed_digest("unsealed event", signed_text(event, 0))


def seal_of(event: Event, link: str, number: int) -> str:
    return keyed_digest("event", link + signed_text(event, number))


def signed_text(event: Event, number: int) -> str:
    return json.dumps(Event.facts(event) | {"number": number}) + str(event.nonce or "")


def link_after(seal: str) -> str:
    """Only the head stores a link, so whoever cuts off the tail cannot make a head that fits."""
    return keyed_digest("link", seal)


def unsealed() -> QuerySet[Event]:
    return Event.objects.filter(number__gte=FIRST_TEMPORARY)


def sealed() -> QuerySet[Event]:
    """Every event committed so far, under the number that it will keep."""
    seal()
    return Event.objects.filter(number__lt=FIRST_TEMPORARY)


def seal() -> None:
    """Seal every event that was committed before this call.

    Inside a transaction it keeps the head locked until that ends, so call it outside, or last.
    """
    buffer.flush()
    if sql.exists("audit_event", "number >= %s", FIRST_TEMPORARY):
        while seal_batch() == BATCH:
            pass


@transaction.atomic(savepoint=False)
def seal_batch() -> int:
    """Seal the oldest unsealed events, and return how many."""
    head = Head.objects.select_for_update().get_or_create(pk=1)[0]
    # Not only temporary numbers: a forged row may have taken one that is about to be given.
    waiting = Event.objects.filter(number__gt=head.number).order_by("number")
    if not (numbers := list(waiting.values_list("number", flat=True)[:BATCH])):
        return 0
    genuine, changes = signed_among(numbers), []
    times = {event.at for event in genuine.values()}
    earlier = Event.objects.filter(at__in=times).values_list("number", "nonce")
    used = {nonce for number, nonce in earlier if number <= head.number}
    for number in numbers:
        head.number += 1
        if number == head.number:
            continue  # Its seal is left as it is, for `verify` to judge.
        new_seal = REJECTED
        if (event := genuine.get(number)) and event.nonce not in used:
            used.add(event.nonce)
            new_seal = seal_of(event, head.link, head.number)
        changes.append((head.number, new_seal, number))
        head.link = link_after(new_seal)
    with connection.cursor() as cursor:
        renumber = "UPDATE audit_event SET number = %s, seal = %s WHERE number = %s"
        cursor.executemany(renumber, changes)
    head.save()
    return len(numbers)


def signed_among(numbers: list[int]) -> dict[int, Any]:
    """The events whose signatures hold. A row that cannot even be read is not one of them."""
    try:
        rows: Any = Event.objects.filter(number__in=numbers).values_list(named=True)
        return {row.number: row for row in rows if row.seal == signature_of(row)}
    except (AttributeError, DataError, TypeError, ValueError):
        apart = [signed_among([number]) for number in numbers] if len(numbers) > 1 else []
        return {number: row for found in apart for number, row in found.items()}
