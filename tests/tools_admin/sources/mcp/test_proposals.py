import socket
import subprocess
import sys

import pytest

from tests.support.mcp_raw import misbehave, reply
from tests.support.mcp_server import McpServer, tool
from tests.support.service import Answer
from tools_admin.definitions.connection import Access, Connection
from tools_admin.definitions.names import LEGAL
from tools_admin.exceptions import Unavailable
from tools_admin.sources.mcp import client

SECRET = "s3cret-token"


@pytest.fixture(scope="module")
def running():
    with McpServer() as server:
        yield server


@pytest.fixture
def server(running):
    running.reset()
    return running


def propose(url):
    connection = Connection(kind="mcp", base_url=url, headers={"X-Key": SECRET})
    return client.propose(Access.of(connection, {}))


def definitions(server):
    return {proposal.key: proposal.definition for proposal in propose(server.url)}


@pytest.mark.parametrize("legacy", [False, True])
def test_hints_propose_an_effect_and_nothing_else(server, legacy):
    server.legacy = legacy
    server.tools = [
        tool("look", readOnlyHint=True, openWorldHint=False),
        tool("add", destructiveHint=False, idempotentHint=True),
        tool("drop", destructiveHint=True),
        tool("unsaid"),
    ]
    found = definitions(server).values()
    assert [one.effect for one in found] == ["read", "write", "irreversible", "irreversible"]
    assert all(one.untrusted and one.sends_out and not one.idempotent for one in found)


def test_names_are_legal_and_unique_in_any_order(server):
    remotes = ["a.b", "a_b", "a/b", "c.d", "9lives", "заказ", "счёт", "read_more"]
    remotes += ["find_tools", "x" * 70, "x" * 71]
    server.tools = [tool(name) for name in remotes]
    found = definitions(server)
    assert list(found) == [one.remote for one in found.values()] == remotes
    names = {one.name for one in found.values() if LEGAL["tool"].fullmatch(one.name)}
    assert len(names) == len(remotes)
    assert (found["a_b"].name, found["c.d"].name) == ("a_b", "c_d")
    assert (found["заказ"].name, found["read_more"].name) == ("zakaz", "read_more_2")
    server.tools = server.tools[::-1]
    assert definitions(server) == found


def test_every_tool_gets_a_description_with_no_secret(server):
    server.tools = [
        tool("getOrder_status", ""),
        tool("titled", " ") | {"title": "Find an order"},
        tool("leaky", f"Uses {SECRET}."),
        tool("wordy", "w" * 20_000),
    ]
    assert [one.description for one in definitions(server).values()] == [
        "Get order status.",
        "Find an order",
        "Uses [hidden].",
        "w" * 10_000,
    ]


def test_a_schema_is_made_acceptable_or_its_tool_has_a_problem(server):
    schema = {"type": "object", "properties": {"ids": {"$ref": "#/$defs/ids"}, "any": True}}
    dialect = {"$schema": "http://json-schema.org/draft-07/schema#"}
    server.tools = [
        tool("good") | {"inputSchema": schema | dialect | {"$defs": {"ids": {"type": "array"}}}},
        tool("loop") | {"inputSchema": schema | {"$defs": {"ids": {"$ref": "#/$defs/ids"}}}},
    ]
    good, loop = propose(server.url)
    properties = {"ids": {"type": "array", "items": {}}, "any": {}}
    assert good.definition.parameters == {"type": "object", "properties": properties}
    assert loop.definition is None
    assert "circular" in loop.problem


def test_a_tool_that_the_sdk_would_refuse_does_not_spoil_the_others(service):
    tools = [{"name": "bare"}, {"name": "odd", "inputSchema": "text"}, {"description": "No name."}]
    misbehave(service, lambda request: reply(request, {"tools": tools}))
    bare, odd, nameless = propose(service.url)
    assert bare.definition.parameters == {"type": "object", "properties": {}}
    assert odd.problem.startswith("parameters:")
    assert nameless.problem.startswith("name:")


@pytest.mark.parametrize("last_cursor", [None, "b", "c"])
def test_each_page_is_read_once(server, last_cursor):
    asked, following = [], {None: "b", "b": "c", "c": last_cursor}

    def page(cursor):
        asked.append(cursor)
        return {"tools": [tool(cursor or "a"), tool("again")], "nextCursor": following[cursor]}

    server.page = page
    assert [proposal.key for proposal in propose(server.url)] == ["a", "again", "b", "c"]
    assert asked == [None, "b", "c"]


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ({"tools": [tool("b")]}, ["a", "b"]),
        ({"tools": [tool("b")], "nextCursor": ""}, ["a", "b"]),
        ({"tools": [tool("a")], "nextCursor": ""}, ["a"]),
    ],
)
def test_an_empty_cursor_does_not_end_a_list(server, second, expected):
    pages = {None: {"tools": [tool("a")], "nextCursor": ""}, "": second}
    server.page = pages.pop
    assert [proposal.key for proposal in propose(server.url)] == expected
    assert pages == {}


@pytest.mark.parametrize(
    ("cap", "value", "message"),
    [("MAX_PAGES", 3, "3 pages"), ("MAX_TOOLS", 3, "3 tools"), ("LIST_BYTES", 2000, "too long")],
)
def test_a_list_past_a_cap_is_refused_whole(server, monkeypatch, cap, value, message):
    monkeypatch.setattr(client, cap, value)
    server.page = lambda cursor: {"tools": [tool(f"t{cursor}")], "nextCursor": f"{cursor}1"}
    with pytest.raises(Unavailable, match=message):
        propose(server.url)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Answer(b"", 401), "credentials"),
        (Answer(b"", 404), "HTTP 404"),
        (Answer(b"<p>", headers={"Content-Type": "text/html"}), "text/html"),
        ({"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": SECRET}}, "hidden"),
    ],
)
def test_a_refusal_gives_its_cause(service, answer, message):
    service.answer = lambda request: answer
    with pytest.raises(Unavailable, match=message):
        propose(service.url)


def test_a_server_that_is_down_or_silent_gives_its_cause(monkeypatch):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{port.getsockname()[1]}"
        with pytest.raises(Unavailable, match="cannot be reached"):
            propose(url)
        port.listen()
        monkeypatch.setattr(client, "LIST_SECONDS", 0.2)
        with pytest.raises(Unavailable, match="in time"):
            propose(url)


def test_the_sdk_is_not_imported_until_it_is_needed(pytestconfig):
    code = "import django, sys; django.setup(); import tools_admin.sources.registry"
    code += "; print('mcp' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=pytestconfig.rootpath)
    assert output.strip() == b"False"
