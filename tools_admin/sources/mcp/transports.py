"""The two ways to an MCP server, each for one use and with a cap on the bytes read."""

import json
import subprocess
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import anyio
import httpx2
from anyio.abc import Process
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.os.posix.utilities import terminate_posix_process_tree
from mcp.shared.message import SessionMessage
from mcp.types import PARSE_ERROR, ErrorData, JSONRPCError, JSONRPCMessage, jsonrpc_message_adapter

from audit.lib.text import to_json
from tools_admin.definitions.connection import Connection
from tools_admin.sources.transport import MAX_REDIRECTS, tls

GOODBYE_SECONDS = 1
PIPE_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)


@dataclass
class Wire:
    """What really passed over one connection. The SDK's errors do not tell."""

    bytes_left: int
    connect_seconds: float
    # For the call alone: a gateway that saw its key on the handshake would replay the handshake.
    call_headers: dict[str, str] = field(default_factory=dict)
    scope: anyio.CancelScope = field(init=False)
    call_sent: bool = False
    # Over HTTP, the request that carries the call. Trouble with any other says nothing about it.
    call: httpx2.Request | None = None
    # The HTTP status of the call or, before that is sent, of the latest request, or 0.
    status: int = 0
    # The beginning of the message that went past the cap.
    overflow: bytes | None = None
    # The SDK makes a float of every decimal, so the arguments and the answer go round it.
    arguments: dict[str, Any] = field(default_factory=dict)
    received: list[tuple[str, bytearray]] = field(default_factory=list)

    def with_arguments(self, call: str | bytes) -> bytes:
        message = json.loads(call)
        message["params"]["arguments"] = self.arguments
        return to_json(message).encode()

    def messages(self) -> Iterator[str]:
        """What came after the call was sent, as the server wrote it."""
        for kind, body in self.received:
            if kind.lower().startswith("text/event-stream"):
                stream = httpx2.Response(
                    200, headers={"Content-Type": kind}, content=bytes(body), request=self.call
                )
                yield from (event.data for event in httpx2.EventSource(stream, None))
            else:
                yield body.decode(errors="replace")

    def overflowed(self, beginning: bytes) -> None:
        self.overflow = beginning
        self.scope.cancel()


class CappedBody(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, wire: Wire) -> None:
        # Unpacked here, so that the cap counts what a compressed body grows to.
        self.source = httpx2.Response(200, headers=response.headers, stream=response.stream)
        self.wire = wire

    async def __aiter__(self) -> AsyncIterator[bytes]:
        body = bytearray()
        if self.wire.call_sent:
            self.wire.received.append((self.source.headers.get("content-type", ""), body))
        async for chunk in self.source.aiter_bytes():
            body += chunk
            self.wire.bytes_left -= len(chunk)
            if self.wire.bytes_left < 0:
                last_event = (b"\n" + body).rpartition(b"\ndata:")[2]
                self.wire.overflowed(last_event)
                raise httpx2.ReadError("The answer is too long.")
            yield chunk

    async def aclose(self) -> None:
        await self.source.aclose()


async def method_asked(request: httpx2.Request) -> str:
    """Empty for anything but a JSON-RPC request."""
    message = json.loads(await request.aread() or "{}")
    return message.get("method", "") if "id" in message else ""


@asynccontextmanager
async def over_http(address: str, headers: dict[str, str], wire: Wire) -> AsyncIterator[Any]:
    endpoint = httpx2.URL(address)

    async def before(request: httpx2.Request) -> None:
        if request.method == "DELETE":
            request.extensions["timeout"] = httpx2.Timeout(GOODBYE_SECONDS).as_dict()
        method = await method_asked(request)
        if method == "tools/call":
            if wire.call_sent:
                raise httpx2.TooManyRedirects("A call is sent only once.")
            # Straight to where the handshake was redirected, which is within the origin.
            request.url = endpoint
            content = wire.with_arguments(request.content)
            request.stream = httpx2.ByteStream(content)
            request.headers.update(wire.call_headers | {"Content-Length": str(len(content))})
            wire.call_sent, wire.call = True, request
        if method and wire.call in (None, request):
            wire.status = 0

    async def after(response: httpx2.Response) -> None:
        nonlocal endpoint
        if wire.call in (None, response.request) and await method_asked(response.request):
            wire.status, endpoint = response.status_code, response.request.url
        response.stream = CappedBody(response, wire)
        response.headers.pop("content-encoding", None)

    client = httpx2.AsyncClient(
        verify=tls(),
        headers={"Accept-Encoding": "identity"},
        timeout=httpx2.Timeout(None, connect=min(10, wire.connect_seconds)),
        max_redirects=MAX_REDIRECTS,
        event_hooks={"request": [before], "response": [after]},
    )
    client.headers.update(headers)
    transport = streamable_http_client(address, http_client=client, max_sse_event_size=None)
    async with client, transport as streams:
        yield streams


def message_in(line: bytearray) -> JSONRPCMessage | None:
    """None for a banner or a log line. An unreadable answer is an error, as it is over HTTP."""
    with suppress(ValueError):
        return jsonrpc_message_adapter.validate_json(line, by_name=False)
    with suppress(ValueError, RecursionError):
        match json.loads(line.decode("utf-8-sig", errors="replace"), strict=False):
            case {"jsonrpc": "2.0", "id": int(number)} as message if "method" not in message:
                error = ErrorData(code=PARSE_ERROR, message="Parse error")
                return JSONRPCError(jsonrpc="2.0", id=number, error=error)
    return None


@asynccontextmanager
async def over_stdio(connection: Connection, wire: Wire) -> AsyncIterator[Any]:
    """The SDK's own reads without limit, and spares the children of a program that has exited."""
    process = await anyio.open_process(
        connection.command,
        env=get_default_environment() | connection.env,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        assert process.stdout
        line = bytearray()
        with to_client, suppress(*PIPE_CLOSED):
            async for chunk in process.stdout:
                for piece in chunk.splitlines(keepends=True):
                    line += piece
                    wire.bytes_left -= len(piece)
                    if wire.bytes_left < 0:
                        return wire.overflowed(bytes(line))
                    if line.endswith(b"\n"):
                        if message := message_in(line):
                            if wire.call_sent:
                                wire.received.append(("application/json", line.copy()))
                            await to_client.send(SessionMessage(message))
                        line.clear()

    async def write() -> None:
        assert process.stdin
        with to_client, from_client, suppress(*PIPE_CLOSED):
            async for item in from_client:
                line = item.message.model_dump_json(by_alias=True, exclude_unset=True).encode()
                if getattr(item.message, "method", "") == "tools/call":
                    line, wire.call_sent = wire.with_arguments(line), True
                await process.stdin.send(line + b"\n")

    try:
        with incoming, outgoing:
            async with anyio.create_task_group() as pipes:
                pipes.start_soon(read)
                pipes.start_soon(write)
                yield incoming, outgoing
                pipes.cancel_scope.cancel()
    finally:
        await stop(process, grace=0 if wire.scope.cancel_called else GOODBYE_SECONDS)


async def stop(process: Process, grace: float) -> None:
    """The end of its input asks a program to exit. Then its whole process group is ended."""
    assert process.stdin
    with anyio.move_on_after(grace, shield=True), suppress(*PIPE_CLOSED):
        await process.stdin.aclose()
        await process.wait()
    with anyio.CancelScope(shield=True):
        await terminate_posix_process_tree(process, GOODBYE_SECONDS)
    with anyio.move_on_after(GOODBYE_SECONDS, shield=True):
        await process.aclose()
