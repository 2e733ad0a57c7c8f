"""What the site and a reader's process say to each other: a length, then that much MessagePack.

Not pickle, since a file that took over its reader must not be able to run code in the site.
"""

import struct

import msgspec

from tools_admin.readers.results import Read

LENGTH = struct.Struct("!I")


class Job(msgspec.Struct):
    content: bytes
    claimed: str | None
    allowed: frozenset[str]


class Done(msgspec.Struct, tag=True):
    read: Read


class Refused(msgspec.Struct, tag=True):
    cause: str
    details: dict[str, str | int]
    # What a library raised, for the log.
    error: str = ""


def framed(message: Job | Done | Refused) -> bytes:
    body = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(body)) + body
