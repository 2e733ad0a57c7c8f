"""Numbers keep their digits, from the model to the tool and back."""

import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audit import log
from audit.lib.text import from_json, to_json
from audit.models import Payload
from tests.support import catalogs
from tests.support.caller import Caller
from tests.support.mcp_raw import misbehave
from tests.support.scripted import Step, calls, chunk, ending, say
from tests.support.service import Answer
from tools_admin.catalog import export, importer
from tools_admin.exceptions import TryAgain
from tools_admin.files import yaml_writer
from tools_admin.lib import json_input
from tools_admin.sources.python import backend as python_backend

# A float holds neither, and makes the same number of both.
LONG, NEXT = "90071992547409.93", "90071992547409.94"
RESULT = b'{"rate": 0.12345678901234567890123, "fee": 4.10}'


def refund(amount):
    return calls(("refund", f'{{"order_id": "A-1", "amount": {amount}}}'))


@pytest.fixture(autouse=True)
def answering(model, service):
    model.respond_with(lambda body: say("Finished."))
    service.answer = lambda request: Answer(RESULT)


@pytest.mark.parametrize("amount", [LONG, f'"{LONG}"', "12.50"])
def test_through_the_cards_the_api_the_wire_and_the_log(world, client, amount):
    digits = amount.strip('"')
    world.turn(refund(amount))
    client.force_login(world.approver)
    assert f"<bdi>{digits}</bdi>" in client.get("/admin/approvals/").text
    assert f'"amount": {digits}}}' in Caller(world.approver).get("/approvals").text
    world.approve()
    world.work()
    assert f'"amount": {digits},'.encode() in world.service.ledger[0].raw_body
    *_, asked, answered = world.model.requests[-1]["messages"]
    assert digits in asked["tool_calls"][0]["function"]["arguments"]
    assert answered["content"] == RESULT.decode()
    client.force_login(world.customer)
    page = client.get(f"/chat/{world.conversation.pk}/").text
    assert all(f"<bdi>{one}</bdi>" in page for one in [digits, "0.12345678901234567890123", "4.10"])
    (ended,) = world.events("call.ended")
    assert f'"amount": {digits}}}' in to_json(ended.details)
    assert to_json(ended.details["result"]) == RESULT.decode()
    assert not Payload.objects.filter(body__contains=NEXT).exists()


@pytest.mark.parametrize(("amount", "status"), [(LONG, "waiting"), ("NaN", "invalid")])
def test_arguments_that_come_as_an_object(world, amount, status):
    function = {"name": "refund", "arguments": {"order_id": "A-1", "amount": 7}}
    written = chunk({"tool_calls": [{"index": 0, "id": "a", "function": function}]})
    world.turn(Step([written.replace(b": 7", f": {amount}".encode()), ending("tool_calls")]))
    call = world.conversation.calls.get()
    assert (call.status, LONG in to_json(call.arguments)) == (status, status == "waiting")


def test_an_edit_of_the_last_digit_is_an_edit(world):
    world.turn(refund(NEXT))
    call = world.waiting_call()
    body = f'{{"digest": "{call.digest}", "arguments": {{"order_id": "A-1", "amount": {LONG}}}}}'
    answer = Caller(world.approver).client.post(
        f"/api/approvals/{call.pk}/approve", body, content_type="application/json"
    )
    world.work()
    assert answer.status_code == 200
    assert LONG.encode() in world.service.ledger[0].raw_body
    assert world.told[0]["note"] == "A person changed the arguments to these."


def test_only_the_same_value_is_the_same_request(world):
    for amount in [LONG, NEXT, "12.5", "12.50"]:
        world.turn(refund(amount))
    assert world.statuses == ["waiting", "waiting", "waiting", "denied"]


@pytest.mark.parametrize("file_name", ["catalog.json", "catalog.yaml"])
@pytest.mark.parametrize(
    ("entry", "refused"),
    [
        ({"rules": [{"when": {"amount": {"exclusiveMinimum": 7777}}, "then": "deny"}]}, "denied"),
        (
            {
                "rules": [
                    {"then": "staff", "up_to": {"sum": "amount", "total": 7777, "hours": 1}},
                    {"then": "deny"},
                ]
            },
            "denied",
        ),
        (
            {"parameters": {"properties": {"order_id": {}, "amount": {"maximum": 7777}}}},
            "invalid",
        ),
    ],
)
def test_a_limit_in_a_catalog_is_exact(world, file_name, entry, refused):
    tools = catalogs.shop("", refund=entry)["tools"]
    path = world.folder / file_name
    path.write_text(json.dumps({"tools": tools}).replace("7777", LONG))
    importer.import_file(log.COMMAND_LINE, path)
    world.turn(refund(NEXT))
    world.turn(refund(LONG))
    assert world.statuses == [refused, "waiting"]
    assert f": {LONG}\n" in yaml_writer.as_yaml(export.content())


@pytest.mark.parametrize("kind", ["application/json", "text/event-stream"])
def test_to_and_from_an_mcp_server(world, kind):
    def answer(request):
        result = b'{"content": [], "structuredContent": %s}' % RESULT
        body = b'{"jsonrpc": "2.0", "id": %d, "result": %s}' % (request.body["id"], result)
        return Answer(
            body if "json" in kind else b"data: %s\n\n" % body, 200, {"Content-Type": kind}
        )

    misbehave(world.service, answer)
    tool = catalogs.shop("")["tools"][2] | {"source": "server", "remote": "refund", "request": None}
    source = {"name": "server", "kind": "mcp", "base_url": world.service.url}
    world.import_catalog({"sources": [source], "tools": [tool]})
    world.turn(refund(LONG))
    world.approve()
    world.work()
    (sent,) = (one for one in world.service.changes if b"tools/call" in one.raw_body)
    assert LONG.encode() in sent.raw_body
    assert world.model.requests[-1]["messages"][-1]["content"] == RESULT.decode()


@python_backend.tool(effect="read")
def convert(exact: Decimal, rough: float = 0) -> list:
    """Converts."""
    return [exact, rough * 2]


def test_a_python_tool_gets_every_digit_or_does_not_run(monkeypatch):
    monkeypatch.setattr(python_backend, "find", lambda path: python_backend.marked(convert))

    def call(text):
        return python_backend.call(
            python_backend.marked(convert).definition, json_input.parse(text), None
        )

    assert call(f'{{"exact": {LONG}, "rough": 1.50}}') == [LONG, 3.0]
    with pytest.raises(TryAgain, match="rough has more digits"):
        call(f'{{"exact": 1, "rough": {LONG}}}')


DECIMALS = st.decimals(-(10**25), 10**25, places=8) | st.decimals(-10, 10, places=2)


@settings(derandomize=True, database=None, max_examples=200, deadline=None)
@given(DECIMALS, DECIMALS)
def test_numbers_are_written_and_ordered_as_decimals(one, other):
    first, second = numbers = from_json(f"[{one:f}, {other:f}]")
    assert json.loads(to_json(numbers), parse_float=Decimal) == [one, other]
    assert (first < second, first == second) == (one < other, one == other)


@pytest.mark.parametrize("number", ["1e999", "1e-999999999", "0." + "1" * 5000])
def test_a_number_that_would_take_minutes_to_add_up_is_refused(world, number):
    world.turn(refund(number))
    assert world.statuses == ["invalid"]
