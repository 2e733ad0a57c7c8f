"""What really passed between this application and a server. The SDK's errors do not tell."""

import asyncio
import json
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

import httpx2

from audit.lib.text import to_json
from tools_admin.sources import last_check
from tools_admin.sources.mcp.identity import Identity

GOODBYE_SECONDS = 1
HANDSHAKE_BYTES = 1_000_000
# What a server may send of its own accord, between one request or answer and the next.
UNASKED_BYTES = 50_000_000
# The SDK makes a float of every decimal and drops nulls, so these parameters go round it.
EXACT = ("arguments", "inputResponses")


class TooLong(Exception):
    """An answer went past its cap."""


@dataclass(eq=False)
class Wire:
    """One request. Its caller's thread waits on `events`, and its session's fills in the rest."""

    identity: Identity
    bytes_left: int
    connect_seconds: float
    method: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    # For this request alone: a gateway that saw a key on the handshake would replay the handshake.
    headers: dict[str, str] = field(default_factory=dict)
    # Whether it is the call itself, and not something that leads up to it or follows it.
    is_call: bool = False
    can_repeat: bool = True
    may_send: last_check.MaySend = last_check.always
    # Any questions, and then the result or an exception.
    events: SimpleQueue[Any] = field(default_factory=SimpleQueue)
    is_sent: bool = False
    is_given_up: bool = False
    has_ended: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)
    # The HTTP status of its answer, or 0.
    status: int = 0
    # The OAuth scopes that a refusal said it needs.
    scope_needed: str = ""
    # The beginning of the message that went past the cap.
    overflow: bytes | None = None
    received: list[tuple[str, bytearray]] = field(default_factory=list)

    @property
    def can_ask(self) -> bool:
        return self.is_call or self.method == "tasks/result"

    def sending(self, message: bytes) -> bytes:
        """Note that it leaves now, and return what to send in place of the SDK's message."""
        with self.lock:
            if self.is_given_up:
                raise TimeoutError
            self.is_sent = True
        if not (exact := {key: self.params[key] for key in EXACT if key in self.params}):
            return message
        parsed = json.loads(message)
        parsed["params"] |= exact
        return to_json(parsed).encode()

    def give_up(self) -> None:
        """If it has not been sent by now, it never is."""
        with self.lock:
            self.is_given_up = True

    def overflowed(self, beginning: bytes) -> None:
        self.overflow = beginning
        self.events.put(TooLong())

    def messages(self) -> Iterator[str]:
        """What came in answer, as the server wrote it."""
        for kind, body in self.received:
            if kind.lower().startswith("text/event-stream"):
                stream = httpx2.Response(
                    200,
                    headers={"Content-Type": kind},
                    content=bytes(body),
                    request=httpx2.Request("GET", ""),
                )
                yield from (event.data for event in httpx2.EventSource(stream, None))
            else:
                yield body.decode(errors="replace")


# The SDK carries the context from a request to its transport, and back with what answers it.
current: ContextVar[Wire | None] = ContextVar("wire", default=None)


@dataclass(eq=False)
class Link:
    """What a session shares with its transport."""

    handshake: Wire
    identity: Identity
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    # Whether the server holds something for it, which it may lose.
    is_stateful: bool = False
    # Whether all answers come on one stream, so that no status tells what became of a request.
    has_one_stream: bool = False
    # Whether a request was left without its answer, so that the server may still be at work on it.
    is_abandoned: bool = False
    unasked_bytes: int = 0
    # Of a program: the end of its stderr, and its exit status if it ended by itself.
    stderr: bytes = b""
    exit_status: int | None = None

    def count_unasked(self, size: int) -> None:
        self.unasked_bytes += size
        if self.unasked_bytes > UNASKED_BYTES:
            raise TooLong
