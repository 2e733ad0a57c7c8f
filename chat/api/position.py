"""How much of a conversation a client has been sent. As text, it is the id of an event.

The id says all that resuming needs, so any process can carry on from it, with no log of events.
"""

import zlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from django.utils.translation import gettext as _

from chat.exceptions import Invalid

# A message's id, and then 0 for the message itself, or 1 and up for its calls.
Place = tuple[int, int]
LARGEST_NUMBER = 2**62


def checksum(*facts: Any) -> int:
    return zlib.crc32(" ".join(map(str, facts)).encode())


class Draft(NamedTuple):
    """The text that was sent of an answer: checksums of its key and of itself, and its length."""

    key: int = 0
    text: int = 0
    length: int = 0

    def with_more(self, text: str) -> "Draft":
        return Draft(self.key, zlib.crc32(text.encode(), self.text), self.length + len(text))

    def is_start_of(self, text: str) -> bool:
        return len(text) >= self.length and checksum(text[: self.length]) == self.text


@dataclass
class Position:
    """Everything up to `place` was sent. `status` is a checksum, or 0 before the first turn.

    `watched` has a checksum of each call that may yet change, as it was sent.
    """

    rewinds: int = 0
    status: int = 0
    place: Place = (0, 0)
    draft: Draft = field(default_factory=Draft)
    watched: dict[Place, int] = field(default_factory=dict)

    def __str__(self) -> str:
        numbers = [self.rewinds, self.status, *self.place, *self.draft]
        for place, state in self.watched.items():
            numbers += [*place, state]
        return ".".join(f"{number:x}" for number in numbers)

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            numbers = [int(part, 16) for part in text.split(".")]
            rewinds, status, message, item, key, sent, length, *rest = numbers
            calls = zip(rest[::3], rest[1::3], rest[2::3], strict=True)
            watched = {(of_message, number): state for of_message, number, state in calls}
            if not all(0 <= number < LARGEST_NUMBER for number in numbers):
                raise ValueError
        except ValueError:
            raise Invalid(_("Last-Event-ID is not the id of an event.")) from None
        return cls(rewinds, status, (message, item), Draft(key, sent, length), watched)
