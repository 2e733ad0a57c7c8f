"""The payloads of events, and reading and verifying the chain."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.db import DataError
from django.db.models import Count, F, Min, QuerySet

from audit import sealer
from audit.lib import sql
from audit.lib.digests import keyed_digest
from audit.lib.fields import FIRST_TEMPORARY
from audit.lib.text import to_json
from audit.models import Event, Head, Payload

BATCH = 100
# One query finds this many events, of which `BATCH` are held at a time.
SPAN = 10_000
AMENDED = "audit.amended"
AMENDMENTS_REMEMBERED = 256


class Altered(Exception):
    pass


def payload_digest(body: str, scope: UUID | int | None) -> str:
    """Conversations share no payload, so that one can be erased without touching another."""
    return keyed_digest(f"payload {scope}", body)


def payload_of(content: Any, scope: UUID | int | None) -> Payload:
    body = to_json(content)
    return Payload(payload_digest(body, scope), body, "")


def amendment_of(payload: Payload) -> str:
    return keyed_digest("amendment", payload.digest + payload.body)


def amend(payloads: list[Payload], content: Any) -> None:
    """Give each this content. They must have been read from the database."""
    body = to_json(content)
    for payload in payloads:
        payload.body = body
        payload.amendment = amendment_of(payload)
    with sql.cursor() as cursor:
        change = "UPDATE audit_payload SET body = %s, amendment = %s WHERE digest = %s"
        cursor.executemany(change, [(body, one.amendment, one.digest) for one in payloads])


def is_genuine(payload: Payload | None, scope: UUID | int | None) -> bool:
    if not payload:
        return False
    if payload.amendment:
        return payload.amendment == amendment_of(payload)
    return payload.digest == payload_digest(payload.body, scope)


def proof(event: Event, link: str) -> str:
    """Stands in for the seal of an amended event."""
    return keyed_digest(
        "amended event", link + event.seal + sealer.signed_text(event, event.number)
    )


def proofs_of(number: int) -> str:
    """An amendment's proofs. It cannot itself be amended, so a head noted after it pins them."""
    untouched = Event.objects.filter(kind=AMENDED, amended_in=None, payload__amendment="")
    return untouched.filter(number=number).values_list("payload__body", flat=True).first() or ""


def proof_reader() -> Callable[[int], str]:
    """Gives an amendment's proofs as text, and remembers them, since many events share one."""
    return lru_cache(AMENDMENTS_REMEMBERED)(proofs_of)


def is_sealed(event: Event, link: str, proofs_in: Callable[[int], str]) -> bool:
    if event.amended_in:
        return proof(event, link) in proofs_in(event.amended_in)
    return event.seal == sealer.seal_of(event, link, event.number)


def numbers_in_batches(events: QuerySet[Event]) -> Iterator[list[int]]:
    """Oldest first, with no cursor held open in between.

    Numbers are found many at a time, since with a filter the database may sort all that are left.
    """
    numbers = (events & sealer.sealed()).order_by("number").values_list("number", flat=True)
    span = list(numbers[:SPAN])
    while span:
        for start in range(0, len(span), BATCH):
            yield span[start : start + BATCH]
        span = list(numbers.filter(number__gt=span[-1])[:SPAN])


def in_order(events: QuerySet[Event]) -> Iterator[Event]:
    return read_from(Event.objects.select_related("payload").order_by("number"), events)


def rows_in_order(events: QuerySet[Event]) -> Iterator[Any]:
    return read_from(as_rows(), events)


def read_from(every: QuerySet[Any], events: QuerySet[Event]) -> Iterator[Any]:
    """These events, in the form that `every` gives them."""
    for numbers in numbers_in_batches(events):
        first, last = numbers[0], numbers[-1]
        if last - first < len(numbers):  # With no gaps, a range is much quicker to build.
            yield from every.filter(number__range=(first, last))
        else:
            yield from every.filter(number__in=numbers)


def as_rows() -> QuerySet[Any]:
    """Every event, oldest first, as a named tuple that passes for both it and its payload.

    Making two model instances for each would take longer than checking or exporting them.
    """
    of_payload = {name: F(f"payload__{name}") for name in ["digest", "body", "amendment"]}
    columns = [*(field.attname for field in Event._meta.fields), *of_payload]
    rows = Event.objects.annotate(**of_payload).order_by("number")
    return rows.values_list(*columns, named=True)


def rows_up_to(last: int) -> Iterator[Any]:
    span = rows = as_rows().filter(number__lte=last)
    while True:
        row = None
        try:
            for row in span[:BATCH]:
                yield row
        except (DataError, ValueError) as error:
            raise Altered(
                f"An audit event was altered so that it cannot be read: {error}"
            ) from error
        if row is None:
            return
        span = rows.filter(number__gt=row.number)


def verify(
    noted: tuple[int, str] | None = None, on_event: Callable[[], Any] = lambda: None
) -> tuple[int, str]:
    """Return the last event's number and seal, or raise `Altered` naming the first that is wrong.

    `noted` is what an earlier run returned. Only that can show a rollback to an older backup.
    """
    newest = sealer.sealed().order_by("-number").values_list("number", flat=True).first() or 0
    head = Head.objects.first() or Head()
    # The head was read second, so events written meanwhile cannot put it behind `newest`.
    count, last_seal, link, proofs_in = 0, "", "", proof_reader()
    for event in rows_up_to(max(newest, head.number)):
        count += 1
        if event.number > count:
            raise Altered(f"Audit event {count} is missing.")
        if event.seal == sealer.REJECTED:
            raise Altered(f"Audit event {count} was forged, altered or replayed before sealing.")
        if not is_sealed(event, link, proofs_in):
            raise Altered(f"Audit event {event.number} was altered, or the audit key has changed.")
        if event.digest is None or not is_genuine(event, Event.scope(event)):
            raise Altered(f"The details of audit event {count} were altered or removed.")
        if noted and noted[0] == count and noted[1] != event.seal:
            raise Altered(f"Audit event {count} is not the one that was noted as the head.")
        last_seal, link = event.seal, sealer.link_after(event.seal)
        on_event()
    # A site's first start writes events, so an empty log has been emptied.
    if not count or (count, link) != (head.number, head.link) or (noted and noted[0] > count):
        raise Altered(f"The end of the audit log was altered: event {count + 1} is missing.")
    # The sealer would have missed a copy if the original was hidden from it for a moment.
    alike = Event.objects.filter(number__lt=FIRST_TEMPORARY).exclude(nonce=None)
    copied = alike.values("nonce", "kind", "turn").annotate(times=Count("*"), first=Min("number"))
    for one in copied.filter(times__gt=1)[:1]:
        raise Altered(f"Audit event {one['first']} was replayed.")
    return count, last_seal
