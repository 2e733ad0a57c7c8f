"""Changing what past events say of people, in a way that only a holder of the audit key can.

An amended event keeps its seal, so the chain and heads noted earlier still hold. What vouches for
its new facts is a proof in a later `audit.amended` event, so no amendment goes unrecorded.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef

from audit import chain, log, sealer
from audit.lib import buffer
from audit.models import Event, Payload, Piece

# After each batch, so that writers who poll for SQLite's lock get their turn.
PAUSE_SECONDS = 0.02


@dataclass(frozen=True)
class Wording:
    """The parts of an event that may be amended. What happened, when and by which id never are."""

    actor: str
    user: str
    subject: str
    details: Any

    @classmethod
    def of(cls, event: Event) -> "Wording":
        return cls(event.actor, event.user, event.subject, event.details)


Reword = Callable[[Event], Wording]


def amend_in_batches(numbers: Sequence[int], reword: Reword, why: str) -> None:
    for start in range(0, len(numbers), chain.BATCH):
        amend(numbers[start : start + chain.BATCH], reword, why)
        time.sleep(PAUSE_SECONDS)


def amend(numbers: Sequence[int], reword: Reword, why: str) -> None:
    """Reword sealed events. One that was tampered with gets no proof, and so still fails.

    It ends by sealing, so it must be the last step of its transaction.
    """
    with log.exclusive():
        events = Event.objects.filter(number__in=numbers).exclude(kind=chain.AMENDED)
        before = Event.objects.filter(number__in=[number - 1 for number in numbers]).only("seal")
        links = {one.number + 1: sealer.link_after(one.seal) for one in before}
        proofs, replaced, proofs_in = {}, set(), chain.proof_reader()
        for event in events.select_related("payload").order_by("number"):
            if (wording := reword(event)) == (old := Wording.of(event)):
                continue
            link = links.get(event.number, "")
            is_genuine = chain.is_sealed(event, link, proofs_in) and chain.is_genuine(
                event.payload, event.scope()
            )
            event.actor, event.user = wording.actor, wording.user
            event.subject = wording.subject[: log.NAME_LENGTH]
            if wording.details != old.details:
                # A new one, since other events may share the old.
                replaced.add(event.payload_id)
                event.payload = chain.payload_of(wording.details, event.scope())
                buffer.add(event.payload)
            event.save(update_fields=["actor", "user", "subject", "payload_id"])
            proofs[event.number] = chain.proof(event, link) if is_genuine else None
        unused = [~Exists(one.objects.filter(payload=OuterRef("pk"))) for one in (Event, Piece)]
        Payload.objects.filter(*unused, pk__in=replaced).delete()
        if proofs:
            recorded = log.record(chain.AMENDED, log.SYSTEM, why, {"proofs": proofs})
            number = sealer.sealed().get(at=recorded.at, nonce=recorded.nonce).number
            Event.objects.filter(number__in=proofs).update(amended_in=number)
