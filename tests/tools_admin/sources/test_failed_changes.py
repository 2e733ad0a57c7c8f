"""A change that fails is unknown, unless it provably never ran."""

import json

import pytest
from mcp import MCPError, types

from audit import log
from tests.support import catalogs
from tests.support.forms import Page, signed_in
from tests.support.mcp_raw import misbehave
from tests.support.mcp_server import McpServer, text, tool
from tests.support.scripted import calls, say
from tests.support.service import Answer, Service
from tools_admin import execute
from tools_admin.access import roles
from tools_admin.catalog import export, sync_sources
from tools_admin.exceptions import CatalogError
from tools_admin.models import Source, Tool

PAY = calls(("pay", {}))
WORDS = f"Paid, but the receipt for {catalogs.TOKEN} was not sent."
HIDDEN_WORDS = "Paid, but the receipt for [hidden] was not sent."
# What the first release exports for `tool("pay")` at the source `bank`.
FIRST_RELEASE_DIGEST = "fd61def071b7caebdb6a6bd6c2c6c1c5311a97c07d7efdb201f1aaa21bda1905"


@pytest.fixture
def server():
    with McpServer() as server:
        server.tools = [tool("pay")]
        server.answer = lambda call: text(WORDS, isError=True)
        yield server


def connect(world, url, **keys):
    source = catalogs.shop(url)["sources"][0] | {"name": "bank", "kind": "mcp"}
    pay = {"name": "pay", "source": "bank", "remote": "pay", "description": "Does one thing."}
    pay |= {"effect": "write", "rules": [{"then": "run"}], "grants": catalogs.CUSTOMERS} | keys
    world.import_catalog({"sources": [source], "tools": [pay]})
    world.set_agent(tools=["pay"])


def sync():
    source = Source.objects.get(name="bank")
    sync_sources.remember(log.COMMAND_LINE, source, execute.ask_for_tools(source))
    return [entry.state for entry in sync_sources.take(log.COMMAND_LINE, source)]


def pay():
    return Tool.objects.get(name="pay")


def editor(client):
    return Page(client, f"/admin/catalog/tool/{pay().pk}/")


def raising(code):
    def answer(call):
        raise MCPError(code, WORDS)

    return answer


@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize(
    "code",
    [None, types.INVALID_PARAMS, types.METHOD_NOT_FOUND, types.URL_ELICITATION_REQUIRED, 402],
)
def test_an_mcp_change_that_writes_and_then_fails_is_made_once(world, server, legacy, code):
    server.legacy, server.answer = legacy, raising(code) if code else server.answer
    connect(world, server.url)
    world.turn(PAY, PAY, say("Staff are checking."))
    assert (len(server.ledger), world.statuses[0]) == (1, "unknown")
    assert "Do not retry" in world.told[0]["advice"]
    assert "receipt" not in json.dumps(world.told)
    assert HIDDEN_WORDS in world.events("call.ended")[0].details["detail"]


@pytest.mark.parametrize("keys", [{"clean_errors": True}, {"effect": "read"}])
@pytest.mark.parametrize("code", [None, types.INVALID_PARAMS, types.METHOD_NOT_FOUND])
def test_a_clean_refusal_can_be_tried_again(world, server, keys, code):
    server.answer = raising(code) if code else server.answer
    connect(world, server.url, **keys)
    world.turn(PAY, PAY, say("It was refused."))
    assert (len(server.ledger), world.statuses) == (2, ["failed", "failed"])
    assert HIDDEN_WORDS in world.told[0]["error"]


@pytest.mark.parametrize(
    ("status", "clean_errors", "outcome"),
    [
        *[(status, False, "failed") for status in (401, 403, 429)],
        *[(status, False, "unknown") for status in (400, 404)],
        *[(status, True, "unknown") for status in (406, 408, 424, 499, 500, 504)],
    ],
)
def test_a_status_from_an_mcp_server(world, status, clean_errors, outcome):
    misbehave(world.service, lambda request: Answer(b"", status))
    connect(world, world.service.url, clean_errors=clean_errors)
    world.turn(PAY, say("Sorry."))
    assert world.statuses == [outcome]


def test_an_mcp_server_that_goes_away_after_the_handshake_got_no_call(world):
    with Service() as service:
        misbehave(service, lambda request: Answer(b"", 500))
        respond = service.answer

        def answer(request):
            if request.body["method"] == "notifications/initialized":
                service.__exit__()
            return respond(request)

        service.answer = answer
        connect(world, service.url)
        world.turn(PAY, say("Sorry."))
    assert world.statuses == ["failed"]


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        *[(Answer({}, status), "failed") for status in (400, 401, 403, 404, 409, 422, 429)],
        *[(Answer({}, status), "unknown") for status in (406, 408, 424, 460, 499, 502)],
        (Answer({}, 303, {"Location": "http:receipt"}), "unknown"),
    ],
)
def test_a_status_from_an_http_service(world, answer, outcome):
    world.set_catalog(add_note={"rules": [{"then": "run"}]})
    world.service.answer = lambda request: answer
    world.turn(calls(("add_note", {"text": "Hi"})), say("Sorry."))
    assert world.statuses == [outcome]


def test_only_an_administrator_declares_errors_clean(world, server):
    connect(world, server.url)
    editor(signed_in(world, roles.CATALOG_EDITORS)).press("publish", clean_errors="on")
    assert not pay().working.definition.clean_errors

    page = editor(signed_in(world))
    assert "This is now live" in page.press("publish", clean_errors="on")
    editor(signed_in(world, roles.CATALOG_EDITORS)).press("publish", description="Pays.")
    exported = export.content()
    assert [one["name"] for one in exported["tools"] if one.get("clean_errors")] == ["pay"]

    editor(page.client).press("publish", clean_errors=None)
    assert not pay().live.definition.clean_errors
    world.import_catalog(exported)
    assert pay().live.definition.clean_errors


def test_other_tools_have_their_own_ways_to_refuse(world):
    with pytest.raises(CatalogError, match="refund: clean_errors is for MCP tools"):
        world.set_catalog(refund={"clean_errors": True})


@pytest.mark.parametrize("declared", [False, True])
def test_the_server_has_no_say_in_it(world, server, declared):
    connect(world, server.url, clean_errors=declared, rules=[])
    sync()
    server.tools = [tool("pay", properties={"to": {"type": "string"}}, idempotentHint=True)]
    assert sync() == ["changed"]
    assert pay().draft.definition.clean_errors == declared


def test_a_tool_from_the_first_release_has_not_changed_at_its_source(world, server):
    connect(world, server.url, operation_digest=FIRST_RELEASE_DIGEST)
    assert sync() == ["same"]
    assert sync_sources.digest_of(pay()) == FIRST_RELEASE_DIGEST


def test_declaring_it_keeps_a_waiting_approval(world, server):
    connect(world, server.url, rules=[], effect="irreversible")
    world.turn(PAY, say("It was refused."))
    connect(world, server.url, rules=[], effect="irreversible", clean_errors=True)
    world.approve()
    world.work()
    assert (len(server.ledger), world.statuses) == (1, ["failed"])
