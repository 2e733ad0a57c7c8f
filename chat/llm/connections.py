"""An HTTP transport that reports each read from a model's connection before making it.

The stock transport times each read by itself, so a server that drips bytes is never late for it.
Nor does it say which pooled connection a request got until the headers are whole.
"""

import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, Self

import httpcore2
import httpx2

from chat.llm.protocol import Listener
from chat.llm.proxies import proxy_for

current: ContextVar["Watch"] = ContextVar("watch")


class Watch:
    """Put around one request, in the thread that sends it and reads its response.

    `seconds_left` says how long the next read may wait, or raises.
    """

    def __init__(self, listener: Listener, seconds_left: Callable[[], float]) -> None:
        self.listener, self.seconds_left = listener, seconds_left
        self.connection: Connection | None = None

    def __enter__(self) -> Self:
        self.token = current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        self.connection = None
        current.reset(self.token)

    def before_read(self, connection: "Connection") -> float:
        """Tell the listener how things stand, and return how long the read may wait."""
        if connection is not self.connection:
            self.connection = connection
            self.listener.connected(self.hang_up)
        elif not connection.has_more():
            self.listener.caught_up()
        return self.seconds_left()

    def hang_up(self) -> None:
        """End the request from any thread. Closing would not wake the one that is reading."""
        with suppress(OSError):
            if connection := self.connection:
                connection.get_extra_info("socket").shutdown(socket.SHUT_RDWR)


class Transport(httpx2.BaseTransport):
    """Pooled connections to the server at `url`. Use it only inside a `Watch`."""

    def __init__(self, url: httpx2.URL, tls: ssl.SSLContext) -> None:
        self.pool = httpcore2.ConnectionPool(
            tls,
            proxy_for(url),
            max_connections=None,
            max_keepalive_connections=100,
            keepalive_expiry=5,
            network_backend=Backend(),
        )

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        sent = httpcore2.Request(
            request.method,
            str(request.url),
            headers=request.headers.raw,
            content=request.read(),
            extensions=request.extensions,
        )
        with as_httpx_errors():
            got = self.pool.handle_request(sent)
        return httpx2.Response(got.status, headers=got.headers, stream=Body(got))


class Body(httpx2.SyncByteStream):
    def __init__(self, response: httpcore2.Response) -> None:
        self.response, self.watch = response, current.get()

    def __iter__(self) -> Iterator[bytes]:
        with as_httpx_errors():
            yield from self.response.iter_stream()

    def close(self) -> None:
        self.watch.connection = None  # It goes back to the pool, and will be another request's.
        self.response.close()


class Backend(httpcore2.SyncBackend):
    def connect_tcp(self, *arguments: Any, **options: Any) -> httpcore2.NetworkStream:
        return Connection(super().connect_tcp(*arguments, **options))


class Connection(httpcore2.NetworkStream):
    def __init__(self, stream: httpcore2.NetworkStream) -> None:
        self.stream = stream

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self.stream.read(max_bytes, current.get().before_read(self))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self.stream.write(buffer, timeout)

    def close(self) -> None:
        self.stream.close()

    def start_tls(self, *arguments: Any, **options: Any) -> httpcore2.NetworkStream:
        return Connection(self.stream.start_tls(*arguments, **options))

    def get_extra_info(self, info: str) -> Any:
        return self.stream.get_extra_info(info)

    def has_more(self) -> bool:
        """Whether a read would return at once. TLS can hold bytes that the socket no longer has."""
        raw = self.get_extra_info("socket")
        is_pending = isinstance(raw, ssl.SSLSocket) and raw.pending()
        return bool(is_pending or self.get_extra_info("is_readable"))


@contextmanager
def as_httpx_errors() -> Iterator[None]:
    try:
        yield
    except httpcore2.ReadTimeout as error:
        raise httpx2.ReadTimeout(str(error)) from error
    except (
        httpcore2.TimeoutException,
        httpcore2.NetworkError,
        httpcore2.ProtocolError,
        httpcore2.ProxyError,
    ) as error:
        raise httpx2.NetworkError(str(error)) from error
