"""Reading a response within limits of time and size."""

import socket
import ssl
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import httpx2

from chat.llm import errors, refusals
from chat.llm.protocol import Listener
from chat.llm.values import Json, parse

CONNECT_SECONDS = 10
# A model on a CPU can take minutes to load and read its prompt, and says nothing meanwhile.
SILENCE_SECONDS = 180
REPLY_SECONDS = 600
ENDING_SECONDS = 0.1
# Each token comes in a few hundred bytes of JSON, so this is about 100,000 tokens.
MAX_REPLY_BYTES = 32 * 1024 * 1024
MAX_ERROR_BYTES = 64 * 1024

DONE: Json = {"type": "[DONE]"}


def timeout() -> httpx2.Timeout:
    return httpx2.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS)


def raise_refusal(response: httpx2.Response) -> None:
    """A response hook, because the openai client would read an error's body without any limit."""
    if response.is_success:
        return
    deadline = time.monotonic() + SILENCE_SECONDS
    body = b""
    for piece in response.iter_bytes():
        body += piece
        if len(body) > MAX_ERROR_BYTES or time.monotonic() > deadline:
            break
    is_plain = response.headers.get("Content-Type", "").startswith("text/plain")
    said = parse(body) or (body.decode(errors="replace") if is_plain else None)
    raise refusals.Refusal(said, response.status_code, refusals.retry_after(response.headers))


def hang_up(response: httpx2.Response) -> None:
    """Closing would not wake the thread that is reading. Once closed, the socket is another's."""
    with suppress(OSError):
        if not response.is_closed:
            response.extensions["network_stream"].get_extra_info("socket").shutdown(
                socket.SHUT_RDWR
            )


def has_more(connection: Any) -> bool:
    """Over TLS, a read takes one record, however many have come."""
    raw = connection.get_extra_info("socket")
    return bool(isinstance(raw, ssl.SSLSocket) and raw.pending()) or connection.get_extra_info(
        "is_readable"
    )


def keep_informed(listener: Listener, response: httpx2.Response) -> None:
    """Only the connection knows when its buffer is empty: that is when it reads again."""
    connection = response.extensions["network_stream"]

    def read_again(*arguments: Any, **options: Any) -> bytes:
        # Once the response is closed, the connection serves another request.
        if not response.is_closed and not has_more(connection):
            listener.caught_up()
        return type(connection).read(connection, *arguments, **options)

    connection.read = read_again
    listener.connected(partial(hang_up, response))


class Events:
    """The JSON objects of an event stream, then `DONE` if the server says so.

    A server that ignores `stream` sends one JSON document, which comes as the only event.
    Create this before sending the request: the deadlines run from then.
    """

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._started = self._last_data = time.monotonic()
        self._is_stream = False
        self._document = bytearray()

    def read(self, response: httpx2.Response) -> Iterator[Json]:
        self._pieces = response.iter_bytes()
        # The parser hides comments and trusts the content type. Feeding it ourselves lets the
        # limits see every byte, and lets a mislabelled stream through.
        watched = httpx2.Response(
            200,
            headers={"Content-Type": "text/event-stream"},
            content=self._watch(self._pieces),
            request=response.request,
        )
        for event in httpx2.EventSource(watched, max_event_size=None):
            if not (data := event.data.strip()):
                continue
            self._is_stream = True
            self._last_data = time.monotonic()
            if data == "[DONE]":
                yield DONE
                return
            if event.event == "error":
                raise refusals.Refusal(parse(data) or data)
            yield _checked(parse(data), otherwise=errors.GARBLED)
        if not self._is_stream:
            complaint = errors.NOT_A_MODEL if self._document.strip() else errors.EMPTY
            yield _checked(parse(bytes(self._document)), otherwise=complaint)
            yield DONE

    def finish(self, response: httpx2.Response) -> None:
        """Read to the end of the body, if that comes at once, so that the connection is reused."""
        timer = threading.Timer(ENDING_SECONDS, hang_up, [response])
        timer.start()
        with suppress(httpx2.HTTPError):
            deque(self._pieces, maxlen=0)
        timer.cancel()

    def _watch(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        size = 0
        for piece in pieces:
            self._listener.text("")
            size += len(piece)
            if size > MAX_REPLY_BYTES:
                raise errors.TOO_LARGE.error()
            if not self._is_stream:
                self._document += piece
            yield piece
            now = time.monotonic()
            if now - self._started > REPLY_SECONDS:
                raise errors.TOO_SLOW.error()
            if now - self._last_data > SILENCE_SECONDS:
                raise errors.SILENT.error()
        yield b"\n\n"  # Some servers leave the last event unterminated.


def _checked(event: object, otherwise: errors.Problem) -> Json:
    if isinstance(event, list):
        raise refusals.Refusal(event)
    if not isinstance(event, dict):
        raise otherwise.error()
    return event
