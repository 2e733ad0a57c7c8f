import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest
from mcp import MCPError, types

from tests.support.mcp_raw import misbehave, reply
from tests.support.mcp_server import McpServer, text, tool
from tests.support.service import Answer, Service
from tools_admin.definitions.auth import OAuth2
from tools_admin.definitions.connection import Access, Connection
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import InDoubt, TryAgain, Unavailable
from tools_admin.sources.mcp import client

SECRET = "s3cret-token"
IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
NO_IMAGE = "(content of type image/png, which cannot be shown as text)"


@pytest.fixture(scope="module")
def running():
    with McpServer() as server:
        yield server


@pytest.fixture(params=["current", "legacy"])
def server(running, request):
    running.reset()
    running.legacy = request.param == "legacy"
    return running


def call(url, arguments=None, max_bytes=5000, **fields):
    connection = Connection(kind="mcp", base_url=url, headers={"Authorization": f"Bearer {SECRET}"})
    definition = Definition(name="refund", remote="shop.refund", description="Refunds.", **fields)
    return client.call(Access.of(connection, {}), definition, arguments or {}, "key-1", max_bytes)


def calls(service):
    return [one for one in service.changes if one.body["method"] == "tools/call"]


def test_a_change_carries_its_arguments_credentials_and_key(server):
    arguments = {"order": "А-1", "note": None}
    assert call(server.url, arguments) == (arguments, False)
    [received] = server.ledger
    assert received.name == "shop.refund"
    assert received.headers["authorization"] == f"Bearer {SECRET}"
    assert received.headers["idempotency-key"] == "key-1"
    assert received.meta["agentsite/idempotency-key"] == "key-1"


def test_a_read_carries_no_key(server):
    call(server.url, effect="read")
    assert "key-1" not in repr(server.ledger[0])


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (text("shipped"), "shipped"),
        (text('{"a": 1}', "more"), [{"a": 1}, "more"]),
        (text(), "(The tool returned nothing.)"),
        (text(structuredContent={"a": 1}), {"a": 1}),
        (text("a is 1", structuredContent={"a": 1}), [{"a": 1}, "a is 1"]),
        ({"content": [IMAGE]}, NO_IMAGE),
        (
            {"content": [{"type": "resource", "resource": {"uri": "a:b", "text": "[1]"}}]},
            [1],
        ),
        (
            {"content": [{"type": "resource", "resource": {"uri": "a:b", "blob": "AAAA"}}]},
            "(content that cannot be shown as text)",
        ),
        (
            {"content": [{"type": "resource_link", "uri": "a:b", "name": "b"}]},
            {"uri": "a:b", "name": "b"},
        ),
        (text(json.dumps({"token": SECRET})), {"token": "[hidden]"}),
    ],
)
def test_results_become_json_data(server, result, expected):
    server.answer = lambda call: result
    assert call(server.url) == (expected, False)


def test_a_result_that_breaks_its_output_schema_is_still_the_result(server):
    server.tools = [tool("shop.refund") | {"outputSchema": {"type": "object", "required": ["id"]}}]
    server.answer = lambda call: text(structuredContent={"other": 1})
    assert call(server.url) == ({"other": 1}, False)
    assert len(server.ledger) == 1


def test_a_read_that_reports_a_failure_can_be_tried_again(server):
    server.answer = lambda call: text(f"No such order for {SECRET}.", isError=True)
    with pytest.raises(TryAgain, match=r"No such order for \[hidden\]"):
        call(server.url, effect="read")


@pytest.mark.parametrize(
    ("code", "outcome"),
    [
        (types.INVALID_PARAMS, TryAgain),
        (types.METHOD_NOT_FOUND, TryAgain),
        (types.HEADER_MISMATCH, TryAgain),
        (types.INVALID_REQUEST, InDoubt),
        (types.INTERNAL_ERROR, InDoubt),
    ],
)
def test_a_protocol_error_is_never_answered_by_sending_again(server, code, outcome):
    def refuse(call):
        raise MCPError(code, f"Not with {SECRET}.")

    server.answer = refuse
    with pytest.raises(outcome) as raised:
        call(server.url, clean_errors=True)
    assert "Not with [hidden]." in f"{raised.value} {vars(raised.value)}"
    assert len(server.ledger) == 1


def test_a_request_for_input_is_not_answered_by_sending_again(running):
    running.reset()
    running.answer = lambda call: {"resultType": "input_required", "requestState": "again"}
    with pytest.raises(InDoubt, match="ask for input"):
        call(running.url)
    assert len(running.ledger) == 1


def test_the_server_is_granted_no_sampling_and_no_roots(server):
    call(server.url)
    granted = server.context.session.client_capabilities
    assert (granted.sampling, granted.roots) == (None, None)
    assert granted.elicitation.model_dump(exclude_none=True) == {"form": {}, "url": {}}


def test_arguments_are_repeated_in_the_headers_that_the_schema_names(server):
    server.tools = [
        tool("shop.refund", properties={"at": {"type": "string", "x-mcp-header": "At"}})
    ]
    call(server.url, {"at": "eu"}, parameters=server.tools[0]["inputSchema"])
    assert server.ledger[0].headers["mcp-param-at"] == "eu"


