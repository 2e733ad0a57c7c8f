"""A company's own service on loopback, with a ledger of what really reached it."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit


@dataclass
class Received:
    method: str
    path: str
    query: dict
    headers: Any
    body: Any
    raw_query: str = ""
    raw_body: bytes = b""


@dataclass
class Answer:
    body: Any = None
    status: int = 200
    headers: dict | None = None


class Service:
    """`answer(request)` returns JSON data or an `Answer`, and may block."""

    def __init__(self, tls=None):
        self.tls = tls

    def __enter__(self):
        self.reset()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service = self
        self._server.socket.listen(128)  # With the usual 5, a burst of calls waits a second.
        if self.tls:
            self._server.socket = self.tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if self.tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()

    def reset(self):
        self.ledger = []
        self.released = threading.Event()
        self.answer = lambda request: {"ok": True}

    def hang(self):
        """Take requests, and answer them only once `released` is set."""
        self.answer = lambda request: {"ok": self.released.wait(30)}

    @property
    def changes(self):
        return [request for request in self.ledger if request.method != "GET"]


def decoded(body, content_type):
    if "urlencoded" in content_type:
        return parse_qs(body.decode(), keep_blank_values=True)
    is_json = "json" in content_type or not body
    return json.loads(body or "null") if is_json else body.decode(errors="replace")


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def handle_any(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        content = decoded(body, self.headers.get("Content-Type", ""))
        request = Received(
            self.command, url.path, parse_qs(url.query), self.headers, content, url.query, body
        )
        self.server.service.ledger.append(request)
        answer = self.server.service.answer(request)
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        content = (
            answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        )
        with suppress(ConnectionError):
            self.send_response(answer.status)
            for name, value in {
                "Content-Type": "application/json",
                **(answer.headers or {}),
            }.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_OPTIONS = handle_any

    def log_message(self, *_):
        """Keep the access log out of the test output."""
