"""Reading a response within limits of time and size."""

import codecs
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

import httpx2

from chat.llm import errors, http_errors
from chat.llm.lenient_json import Json, parse
from chat.llm.protocol import Listener, ModelError

CONNECT_SECONDS = 10
# A model on a CPU can take minutes to load and read its prompt, and says nothing meanwhile.
SILENCE_SECONDS = 180
REPLY_SECONDS = 600
ENDING_SECONDS = 0.1
# Each token comes in a few hundred bytes of JSON, so this is about 100,000 tokens.
MAX_REPLY_BYTES = 32 * 1024 * 1024
MAX_ERROR_BYTES = 64 * 1024

# A stream may begin with a byte-order mark.
DATA = {b"data", codecs.BOM_UTF8 + b"data"}
DONE: Json = {"type": "[DONE]"}


def timeout() -> httpx2.Timeout:
    return httpx2.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS)


def beginning_of(response: httpx2.Response, size: int) -> bytes:
    """The body, or else as many of its pieces as it takes to pass `size` bytes."""
    body = b""
    for piece in response.iter_bytes():
        body += piece
        if len(body) > size:
            break
    return body


def raise_refusal(response: httpx2.Response) -> None:
    """A response hook, because the openai client would read an error's body without any limit."""
    if response.is_success:
        return
    body = b""
    with suppress(ModelError, httpx2.ReadTimeout):  # Out of time, the status still says enough.
        body = beginning_of(response, MAX_ERROR_BYTES)
    is_plain = response.headers.get("Content-Type", "").startswith("text/plain")
    said = parse(body) or (body.decode(errors="replace") if is_plain else None)
    raise http_errors.Refusal(said, response.status_code, http_errors.retry_after(response.headers))


class Events:
    """The JSON objects of an event stream or of JSON Lines, then `DONE` if the server says so.

    A server that ignores `stream` sends one JSON document, which comes as the only event.
    Create this before sending the request: the deadlines run from then.
    """

    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.started = self.last_data = time.monotonic()
        self.is_stream = self.has_ended = False
        self.document = bytearray()

    def seconds_left(self) -> float:
        """How much longer the model may be silent. Headers and comments do not count as speech."""
        now = time.monotonic()
        if now - self.started > REPLY_SECONDS:
            raise errors.TOO_SLOW.error()
        allowed = ENDING_SECONDS if self.has_ended else SILENCE_SECONDS
        if (left := self.last_data + allowed - now) <= 0:
            raise errors.SILENT.error()
        return left

    def read(self, response: httpx2.Response) -> Iterator[Json]:
        assert isinstance(response.stream, httpx2.SyncByteStream)
        self.pieces = iter(response.stream)
        # Anything that is not labelled as JSON Lines may be a mislabelled event stream.
        is_lines = response.headers.get("Content-Type", "").startswith("application/x-ndjson")
        lines = self.lines()
        for name, raw in ((b"", line) for line in lines) if is_lines else events_in(lines):
            if not (data := raw.decode(errors="replace").strip()):
                continue
            self.is_stream, self.last_data = True, time.monotonic()
            if data == "[DONE]":
                yield DONE
                return
            if name == b"error":
                raise http_errors.Refusal(parse(data) or data)
            yield checked(parse(data), otherwise=errors.GARBLED)
        if not self.is_stream:
            complaint = errors.NOT_A_MODEL if self.document.strip() else errors.EMPTY
            yield checked(parse(bytes(self.document)), otherwise=complaint)
            yield DONE

    def finish(self) -> None:
        """Read to the end of the body, if that comes at once, so that the connection is reused."""
        self.has_ended, self.last_data = True, time.monotonic()
        with suppress(httpx2.HTTPError, ModelError):
            deque(self.pieces, maxlen=0)

    def lines(self) -> Iterator[bytes]:
        """The body's lines. Every byte counts against the limits, those of comments too."""
        size, unfinished = 0, bytearray()
        for piece in self.pieces:
            self.listener.text("")
            if (size := size + len(piece)) > MAX_REPLY_BYTES:
                raise errors.TOO_LARGE.error()
            if not self.is_stream:
                self.document += piece
            # A carriage return at the very end may be half of a line's end.
            end = max(piece.rfind(b"\n"), piece.rfind(b"\r", 0, -1)) + 1
            if end:
                yield from (bytes(unfinished) + piece[:end]).splitlines()
                unfinished.clear()
            unfinished += piece[end:]
        yield from bytes(unfinished).splitlines()
        yield b""  # Some servers leave the last event unterminated.


def events_in(lines: Iterator[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Each server-sent event's name and data. httpx's parser costs more than all else a token."""
    name, data = b"", []
    for line in lines:
        field, _, value = line.partition(b":")
        if field in DATA:
            data.append(value)
        elif field == b"event":
            name = value.strip()
        elif not line:
            yield name, b"\n".join(data)
            name, data = b"", []


def checked(event: object, otherwise: errors.Problem) -> Json:
    if isinstance(event, list):
        raise http_errors.Refusal(event)
    if not isinstance(event, dict):
        raise otherwise.error()
    return event