@pytest.mark.parametrize("length", [6000, 1_000_000])
def test_a_long_result_is_cut(server, length):
    server.answer = lambda call: text("я" * length)
    assert call(server.url, effect="read") == ("я" * 2500, True)


def test_a_change_whose_end_was_not_read_is_in_doubt(server):
    server.answer = lambda call: text("x" * 1_000_000, isError=True)
    with pytest.raises(InDoubt, match="too long"):
        call(server.url)


def test_a_read_is_given_up_at_its_timeout_and_a_change_is_heard_out(running):
    running.reset()
    read_ended = []

    async def late(call):
        while not read_ended:
            await anyio.sleep(0.01)
        return text("late")

    running.answer = late
    with ThreadPoolExecutor() as pool:
        change = pool.submit(call, running.url, timeout=2)
        try:
            with pytest.raises(InDoubt):
                call(running.url, effect="read", timeout=2.2)
        finally:
            read_ended.append(True)
        assert change.result() == ("late", False)


@pytest.mark.parametrize("listening", [False, True])
def test_a_server_that_is_down_or_silent_is_unavailable(listening):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        with pytest.raises(Unavailable):
            call(f"http://127.0.0.1:{port.getsockname()[1]}", timeout=0.2)


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (Answer(b"", 401), Unavailable),
        (Answer(b"", 429), Unavailable),
        (Answer(b"", 403), TryAgain),
        (Answer(b"", 502), InDoubt),
        (Answer(b"", 202), InDoubt),
        (Answer(f"not JSON {SECRET}".encode()), InDoubt),
        (Answer(b"<p>", headers={"Content-Type": "text/html"}), InDoubt),
        (Answer(b"{", headers={"Content-Length": "100"}), InDoubt),
        (Answer(b": bye\n\n", headers={"Content-Type": "text/event-stream"}), InDoubt),
        (Answer(b"", 307, {"Location": "/elsewhere"}), InDoubt),
    ],
)
def test_a_broken_answer_is_not_asked_for_again(service, caplog, answer, outcome):
    misbehave(service, lambda request: answer)
    with pytest.raises(outcome) as raised:
        call(service.url)
    assert len(calls(service)) == 1
    assert SECRET not in f"{raised.value} {vars(raised.value)} {caplog.text}"


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"structuredContent": {"a": 1}}, {"a": 1}),
        ({"content": [{"type": "hologram"}]}, "(content that cannot be shown as text)"),
    ],
)
def test_a_result_that_the_sdk_would_refuse_is_kept(service, result, expected):
    misbehave(service, lambda request: reply(request, result))
    assert call(service.url) == (expected, False)


def test_a_compressed_result_is_capped_by_its_real_size(service):
    def packed(request):
        body = json.dumps(reply(request, text("x" * 1_000_000))).encode()
        return Answer(gzip.compress(body), headers={"Content-Encoding": "gzip"})

    misbehave(service, packed)
    assert call(service.url, effect="read") == ("x" * 5000, True)


def test_only_the_call_has_the_key_and_no_cookie_outlives_it(service):
    misbehave(
        service, lambda request: Answer(reply(request, text("ok")), 200, {"Set-Cookie": "a=1"})
    )
    assert call(service.url) == call(service.url) == ("ok", False)
    assert [one for one in service.ledger if "Idempotency-Key" in one.headers] == calls(service)
    assert not any("Cookie" in one.headers for one in service.ledger)


def test_a_call_goes_straight_to_where_the_handshake_was_redirected(service):
    misbehave(service, lambda request: reply(request, text("ok")))
    respond, moved = service.answer, Answer(b"", 307, {"Location": "/mcp/"})
    service.answer = lambda request: moved if request.path == "/mcp" else respond(request)
    assert call(f"{service.url}/mcp") == ("ok", False)
    assert [one.path for one in calls(service)] == ["/mcp/"]


def test_a_redirect_to_another_origin_is_not_followed(service, server):
    service.answer = lambda request: Answer(b"", 307, {"Location": server.url})
    with pytest.raises(Unavailable, match="redirect"):
        call(service.url)
    assert server.ledger == []


def test_a_token_that_was_refused_is_not_used_for_the_next_call(service):
    def answer(request):
        is_old = request.headers["Authorization"] == "Bearer old-token"
        return Answer(b"", 401) if is_old else reply(request, text("new-token works"))

    misbehave(service, answer)
    tokens = iter(["old-token", "new-token"])
    with Service() as issuer:
        issuer.answer = lambda request: {"access_token": next(tokens), "expires_in": 3600}
        auth = OAuth2(type="oauth2", token_url=issuer.url, client_id="id", client_secret=SECRET)
        access = Access.of(Connection(kind="mcp", base_url=service.url, auth=auth), {})
        definition = Definition(name="refund", remote="refund", description="Refunds.")
        with pytest.raises(Unavailable, match="credentials"):
            client.call(access, definition, {}, "key-1", 5000)
        assert client.call(access, definition, {}, "key-2", 5000) == ("[hidden] works", False)
    assert len(calls(service)) == 2
