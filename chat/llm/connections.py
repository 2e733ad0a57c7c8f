"""Watching each read from a model's connection, from the first byte of the response's headers.

The HTTP client times each read by itself, so a server that drips bytes is never late for it. Nor
does it say which pooled connection a request got until the headers are whole.
"""

import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, Self

import httpx2

from chat.llm.protocol import Listener

_current: ContextVar["Watch"] = ContextVar("watch")


class Watch:
    """Put around one request, in the thread that sends it and reads its response.

    `seconds_left` says how long the next read may wait, or raises.
    """

    def __init__(self, listener: Listener, seconds_left: Callable[[], float]) -> None:
        self._listener, self._seconds_left = listener, seconds_left
        self.connection: Any = None

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        self.connection = None
        _current.reset(self._token)

    def before_read(self, connection: Any) -> float:
        """Only the connection knows when its buffer is empty: that is when it reads again."""
        if connection is not self.connection:
            self.connection = connection
            self._listener.connected(self.hang_up)
        elif not _has_more(connection):
            self._listener.caught_up()
        return self._seconds_left()

    def hang_up(self) -> None:
        """Closing would not wake the thread that is reading."""
        with suppress(OSError):
            if connection := self.connection:
                connection.get_extra_info("socket").shutdown(socket.SHUT_RDWR)


def watch_reads(request: httpx2.Request) -> None:
    """A request hook, for a client that is only ever used inside a `Watch`."""
    request.extensions["trace"] = partial(_trace, _current.get())


def _trace(watch: Watch, event: str, details: dict[str, Any]) -> None:
    if event.endswith(("connect_tcp.complete", "start_tls.complete")):
        connection = details["return_value"]
        connection.read = partial(_read, connection, connection.read)
    elif event.endswith("response_closed.started"):
        watch.connection = None  # It goes back to the pool, and will be another request's.


def _read(connection: Any, read: Callable[..., bytes], size: int, timeout: float) -> bytes:
    return read(size, timeout=min(timeout, _current.get().before_read(connection)))


def _has_more(connection: Any) -> bool:
    """Over TLS, a read takes one record, however many have come."""
    raw = connection.get_extra_info("socket")
    return bool(isinstance(raw, ssl.SSLSocket) and raw.pending()) or connection.get_extra_info(
        "is_readable"
    )
