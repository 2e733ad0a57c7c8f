"""Writing to the audit log."""

import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Protocol
from uuid import UUID

from django.utils import timezone

from audit import chain, masking, sealer
from audit.lib import buffer, instances, sql
from audit.lib.text import storable, to_json
from audit.models import Event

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


@contextmanager
def locked(*names: str) -> Iterator[None]:
    """A transaction that overlaps no other with any of these names. It buffers its events."""
    with buffer.buffered():
        for name in sorted(names):
            sql.lock(name)
        yield


def exclusive() -> AbstractContextManager[None]:
    """A transaction that no other change by an administrator overlaps, so its checks stay true.

    Chats, sign-ins and API calls never take it. Enter it before locking any user or tool.
    """
    return locked("administration")


@contextmanager
def transaction_of(conversation: UUID) -> Iterator[None]:
    """One transaction about one conversation, whose row it must lock before it records anything.

    Its events and requests are written together just before it commits.
    """
    with buffer.buffered(savepoint=True), masking.remembering_secrets(conversation):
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
) -> Event:
    """Add an event. Call it inside the transaction of the change that it describes."""
    if details and details.keys() & masking.FREE_TEXT:
        details = masking.for_the_log(conversation, details)
    event = instances.new(
        Event,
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
        nonce=secrets.randbits(63) or 1,
    )
    event.payload = payload = chain.payload_of(details or {}, event.scope())
    event.seal = sealer.signature_of(event)
    buffer.add(payload, event)
    return event


def note_sensitive(conversation: UUID, values: Any) -> None:
    """Mask these values in the conversation, which must be locked. Their keys are their names."""
    if amended := masking.learn(conversation, values):
        details: dict[str, Any] = {"events": [one.number for one in amended if one.is_numbered]}
        if times := [one.at.isoformat() for one in amended if not one.is_numbered]:
            details["events_at"] = times
        record("audit.masked", SYSTEM, "", details, conversation=conversation)


def record_denial(actor: Actor, subject: str, why: str) -> None:
    """Record a refusal, up to a limit against floods. Call it outside the refused transaction."""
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
