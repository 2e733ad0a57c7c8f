"""Taking a large request's body only once the site has agreed to it.

Daphne alone would write any body to disk, from anyone, and parse it on the event loop, before the
site saw the request. Here the site is first sent the headers: see `admission`.
"""

import asyncio
import logging
from typing import Any
from urllib.parse import unquote

from daphne.http_protocol import WebRequest
from twisted.web.http import HTTPChannel

from chat.views.uploads import EXPECTED_LENGTH, GO_ON

logger = logging.getLogger(__name__)

# As much as one read from the socket brings anyway.
TAKEN_UNASKED = 64 * 1024
# Most clients read no answer until they have sent everything, so what they send is thrown away.
DISCARDING_SECONDS = 30
ABOUT_THE_BODY = {b"content-length", b"content-type", b"transfer-encoding"}


class Channel(HTTPChannel):
    """Twisted would tell a request its method and path only once its body has come."""

    def lineReceived(self, line: bytes) -> None:
        known = len(self.requests)
        super().lineReceived(line)
        if len(self.requests) > known:
            self.requests[-1].first_line = line


class AskingRequest(WebRequest):
    first_line: bytes

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments, parsePOSTFormSubmission=False)
        self.room, self.received = TAKEN_UNASKED, 0
        self.asking: asyncio.Future[None] | None = None
        self.is_refused = self.is_whole = False

    def gotLength(self, length: int | None) -> None:
        super().gotLength(length)
        if length and length > self.room:
            # Or Twisted would invite the body at once.
            expectation = self.getHeader(b"Expect") or b""
            self.requestHeaders.removeHeader(b"Expect")
            self.ask(length, length, is_awaited=expectation.lower() == b"100-continue")

    def handleContentChunk(self, data: bytes) -> None:
        if self.is_refused:
            return
        super().handleContentChunk(data)
        self.received += len(data)
        # A body of no stated length is asked about each time that it has grown by a quarter.
        if self.received > self.room and not self.asking:
            self.ask(self.received, self.received * 5 // 4)

    def requestReceived(self, *request_line: bytes) -> None:
        self.is_whole = True
        if self.is_refused:
            return self.channel.loseConnection()
        if self.asking:  # It is too late for that, and the request itself will be judged.
            self.transport.resumeProducing()
        if self.requestHeaders.hasHeader(b"Transfer-Encoding"):
            # Django takes a form of no stated length for an empty one.
            self.requestHeaders.removeHeader(b"Transfer-Encoding")
            self.requestHeaders.setRawHeaders(b"Content-Length", [b"%d" % self.received])
        super().requestReceived(*request_line)

    def ask(self, length: int, room: int, is_awaited: bool = False) -> None:
        self.transport.pauseProducing()
        self.asking = asyncio.ensure_future(self.hear(self.scope(length), room, is_awaited))

    def scope(self, length: int) -> dict[str, Any]:
        method, target, _version = self.first_line.split()
        path, _, query = target.partition(b"?")
        headers = [
            (name.lower(), value)
            for name, values in self.requestHeaders.getAllRawHeaders()
            for value in values
            if b"_" not in name and name.lower() not in ABOUT_THE_BODY
        ]
        return {
            "type": "http",
            "method": method.decode("latin-1"),
            "path": unquote(path.decode("latin-1")),
            "query_string": query,
            "headers": headers,
            "client": [self.client.host, self.client.port],
            "server": [self.host.host, self.host.port],
            EXPECTED_LENGTH: length,
        }

    async def hear(self, scope: dict[str, Any], room: int, is_awaited: bool) -> None:
        try:
            start, body = await answer_of(self.server.application, scope)
        except Exception:
            logger.exception("The site could not be asked about a request's body")
            start, body = {"status": 500, "headers": []}, b""
        if self.is_whole or not self.channel:
            return
        if start["status"] != GO_ON:
            self.refuse(start, body)
        elif is_awaited:
            self.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        self.room, self.asking = room, None
        self.transport.resumeProducing()

    def refuse(self, start: dict[str, Any], body: bytes) -> None:
        self.is_refused, self.clientproto = True, b"HTTP/1.1"
        self.content.close()
        self.setResponseCode(start["status"])
        for name, value in start["headers"]:
            self.responseHeaders.addRawHeader(name, value)
        self.setHeader(b"Content-Length", b"%d" % len(body))
        self.setHeader(b"Connection", b"close")
        self.write(body)
        asyncio.get_running_loop().call_later(DISCARDING_SECONDS, self.transport.abortConnection)


async def answer_of(application: Any, scope: dict[str, Any]) -> tuple[dict[str, Any], bytes]:
    """The start and the body of the response to a request that has no body."""
    incoming: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
    outgoing: list[dict[str, Any]] = []

    async def send(message: dict[str, Any]) -> None:
        outgoing.append(message)

    incoming.put_nowait({"type": "http.request"})
    await application(scope, incoming.get, send)
    return outgoing[0], b"".join(message.get("body", b"") for message in outgoing[1:])


def install(factory: Any) -> None:
    """Have the connections of Daphne's HTTP factory make requests of this kind."""
    build = factory.buildProtocol

    def build_asking(address: Any) -> Any:
        protocol = build(address)
        protocol.requestFactory = AskingRequest
        return protocol

    factory.protocol, factory.buildProtocol = Channel, build_asking
