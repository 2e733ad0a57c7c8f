"""Writing to the audit log."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Protocol
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from audit import chain, masking
from audit.lib import prepared
from audit.lib.text import storable, to_json
from audit.models import Event, Head

NAME_LENGTH = 150
DENIALS_A_MINUTE = 30


class Actor(Protocol):
    @property
    def pk(self) -> int | None: ...

    def get_username(self) -> str: ...


@dataclass(frozen=True)
class NotAUser:
    """An actor with no account. The brackets keep its name apart from every username."""

    name: str
    pk: None = None

    def get_username(self) -> str:
        return f"({self.name})"


SYSTEM = NotAUser("system")
MODEL = NotAUser("model")
COMMAND_LINE = NotAUser("command line")
VISITOR = NotAUser("not signed in")


@prepared.query
def locked_head() -> QuerySet[Head]:
    return Head.objects.select_for_update().filter(pk=1)


@contextmanager
def exclusive() -> Iterator[Head]:
    """A transaction that no other audited change overlaps, so what it checks stays true.

    To rule out deadlocks, enter it before changing any row but a locked conversation's own.
    """
    with transaction.atomic(savepoint=False):
        yield locked_head.first() or Head.objects.select_for_update().get_or_create(pk=1)[0]


@contextmanager
def transaction_of(conversation: UUID) -> Iterator[None]:
    """One transaction about one conversation."""
    with transaction.atomic():
        yield


def record(
    kind: str,
    actor: Actor,
    subject: str,
    details: dict[str, Any] | None = None,
    *,
    status: str = "",
    user: str = "",
    conversation: UUID | None = None,
    turn: int | None = None,
    call: UUID | None = None,
) -> None:
    """Append an event. Call it inside the transaction of the change that it describes."""
    if details and details.keys() & masking.FREE_TEXT:
        details = masking.for_the_log(conversation, details)
    payload = chain.payload_of(details or {}, conversation)
    with exclusive() as head:
        prepared.insert_new([payload])
        event = Event(
            number=head.number + 1,
            at=timezone.now(),
            kind=kind,
            actor=actor.get_username(),
            actor_id=actor.pk,
            user=user,
            subject=storable(subject)[:NAME_LENGTH],
            status=str(status),
            conversation=conversation,
            turn=turn,
            call=call,
            payload_id=payload.digest,
        )
        event.seal = chain.seal(event, head.link)
        event.save()
        head.number, head.link = event.number, chain.link_after(event)
        head.save()


def note_sensitive(conversation: UUID, values: Any) -> None:
    """Call it with the conversation locked. `values` is JSON data, with names as its keys."""
    if amended := masking.learn(conversation, values):
        record("audit.masked", SYSTEM, "", {"events": amended}, conversation=conversation)


def record_denial(actor: Actor, subject: str, why: str) -> None:
    """Call it outside the refused transaction. A flood of denials cannot fill the log."""
    minute_ago = timezone.now() - timedelta(minutes=1)
    recent = Event.objects.filter(kind="access.denied", at__gt=minute_ago)
    if recent.filter(actor=actor.get_username()).count() < DENIALS_A_MINUTE:
        record("access.denied", actor, subject, {"why": why}, status="denied")


def record_change(
    kind: str, actor: Actor, subject: str, before: dict[str, Any], after: dict[str, Any]
) -> None:
    """Record the fields that differ, if any do."""
    if changes := changes_between(before, after):
        record(kind, actor, subject, changes)


def changes_between(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    return {
        field: {"from": before.get(field), "to": after.get(field)}
        for field in {**before, **after}
        if to_json(before.get(field)) != to_json(after.get(field))
    }
