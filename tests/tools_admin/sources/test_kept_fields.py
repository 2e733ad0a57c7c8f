"""`keep` lets no other field through, whatever the tool answers."""

import json

import pytest
from mcp import types

from tests.support import catalogs
from tests.support.forms import Page, signed_in, words
from tests.support.mcp_server import text
from tests.support.results import from_http, from_mcp, from_python
from tests.support.scripted import calls
from tests.support.service import Answer
from tools_admin import execute
from tools_admin.models import Tool

PRIVATE = "078-05-1120"
ANN = {"name": "Ann", "ssn": PRIVATE}
LINE = json.dumps(ANN)
KEPT = {"name": "Ann"}
XML = f"<customer><name>Ann</name><ssn>{PRIVATE}</ssn></customer>"
LEFT_OUT = (
    "(The tool answered, but its answer is left out: only name may be passed on, "
    "and it could not be read as data with fields.)"
)
BODIES = [
    (LINE, KEPT),
    (f"{LINE}\r\n\r\n{LINE}\r\n", [KEPT, KEPT]),
    (XML, KEPT),
    (json.dumps([ANN, PRIVATE, 7]), [KEPT, "(Items left out because they have no fields: 2.)"]),
    (json.dumps([[PRIVATE]]), [["(Items left out because they have no fields: 1.)"]]),
    (json.dumps(ANN | {"score": float("nan")}), KEPT),
    (f'{{"name": "Ann", "ssn": "{PRIVATE}", "address": "1 High St\nLeeds"}}', KEPT),
    (f'{{"spouse":\n{{"name": "{PRIVATE}"}}\n', LEFT_OUT),
    (f"name,ssn\nAnn,{PRIVATE}", LEFT_OUT),
    (json.dumps(PRIVATE), LEFT_OUT),
    (f'<!DOCTYPE a [<!ENTITY ssn "{PRIVATE}">]><a><name>&ssn;</name></a>', LEFT_OUT),
    ("<name>" * 100 + PRIVATE + "</name>" * 100, LEFT_OUT),
    ("[" * 100 + LINE + "]" * 100, LEFT_OUT),
]
KINDS = {
    "http": lambda world, body: from_http(world, body.encode(), keep=["name"]),
    "mcp": lambda world, body: from_mcp(world, text(body), keep=["name"]),
    "python": lambda world, body: from_python(world, body, keep=["name"]),
}


def check_is_private(world, client):
    client.force_login(world.customer)
    page = client.get(f"/chat/{world.conversation.pk}/")
    assert "Here it is." in page.text
    assert PRIVATE not in page.text + json.dumps(world.model.requests)


@pytest.mark.parametrize("kind", KINDS)
def test_only_the_kept_fields_of_any_body_are_passed_on(world, client, kind):
    assert [KINDS[kind](world, body) for body, _ in BODIES] == [told for _, told in BODIES]
    check_is_private(world, client)


def test_a_path_does_not_keep_the_strings_of_a_list_that_it_passes_through(world):
    told = from_python(
        world, {"people": [ANN, PRIVATE], "tags": ["a"]}, keep=["people.name", "tags"]
    )
    left_out = "(Items left out because they have no fields: 1.)"
    assert told == {"people": [KEPT, left_out], "tags": ["a"]}


@pytest.mark.parametrize(
    "result",
    [
        text(f"Ann's number is {PRIVATE}.", structuredContent=ANN),
        text(structuredContent=ANN | {"score": float("nan")}),
        text(LINE, PRIVATE),
        text(LINE, isError=True),
        text(f"{PRIVATE} is blocked.", isError=True),
    ],
)
def test_no_part_of_an_mcp_result_escapes(world, client, result):
    from_mcp(world, result, keep=["name"])
    check_is_private(world, client)


def test_nor_does_a_protocol_error(world, client):
    told = from_mcp(world, error={"code": types.INVALID_PARAMS, "message": LINE}, keep=["name"])
    assert told["error"] == 'The MCP server refused the call. It said: {"name": "Ann"}'
    check_is_private(world, client)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (ANN | {"error": "Taken"}, 'It said: {"name": "Ann", "error": "Taken"}'),
        ({"ssn": PRIVATE}, "Its reason is left out"),
        (f"{PRIVATE} is taken".encode(), "Its reason is left out"),
    ],
)
def test_a_refusal_is_held_to_the_same_fields(world, client, body, said):
    told = from_http(world, body, status=409, keep=["name", "error"])
    assert told["error"].startswith(f"The service refused the request (HTTP 409). {said}")
    check_is_private(world, client)


@pytest.mark.parametrize(
    ("kind", "body", "beginning"),
    [
        ("http", f"{LINE}\n" * 9, [KEPT, KEPT]),
        ("http", json.dumps([ANN] * 9, indent=1), LEFT_OUT),
        ("python", [ANN] * 9, json.dumps([KEPT] * 9)[:100]),
    ],
)
def test_a_cut_answer_too(world, monkeypatch, kind, body, beginning):
    monkeypatch.setattr(execute, "MAX_BYTES", 100)
    note = "Only the first 100 bytes were read."
    assert KINDS[kind](world, body) == {"note": note, "beginning": beginning}


def test_what_is_said_in_place_of_a_body_is_still_said(world):
    assert from_http(world, b"", status=201, keep=["name"]) == {"http_status": 201}
    assert "4 bytes of image/png" in from_http(world, b"\x89PNG", "image/png", keep=["name"])
    assert from_mcp(world, text(), keep=["name"]) == "(The tool returned nothing.)"


def test_a_secret_in_a_kept_field_is_hidden(world):
    body = json.dumps({"name": catalogs.TOKEN}).replace("-", "\\u002d") + f"\n{LINE}"
    assert KINDS["http"](world, body) == [{"name": "[hidden]"}, KEPT]


@pytest.mark.parametrize("answer", [Answer(f"{LINE}\n{LINE}".encode()), Answer(ANN, 409)])
def test_staff_who_preview_or_try_a_tool_get_the_same_fields(world, client, answer):
    world.set_catalog(refund={"preview": "get_order"}, get_order={"keep": ["name"]})
    world.turn(calls(("refund", {"order_id": "A-1", "amount": 5})))
    world.service.answer = lambda request: answer
    client.force_login(world.approver)
    preview = words(client.post(f"/admin/approvals/{world.waiting_call().pk}/preview/"))
    tool = Tool.objects.get(name="get_order")
    page = Page(signed_in(world), f"/admin/catalog/tool/{tool.pk}/try/")
    tried = page.press(typed={"argument.order_id": "A-1"}, user="customer")
    assert ("Ann" in preview, "Ann" in tried, PRIVATE in preview + tried) == (True, True, False)
