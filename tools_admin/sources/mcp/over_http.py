"""A server at an address: streamable HTTP, and the older HTTP with server-sent events."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from http.cookiejar import CookieJar
from typing import Any

import anyio
import httpx2
from django.utils.translation import gettext_noop
from mcp import MCPError, types
from mcp.client.auth.utils import extract_field_from_www_auth as challenged
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client

from tools_admin.exceptions import Unavailable
from tools_admin.lib import tls
from tools_admin.sources.mcp.channel import Channel
from tools_admin.sources.mcp.wire import GOODBYE_SECONDS, Link, TooLong, Wire, current
from tools_admin.sources.transport import MAX_REDIRECTS

NOT_CONNECTED = (httpx2.ConnectError, httpx2.ConnectTimeout)
STALE = (httpx2.RemoteProtocolError, httpx2.ReadError, httpx2.WriteError)
# A source's own headers do not replace these.
OF_THE_PROTOCOL = {"accept", "content-type", "mcp-protocol-version", MCP_SESSION_ID}


class NotOldSse(Exception):
    """The address has no event stream that begins by naming an endpoint."""


class CappedBody(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, wire: Wire | None, link: Link) -> None:
        # Unpacked here, so that the cap counts what a compressed body grows to.
        self.source = httpx2.Response(200, headers=response.headers, stream=response.stream)
        self.wire, self.link = wire, link

    async def __aiter__(self) -> AsyncIterator[bytes]:
        body, wire = bytearray(), self.wire
        if wire:
            wire.received.append((self.source.headers.get("content-type", ""), body))
        async for chunk in self.source.aiter_bytes():
            if not wire:
                self.link.count_unasked(len(chunk))
            else:
                body += chunk
                wire.bytes_left -= len(chunk)
                if wire.bytes_left < 0:
                    wire.overflowed((b"\n" + body).rpartition(b"\ndata:")[2])
                    raise httpx2.ReadError("The answer is too long.")
            yield chunk

    async def aclose(self) -> None:
        await self.source.aclose()


class Client(httpx2.AsyncClient):
    """Gives each request the headers of its own call, and notes on its wire what became of it."""

    def __init__(self, link: Link) -> None:
        options: dict[str, Any] = {
            "verify": tls.context(),
            "cookies": CookieJar(),
            "headers": {"Accept-Encoding": "identity"},
            "max_redirects": MAX_REDIRECTS,
        }
        super().__init__(**options)
        # A server may close a kept connection just as a request is sent, which cannot be told
        # from a crash after the work was done. So what cannot be repeated gets a new one.
        self.once = httpx2.AsyncClient(limits=httpx2.Limits(max_keepalive_connections=0), **options)
        self.link = link
        # Where the handshake was redirected, which is within the origin.
        self.endpoint: httpx2.URL | None = None

    async def __aexit__(self, *details: Any) -> None:
        with anyio.move_on_after(GOODBYE_SECONDS, shield=True):
            await self.once.aclose()
            await super().__aexit__(*details)

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        wire, handshake = current.get(), self.link.handshake
        message = json.loads(await request.aread() or "{}")
        is_request = "id" in message and "method" in message
        if is_request and not wire:
            wire = handshake
        await self.prepare(request, wire)
        # The body is read only below, where it is capped.
        options["stream"] = True
        if wire and is_request:
            response = await self.send_request(request, wire, options)
            wire.status, self.endpoint = response.status_code, request.url
            if wire.status == 403 and challenged(response, "error") == "insufficient_scope":
                wire.scope_needed = challenged(response, "scope") or ""
            self.link.is_stateful |= wire is handshake and MCP_SESSION_ID in response.headers
        else:
            response = await self.once.send(request, **options)
        response.stream = CappedBody(response, wire, self.link)
        response.headers.pop("content-encoding", None)
        return response

    async def prepare(self, request: httpx2.Request, wire: Wire | None) -> None:
        timeout = httpx2.Timeout(None, connect=(wire or self.link.handshake).connect_seconds)
        if request.method == "DELETE":
            timeout = httpx2.Timeout(GOODBYE_SECONDS)
        request.extensions["timeout"] = timeout.as_dict()
        try:
            headers = await (wire or self.link).identity.awaited()
        except Exception:
            raise httpx2.ConnectError("there are no credentials", request=request) from None
        request.headers.update(
            {
                name: value
                for name, value in headers.items()
                if name.lower() not in OF_THE_PROTOCOL or name not in request.headers
            }
        )

    async def send_request(
        self, request: httpx2.Request, wire: Wire, options: dict[str, Any]
    ) -> httpx2.Response:
        if wire is self.link.handshake:
            wire.status = 0
            return await self.once.send(request, **options)
        if wire.is_sent:
            raise httpx2.TooManyRedirects("A call is sent only once.")
        content = wire.sending(request.content)
        request.url, request.stream = self.endpoint or request.url, httpx2.ByteStream(content)
        request.headers.update(wire.headers | {"Content-Length": str(len(content))})
        request.extensions["trace"] = partial(hold_back_if_late, wire)
        try:
            if wire.can_repeat:
                with suppress(*STALE):
                    return await super().send(request, **options)
            return await self.once.send(request, **options)
        except NOT_CONNECTED:
            wire.is_sent = False
            raise


async def hold_back_if_late(wire: Wire, event: str, details: dict[str, Any]) -> None:
    """As a failure to connect, since the SDK would end the whole session for any other error."""
    if event.endswith("send_request_headers.started") and not wire.may_send():
        raise httpx2.ConnectTimeout("")


@asynccontextmanager
async def streamable(address: str, link: Link) -> AsyncIterator[Any]:
    async with (
        Client(link) as client,
        streamable_http_client(
            address, http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


@asynccontextmanager
async def old_sse(address: str, link: Link) -> AsyncIterator[Any]:
    """The SDK's transport has no cap for each answer, and never reports a refused request."""

    async def write(message: bytes, wire: Wire | None) -> None:
        headers = {"Content-Type": "application/json"}
        async with client.stream("POST", endpoint, content=message, headers=headers) as posted:
            if not posted.is_success:
                raise MCPError(types.INTERNAL_ERROR, posted.reason_phrase)

    async def read() -> None:
        with suppress(httpx2.HTTPError, TooLong, anyio.BrokenResourceError):
            async for name, data in events:
                if name == b"message":
                    await channel.deliver(data)
        channel.hang_up()

    async with (
        Client(link) as client,
        Channel(link, write) as channel,
        client.stream("GET", address, headers={"Accept": "text/event-stream"}) as response,
    ):
        if response.status_code == 401:
            link.handshake.status = 401
        kind = response.headers.get("content-type", "")
        if not (response.is_success and kind.startswith("text/event-stream")):
            raise NotOldSse
        events = events_in(response, channel)
        name, data = await anext(events, (b"", b""))
        if name != b"endpoint":
            raise NotOldSse
        endpoint, origin = response.url.join(data.decode()), response.url
        # Only the origin may see the credentials.
        if (endpoint.scheme, endpoint.netloc) != (origin.scheme, origin.netloc):
            raise Unavailable(
                gettext_noop("This old SSE server wants its messages sent to another origin.")
            )
        async with anyio.create_task_group() as reading:
            reading.start_soon(read)
            yield channel.incoming, channel
            reading.cancel_scope.cancel()


async def events_in(
    response: httpx2.Response, channel: Channel
) -> AsyncIterator[tuple[bytes, bytes]]:
    name, data = b"message", []
    async for line in channel.lines(response.aiter_bytes(), prefix=b"data:"):
        match line.rstrip(b"\r\n").partition(b":"):
            case b"event", _, value:
                name = value.strip()
            case b"data", _, value:
                data.append(value.removeprefix(b" "))
            case b"", b"", _:
                if data:
                    yield name, b"\n".join(data)
                name, data = b"message", []
