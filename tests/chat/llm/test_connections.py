"""Keeping connections to a model, and reaching it through a proxy."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from chat.llm import client
from chat.llm.protocol import Request, UserMessage
from tests.support.scripted import Ears, ScriptedModel, chunk, ending, say

REPLY = chunk({"content": "Hi"}) + ending("stop")


def ask(url):
    return client.connect(url, "", "m", "openrouter").reply(Request("", [UserMessage("?")]), Ears())


@contextmanager
def keeping_alive(end):
    """Yields a server's address, and the port that each request came from."""
    ports = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            ports.append(self.client_address[1])
            head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
            self.wfile.write(b"%s%x\r\n%s\r\n%s" % (head, len(REPLY), REPLY, end))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", ports
        server.shutdown()


@pytest.mark.parametrize(("end", "connections"), [(b"0\r\n\r\n", 1), (b"", 2)])
def test_a_connection_is_kept_unless_the_body_is_left_open(end, connections):
    with keeping_alive(end) as (url, ports):
        assert [ask(url).text, ask(url).text] == ["Hi", "Hi"]
    assert len(set(ports)) == connections


@pytest.mark.parametrize(
    ("exempt", "is_proxied"),
    [("", True), ("example.com, 7.0.0.1", True), ("a, 127.0.0.1", False), ("a,*", False)],
)
def test_the_environment_names_the_proxy(server, monkeypatch, exempt, is_proxied):
    with ScriptedModel() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1").replace("//", "//ann:pw@"))
        monkeypatch.setenv("no_proxy", exempt)
        client.connect.cache_clear()
        (proxy if is_proxied else server).script(say("Hi"))
        assert ask(server.url).text == "Hi"
    client.connect.cache_clear()
    logins = [headers["Proxy-Authorization"] for headers in proxy.headers]
    assert logins == ["Basic YW5uOnB3"] * is_proxied
