"""The exact requests sent to models, in space that grows with a conversation, not its square.

A request is a frame (the model, the tools, the options) around a list of messages. Frames and
messages are each stored once, and a request is the frame's digest and a few ranges of numbers.
"""

from collections import defaultdict, deque
from typing import Any
from uuid import UUID

from audit import chain, masking
from audit.models import Event, Payload, Piece

MESSAGE_LISTS = ("messages", "input", "history")
SPARE_PIECES = 20


def store(conversation: UUID, body: dict[str, Any]) -> dict[str, Any]:
    """Return the details for a `model.asked` event. Call it with the conversation locked."""
    key = next(name for name in MESSAGE_LISTS if name in body)
    mask = masking.mask_for(conversation)
    frame = chain.payload_of({**body, key: []}, None)
    messages = [chain.payload_of(mask(message), conversation) for message in body[key]]

    # A message that occurs twice has two numbers, which keeps the ranges long.
    unused: dict[str, deque[int]] = defaultdict(deque)
    # Only the latest are looked through. An older one that is sent again gets a new number.
    stored = Piece.objects.filter(conversation=conversation).order_by("-number")
    latest = list(stored.values_list("number", "payload")[: 2 * len(messages) + SPARE_PIECES])
    for number, digest in reversed(latest):
        unused[digest].append(number)
    count = latest[0][0] + 1 if latest else 0
    new: list[Piece] = []
    ranges: list[list[int]] = []
    for message in messages:
        if unused[message.digest]:
            number = unused[message.digest].popleft()
        else:
            number = count + len(new)
            new.append(Piece(conversation=conversation, number=number, payload=message))
        if ranges and ranges[-1][1] == number:
            ranges[-1][1] += 1
        else:
            ranges.append([number, number + 1])
    Payload.objects.bulk_create([frame, *(piece.payload for piece in new)], ignore_conflicts=True)
    Piece.objects.bulk_create(new)
    return {
        "message_count": len(messages),
        "tool_count": len(body.get("tools", [])),
        "characters": sum(len(one.body) for one in [frame, *messages]),
        "stored_as": {"frame": frame.digest, "ranges": ranges, "check": check_of(messages)},
    }


def check_of(messages: list[Payload]) -> str:
    return chain.keyed_digest("messages", "".join(message.digest for message in messages))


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
        or check_of(messages) != where["check"]
    ):
        raise chain.Altered(f"The request of audit event {event.number} was altered or removed.")
    body = frame.content
    key = next(name for name in MESSAGE_LISTS if name in body)
    return {**body, key: [message.content for message in messages]}
