"""One stream that carries the answers to all of a session's requests, told apart by their ids."""

import json
import re
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any, Self

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import (
    PARSE_ERROR,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCRequest,
    JSONRPCResponse,
    jsonrpc_message_adapter,
)

from tools_admin.sources.mcp.wire import HANDSHAKE_BYTES, Link, Wire, current

# Servers write a message's id either before its result or after it.
ID_FIRST = re.compile(rb'\s*\{[^{]*"id"\s*:\s*(\d{1,18})')
ID_LAST = re.compile(rb'"id"\s*:\s*(\d{1,18})[^}]*\}\s*$')
EDGE_BYTES = 200


class Channel:
    """The SDK writes to it, and reads from `incoming`."""

    def __init__(self, link: Link, write: Callable[[bytes, Wire | None], Awaitable[None]]) -> None:
        self.link, self.write = link, write
        link.is_stateful = link.has_one_stream = True
        self.waiting: dict[Any, Wire] = {}
        self.to_client, self.incoming = anyio.create_memory_object_stream[SessionMessage]()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        self.to_client.close()
        self.incoming.close()

    async def send(self, item: SessionMessage) -> None:
        message, wire = item.message, None
        if isinstance(message, JSONRPCRequest) and (wire := current.get()):
            self.waiting[message.id] = wire
        await self.write(message.model_dump_json(by_alias=True, exclude_unset=True).encode(), wire)

    @property
    def cap(self) -> int:
        return max((wire.bytes_left for wire in self.waiting.values()), default=HANDSHAKE_BYTES)

    async def lines(
        self, chunks: AsyncIterable[bytes], prefix: bytes = b""
    ) -> AsyncIterator[bytes]:
        """A line past the cap is skipped, and its beginning goes to the request that it answers."""
        line, end = bytearray(), b""
        async for chunk in chunks:
            self.link.count_unasked(len(chunk))
            for piece in chunk.splitlines(keepends=True):
                is_last = piece.endswith(b"\n")
                if not end:
                    line += piece
                if end or len(line) > self.cap:
                    end = (end + piece)[-EDGE_BYTES:]
                    if line and self.overflowed(line, prefix, end if is_last else b""):
                        line.clear()
                elif is_last:
                    yield bytes(line)
                if is_last:
                    line, end = bytearray(), b""

    def overflowed(self, line: bytearray, prefix: bytes, end: bytes) -> bool:
        """False if it is not yet known whose answer this is."""
        found = ID_FIRST.match(line[len(prefix) : EDGE_BYTES]) or ID_LAST.search(end)
        if found:
            wire = self.waiting.pop(int(found[1]), None)
        else:
            wire = self.waiting.popitem()[1] if len(self.waiting) == 1 else None
        if wire:
            wire.overflowed(bytes(line).removeprefix(prefix))
        return bool(wire or found)

    async def deliver(self, written: bytes) -> None:
        if not (message := message_in(written)):
            return
        is_answer = isinstance(message, JSONRPCResponse | JSONRPCError)
        if is_answer and (wire := self.waiting.pop(getattr(message, "id", None), None)):
            wire.bytes_left -= len(written)
            if wire.bytes_left < 0:
                return wire.overflowed(written[: wire.bytes_left])
            wire.received.append(("application/json", bytearray(written)))
        await self.to_client.send(SessionMessage(message))

    def hang_up(self) -> None:
        """Nothing more will come."""
        self.to_client.close()
        self.link.ended.set()


def message_in(line: bytes) -> JSONRPCMessage | None:
    """None for a banner or a log line. An unreadable answer is an error, as it is over HTTP."""
    with suppress(ValueError):
        return jsonrpc_message_adapter.validate_json(line, by_name=False)
    with suppress(ValueError, RecursionError):
        match json.loads(line.decode("utf-8-sig", errors="replace"), strict=False):
            case {"jsonrpc": "2.0", "id": int(number)} as message if "method" not in message:
                error = ErrorData(code=PARSE_ERROR, message="Parse error")
                return JSONRPCError(jsonrpc="2.0", id=number, error=error)
    return None
