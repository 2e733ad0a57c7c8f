"""An HTTP transport that reports each read from a model's connection before making it.

The stock transport times each read by itself, so a server that drips bytes is never late for it.
It also parses each token's chunk at several times the cost of urllib3, which this one is built on.
"""

import http.client
import io
import socket
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property, partial
from typing import Any, Self

import httpx2
import urllib3
from urllib3.exceptions import HTTPError, ProtocolError, ProxyError, ReadTimeoutError, SSLError
from urllib3.util import wait_for_read

from chat.llm.protocol import Listener
from chat.llm.proxies import proxy_for

MOST_IDLE, IDLE_SECONDS, READ_BYTES = 100, 5, 65_536

current: ContextVar["Watch"] = ContextVar("watch")


class Watch:
    """Put around one request, in the thread that sends it and reads its response.

    `seconds_left` says how long the next read may wait, or raises.
    """

    connection: "Connection | None" = None

    def __init__(self, listener: Listener, seconds_left: Callable[[], float]) -> None:
        self.listener, self.seconds_left = listener, seconds_left
        self.socket: socket.socket | None = None
        # Whether the request went over a kept connection, and nothing has come back yet.
        self.may_be_stale = False

    def __enter__(self) -> Self:
        self.token = current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        self.socket = None
        current.reset(self.token)

    def before_read(self, line: socket.socket) -> None:
        """Tell the listener how things stand, and set how long the read may wait."""
        if line is not self.socket:
            self.socket = line
            self.listener.connected(self.hang_up)
        # TLS can hold bytes that the socket no longer has.
        elif not ((isinstance(line, ssl.SSLSocket) and line.pending()) or wait_for_read(line, 0)):
            self.listener.caught_up()
        line.settimeout(self.seconds_left())

    def hang_up(self) -> None:
        """End the request from any thread. Closing would not wake the one that is reading."""
        with suppress(OSError):
            if line := self.socket:
                # Through a proxy that has TLS of its own, the socket is inside a wrapper.
                getattr(line, "socket", line).shutdown(socket.SHUT_RDWR)


class Reader(io.RawIOBase):
    """What `http.client` reads a response from, in place of the socket's own file."""

    def __init__(self, line: socket.socket) -> None:
        self.line, self.file, self.watch = line, line.makefile("rb", 0), current.get()

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self, READ_BYTES)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        self.watch.before_read(self.line)
        if size := self.file.readinto(buffer):
            self.watch.may_be_stale = False
        return size

    def close(self) -> None:
        self.watch.socket = None  # It goes back to the pool, and will be another request's.
        if self.watch.connection:
            self.watch.connection.used_at = time.monotonic()
        self.file.close()
        super().close()


class Response(http.client.HTTPResponse):
    def __init__(self, line: Any, *arguments: Any, **options: Any) -> None:
        super().__init__(Reader(line), *arguments, **options)  # type: ignore[arg-type]


class Connection(urllib3.connection.HTTPConnection):
    response_class, used_at = Response, 0.0

    def connect(self) -> None:
        current.get().may_be_stale = False
        super().connect()

    def request(self, *arguments: Any, **options: Any) -> None:
        if self.is_closed:
            self.connect()
        watch = current.get()
        watch.connection, self.timeout = self, watch.seconds_left()  # It was that for connecting.
        super().request(*arguments, **options)

    @property
    def is_connected(self) -> bool:
        """A quiet connection counts as lost, since a firewall forgets one without saying so."""
        return time.monotonic() - self.used_at < IDLE_SECONDS and super().is_connected


class SecureConnection(Connection, urllib3.connection.HTTPSConnection):
    pass


class Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = Connection


class SecurePool(urllib3.HTTPSConnectionPool):
    ConnectionCls = SecureConnection


class Transport(httpx2.BaseTransport):
    """Pooled connections to the server at `url`. Use it only inside a `Watch`."""

    def __init__(self, url: httpx2.URL, tls: ssl.SSLContext) -> None:
        self.proxy, self.tls = proxy_for(url), tls

    @cached_property
    def pools(self) -> urllib3.PoolManager:
        options: dict[str, Any] = {"maxsize": MOST_IDLE, "ssl_context": self.tls}
        pools = urllib3.PoolManager(**options)
        if proxy := self.proxy:
            login = urllib3.make_headers(proxy_basic_auth=proxy.auth and ":".join(proxy.auth))
            pools = urllib3.ProxyManager(str(proxy.url), proxy_headers=login, **options)
        pools.pool_classes_by_scheme = {"http": Pool, "https": SecurePool}
        return pools

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        """Send the request, and again if the server had just closed the connection that it got."""
        watch, limits = current.get(), request.extensions["timeout"]
        # Capitalised, or urllib3 would add a second `Host` and `Accept` for a proxy.
        sent = {name.title(): value for name, value in request.headers.items()}
        with as_httpx_errors():
            while True:
                watch.may_be_stale = True
                try:
                    got = self.pools.urlopen(
                        request.method,
                        str(request.url),
                        body=request.read() or None,
                        headers=sent,
                        timeout=urllib3.Timeout(connect=limits["connect"], read=limits["read"]),
                        redirect=False,
                        retries=False,
                        preload_content=False,
                    )
                    break
                except (ProtocolError, ProxyError, SSLError):
                    if not watch.may_be_stale:
                        raise
                    watch.listener.text("")  # It raises if it was the listener that hung up.
        headers = [pair for pair in got.headers.items() if pair[0].lower() != "content-encoding"]
        encoded = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]
        return httpx2.Response(got.status, headers=encoded, stream=Body(got))


class Body(httpx2.SyncByteStream):
    """The pieces of a body as they come, decompressed."""

    def __init__(self, response: urllib3.BaseHTTPResponse) -> None:
        self.response = response

    def __iter__(self) -> Iterator[bytes]:
        with as_httpx_errors():
            if self.response.chunked:
                yield from self.response.read_chunked(READ_BYTES, decode_content=True)
            else:
                yield from iter(partial(self.response.read1, READ_BYTES), b"")

    def close(self) -> None:
        """Close the connection, unless the body was read to its end, which gave it back."""
        self.response.close()
        self.response.release_conn()


@contextmanager
def as_httpx_errors() -> Iterator[None]:
    try:
        yield
    except ReadTimeoutError as error:
        raise httpx2.ReadTimeout(str(error)) from error
    except HTTPError as error:
        raise httpx2.NetworkError(str(error)) from error
