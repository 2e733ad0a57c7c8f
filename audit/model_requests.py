"""The exact requests sent to models, in space that grows with a conversation, not its square.

A request is a frame (the model, the tools, the options) around a list of messages. Frames and
messages are each stored once, and a request is the frame's digest and a few ranges of numbers.
"""

from collections import defaultdict
from functools import lru_cache
from hashlib import sha256
from typing import Any
from uuid import UUID

from audit import chain, masking
from audit.lib import buffer, sql
from audit.lib.text import json_bytes, to_json
from audit.models import Event, Payload, Piece

MESSAGE_LISTS = ("messages", "input", "history")
SPARE_PIECES = 20
CONVERSATIONS_REMEMBERED = 64


@lru_cache(CONVERSATIONS_REMEMBERED)
def last_request(conversation: UUID, secrets_digest: str) -> dict[bytes, tuple[str, int]]:
    """By the hash of each message, its digest and length once masked. No text is kept."""
    return {}


def digests_of(
    conversation: UUID, messages: list[Any], secrets: set[tuple[str, str]]
) -> list[tuple[str, int]]:
    """Each message's digest and length once masked. Most are known from the request before."""
    known = last_request(conversation, chain.keyed_digest("secrets", to_json(sorted(secrets))))
    mask, found = masking.mask_of(secrets), {}
    hashes = [sha256(json_bytes(message)).digest() for message in messages]
    for hashed, message in zip(hashes, messages, strict=True):
        if not (measured := known.get(hashed)):
            text = to_json(mask(message))
            measured = chain.payload_digest(text, conversation), len(text)
        found[hashed] = measured
    known.clear()
    known.update(found)
    return [found[hashed] for hashed in hashes]


def store(conversation: UUID, body: dict[str, Any]) -> dict[str, Any]:
    """Store a request, with the conversation locked. Return the details of its event."""
    key = next(name for name in MESSAGE_LISTS if name in body)
    secrets = masking.secrets_of(conversation)
    mask = masking.mask_of(secrets)
    frame = chain.payload_of({**body, key: []}, None)
    measured = digests_of(conversation, body[key], secrets)
    digests = [digest for digest, _ in measured]

    # A message that occurs twice has two numbers, which keeps the ranges long.
    unused: dict[str, list[int]] = defaultdict(list)
    # Only the latest are looked through. An older one that is sent again gets a new number.
    latest = latest_pieces(conversation, most=2 * len(digests) + SPARE_PIECES)
    for number, digest in latest:
        unused[digest].append(number)
    count = latest[0][0] + 1 if latest else 0
    new: list[Payload | Piece] = []
    ranges: list[list[int]] = []
    for message, digest in zip(body[key], digests, strict=True):
        if unused[digest]:
            number = unused[digest].pop()
        else:
            number, count = count, count + 1
            new += [
                Payload(digest, to_json(mask(message)), ""),
                Piece(None, conversation, number, digest),
            ]
        if ranges and ranges[-1][1] == number:
            ranges[-1][1] += 1
        else:
            ranges.append([number, number + 1])
    buffer.add(frame, *new)
    return {
        "message_count": len(digests),
        "tool_count": len(body.get("tools", [])),
        "characters": len(frame.body) + sum(length for _, length in measured),
        "stored_as": {"frame": frame.digest, "ranges": ranges, "check": check_of(digests)},
    }


def latest_pieces(conversation: UUID, most: int) -> list[tuple[int, str]]:
    """Their numbers and digests, newest first."""
    if any(isinstance(row, Piece) for entry in buffer.unwritten() for row in entry.rows):
        buffer.flush()
    query = "SELECT number, payload_id FROM audit_piece WHERE conversation = %s"
    return sql.rows(f"{query} ORDER BY number DESC LIMIT %s", conversation.hex, most)


def check_of(digests: list[str]) -> str:
    return chain.keyed_digest("messages", "".join(digests))


def body_of(event: Event) -> dict[str, Any] | None:
    """The request of a `model.asked` event, None if it has none, or else raise `Altered`."""
    where = event.kind == "model.asked" and (event.details or {}).get("stored_as")
    if not (where and event.conversation):
        return None
    stored = Piece.objects.filter(conversation=event.conversation).select_related("payload")
    first = min((start for start, _ in where["ranges"]), default=0)
    last = max((end for _, end in where["ranges"]), default=0)
    pieces = {one.number: one.payload for one in stored.filter(number__range=(first, last))}
    messages = [pieces[n] for span in where["ranges"] for n in range(*span) if n in pieces]
    frame = Payload.objects.filter(pk=where["frame"]).first()
    genuine = all(chain.is_genuine(message, event.conversation) for message in messages)
    if (
        not (frame and chain.is_genuine(frame, None) and genuine)
        or check_of([one.digest for one in messages]) != where["check"]
    ):
        raise chain.Altered(f"The request of audit event {event.number} was altered or removed.")
    body = frame.content
    key = next(name for name in MESSAGE_LISTS if name in body)
    return {**body, key: [message.content for message in messages]}
