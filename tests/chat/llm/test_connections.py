"""Keeping connections to a model, and reaching it through a proxy."""

import gzip
import select
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, nullcontext, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from chat.llm import client
from chat.llm.protocol import ModelError, Request, UserMessage
from tests.support.scripted import Ears, ScriptedModel, chunk, ending, say

REPLY = chunk({"content": "Hi"}) + ending("stop")


def ask(url):
    return client.connect(url, "", "m", "openrouter").reply(Request("", [UserMessage("?")]), Ears())


@contextmanager
def keeping_alive(end=b"0\r\n\r\n", drops=lambda ports: False, head=b"", body=REPLY):
    """Yields a server's address, and the port that each request came from."""
    ports = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            ports.append(self.client_address[1])
            if drops(ports):
                self.close_connection = True
                return
            start = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n%s\r\n" % head
            self.wfile.write(b"%s%x\r\n%s\r\n%s" % (start, len(body), body, end))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", ports
        server.shutdown()


@pytest.mark.parametrize(("end", "connections"), [(b"0\r\n\r\n", 1), (b"", 2)])
def test_a_connection_is_kept_unless_the_body_is_left_open(end, connections):
    with keeping_alive(end) as (url, ports):
        assert [ask(url).text, ask(url).text] == ["Hi", "Hi"]
    assert len(set(ports)) == connections


def test_a_kept_connection_that_the_server_closes_on_the_next_request_is_replaced():
    """llama.cpp closes one a moment after each stream, without saying that it will."""
    with keeping_alive(drops=lambda ports: ports.count(ports[-1]) > 1) as (url, ports):
        assert [ask(url).text for _ in range(3)] == ["Hi"] * 3
    assert len(set(ports)) == 3


def test_a_new_connection_that_the_server_closes_is_an_outage():
    with keeping_alive(drops=lambda ports: True) as (url, ports), pytest.raises(ModelError) as got:
        ask(url)
    assert (got.value.cause, len(ports)) == ("outage", 1)


def test_a_connection_that_has_been_quiet_is_not_used_again(monkeypatch):
    monkeypatch.setattr("chat.llm.connections.IDLE_SECONDS", 0)
    with keeping_alive() as (url, ports):
        assert [ask(url).text, ask(url).text] == ["Hi", "Hi"]
    assert len(set(ports)) == 2


@pytest.mark.parametrize(
    ("head", "body"),
    [
        (b"Content-Encoding: gzip\r\n", gzip.compress(REPLY)),
        (b"X-Note: caf\xe9\r\n", REPLY),
        (b"", REPLY.replace(b"\n", b"\r")),
        (b"", b"\xef\xbb\xbf" + REPLY),
        (b"", b": hello\n\nid: 1\n" + REPLY.replace(b'"choices"', b'\ndata: "choices"')),
    ],
    ids=["gzip", "Latin-1 header", "carriage returns", "BOM", "comment and data on two lines"],
)
def test_every_form_of_a_stream_reads_alike(head, body):
    with keeping_alive(head=head, body=body) as (url, _):
        assert ask(url).text == "Hi"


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


@pytest.fixture
def through(monkeypatch):
    """Names the server at this address as the proxy."""

    def use(url):
        for scheme in ["http", "https"]:
            monkeypatch.setenv(f"{scheme}_proxy", url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        client.connect.cache_clear()

    yield use
    client.connect.cache_clear()


def test_a_proxy_gets_each_header_once(server, through):
    """A second Host is refused with 400."""
    with ScriptedModel() as proxy:
        through(proxy.url)
        proxy.script(say("Hi"))
        ask(server.url)
    [headers] = proxy.headers
    assert len(headers) == len(set(map(str.lower, headers)))


def test_a_kept_connection_that_a_proxy_closes_is_replaced(server, through):
    with keeping_alive(drops=lambda ports: ports.count(ports[-1]) > 1) as (url, ports):
        through(url)
        assert [ask(server.url).text for _ in range(3)] == ["Hi"] * 3
    assert len(set(ports)) == 3


class Tunnel(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.logins.append(self.headers["Proxy-Authorization"])
        near, port = self.connection, int(self.path.rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port)) as far, suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            while data := (ready := select.select([near, far], [], [])[0][0]).recv(65_536):
                (far if ready is near else near).sendall(data)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_tls_goes_through_a_tunnel_and_is_verified(through, tmp_path, monkeypatch, host):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test"
    command += f" -keyout {key} -out {certificate} -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    monkeypatch.setattr(client, "tls", lambda: ssl.create_default_context(cafile=certificate))
    with ScriptedModel() as model, ThreadingHTTPServer(("127.0.0.1", 0), Tunnel) as proxy:
        model._server.socket = context.wrap_socket(model._server.socket, server_side=True)
        model.script(say("Hi"))
        proxy.logins = []
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        through(f"http://ann:pw@127.0.0.1:{proxy.server_port}")
        with pytest.raises(ModelError) if host == "localhost" else nullcontext():
            assert ask(model.url.replace("http://127.0.0.1", f"https://{host}")).text == "Hi"
        proxy.shutdown()
    assert set(proxy.logins) == {"Basic YW5uOnB3"}
    assert not any("Proxy-Authorization" in headers for headers in model.headers)
