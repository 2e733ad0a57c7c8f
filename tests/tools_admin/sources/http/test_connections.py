"""Calls to a service that keeps its connections open."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tools_admin.definitions.connection import Access, Connection
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import InDoubt
from tools_admin.sources.http import backend


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    is_used = False

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.close_connection = self.path == "/crash" or (self.is_used and self.server.drops_kept)
        if self.path == "/crash" or not self.close_connection:
            self.server.seen.append((self.client_address, self.path, self.headers["Cookie"]))
        if self.close_connection:
            return
        self.is_used = True
        with suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nSet-Cookie: session=anna\r\n")
            for _ in range(600 if self.path == "/drip" else 0):
                self.wfile.write(b"Still: here\r\n")
                time.sleep(0.05)
            body = b"x" * (5000 if self.path == "/long" else 2)
            self.wfile.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    do_POST = do_GET


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.drops_kept = [], False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def call(server, effect="read", path="/", timeout=30):
    access = Access.of(Connection(base_url=f"http://127.0.0.1:{server.server_port}"), {})
    request = {"method": "GET" if effect == "read" else "POST", "path": path}
    tool = Definition(name="a", description="", effect=effect, request=request, timeout=timeout)
    return backend.call(access, tool, {}, "key-1", 1000)[0]


def test_reads_share_a_connection_and_no_cookie(server):
    for effect in ["read", "read", "read", "write", "write"]:
        call(server, effect)
    addresses, _, cookies = zip(*server.seen, strict=True)
    assert len(set(addresses[:3])) == 1
    assert cookies == (None,) * 5


@pytest.mark.parametrize("effect", ["read", "write"])
def test_a_server_that_closes_a_kept_connection_on_its_next_use_fails_no_call(server, effect):
    server.drops_kept = True
    call(server)
    assert [call(server, effect) for _ in range(3)] == ["xx"] * 3
    assert len(server.seen) == 4


def test_a_change_that_gets_no_answer_is_sent_once(server):
    call(server, "write")
    with pytest.raises(InDoubt):
        call(server, "write", "/crash")
    assert [path for _, path, _ in server.seen] == ["/", "/crash"]


def test_the_deadline_holds_on_a_kept_connection(server):
    call(server)
    with pytest.raises(InDoubt) as raised:
        call(server, path="/drip", timeout=1)
    assert raised.value.detail == "ReadTimeout"
    assert server.seen[0][0] == server.seen[1][0]
    assert len(server.seen) == 2
    assert call(server) == "xx"


def test_the_rest_of_a_cut_answer_reaches_no_other_call(server):
    call(server, path="/long")
    assert call(server) == "xx"
