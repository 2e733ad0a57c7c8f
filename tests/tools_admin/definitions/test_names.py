"""Names that providers would refuse, from the model to the wire and to people."""

import json

import pytest

from audit import log
from audit.models import Event
from chat.calls import display
from tests.support import documents
from tests.support.documents import TEXT, taking
from tests.support.forms import signed_in, words
from tests.support.mcp_server import McpServer
from tests.support.scripted import calls, say
from tools_admin.catalog import sync_sources, versions
from tools_admin.definitions import names
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.models import Source, Tool
from tools_admin.sources.python import backend as python_backend

NUMBER = {"type": "number"}
PAYMENT = {"Сумма": NUMBER, "Получатель": TEXT | {"description": "Who is paid."}}


@pytest.mark.parametrize(
    ("original", "name"),
    [
        ("Получатель", "poluchatel"),
        ("НомерСЧЁТА", "nomer_scheta"),
        ("Größe (cm)", "grosse_cm"),
        ("金额", "jin_e"),
        ("filter[bundleId]", "filter_bundleId"),
        ("$top", "top"),
        ("page.size", "page.size"),
        ("2fa", "argument_2fa"),
        ("", "argument"),
        ("x" * 70, "x" * 64),
    ],
)
def test_a_legal_name(original, name):
    assert names.legal(original, "argument") == name


def test_collisions_are_settled_whatever_the_order():
    originals = ["@top", "top", "$top", "top_2"]
    for listed in originals, originals[::-1]:
        assert names.replacements(listed, "argument") == {"$top": "top_3", "@top": "top_4"}


def test_a_python_tool_in_another_script():
    @python_backend.tool(fixed={"валюта": "RUB"})
    def перевод(сумма: int, валюта: str):
        """Pays."""

    definition = python_backend.marked(перевод).definition
    assert (definition.name, definition.model_parameters["required"]) == ("perevod", ["summa"])


def test_the_model_has_legal_names_and_all_else_has_the_tools_own(world):
    properties = PAYMENT | {"filter[id]": TEXT}
    rules = [{"when": {"Сумма": {"minimum": 100}}, "then": "deny"}]
    parameters = {"properties": properties, "required": ["Сумма"]}
    world.set_catalog(
        refund={"parameters": parameters, "rules": rules, "sensitive": ["Получатель"]}
    )
    world.turn(
        calls(("refund", {"poluchatel": "Ann Secretova"})),
        calls(("refund", {"summa": 1, "Сумма": 2})),
        calls(("refund", {"summa": 100})),
        calls(("refund", {"summa": "5", "poluchatel": "Bob Secretov", "filter_id": "7"})),
        say("Paid."),
    )
    assert world.offered["refund"]["parameters"] == {
        "type": "object",
        "properties": {
            "summa": NUMBER | {"description": "Сумма"},
            "poluchatel": TEXT | {"description": "Получатель: Who is paid."},
            "filter_id": TEXT | {"description": "filter[id]"},
        },
        "required": ["summa"],
    }
    assert world.statuses == ["invalid", "invalid", "denied", "waiting"]
    assert world.told[0]["error"] == "Required but missing: summa."
    assert display.argument_rows(world.waiting_call())[0].label == "Сумма"
    world.approve()
    world.work()
    sent = {"Сумма": 5, "Получатель": "Bob Secretov", "filter[id]": "7", "customer": "C-1"}
    assert world.service.ledger[-1].body == sent
    assert "Secretov" not in json.dumps([event.details for event in Event.objects.all()])


def test_an_mcp_server_gets_its_own_names(world):
    schema = {"type": "object", "properties": {"filter[id]": TEXT, "$top": {"type": "integer"}}}
    with McpServer() as server:
        server.tools = [{"name": "list", "inputSchema": schema}]
        entry = {"name": "list", "source": "rows", "remote": "list", "description": "Lists."}
        entry |= {"effect": "read", "parameters": schema, "grants": ["group:customers"]}
        source = {"name": "rows", "kind": "mcp", "base_url": server.url}
        world.import_catalog({"sources": [source], "tools": [entry]})
        world.set_agent(tools=["list"])
        world.turn(calls(("list", {"filter_id": "7", "top": "2"})), say("Here."))
    assert list(world.offered["list"]["parameters"]["properties"]) == ["filter_id", "top"]
    assert world.statuses == ["done"]
    assert world.conversation.calls.get().arguments == {"filter[id]": "7", "$top": 2}


def operation(properties, *in_query):
    parameters = [{"name": name, "in": "query", "schema": TEXT} for name in in_query]
    body = taking({"properties": properties, "required": list(properties)})
    return body | {"operationId": "СоздатьПлатёж", "parameters": parameters}


def read(written):
    source = Source.objects.get(name="shop")
    sync_sources.remember(log.COMMAND_LINE, source, [documents.proposal(written)])
    (entry,) = sync_sources.take(log.COMMAND_LINE, source)
    return entry


def reviewed(**settings):
    Tool.objects.exclude(operation="").update(reviewed=True, enabled=True)
    tool = Tool.objects.exclude(operation="").get()
    versions.publish(log.COMMAND_LINE, tool, Definition(**tool.live.content | settings))
    return tool


def test_an_imported_field_keeps_its_word_for_the_model_and_for_people(world):
    read(operation(PAYMENT))
    reviewed().users.add(world.customer)
    world.set_agent(tools=["sozdat_platezh"])
    world.turn(calls(("sozdat_platezh", {"summa": 5, "poluchatel": "Ann"})), say("Paid."))
    offered = world.offered["sozdat_platezh"]["parameters"]["properties"]
    assert offered["summa"]["description"] == "Сумма"
    call = world.waiting_call()
    assert [row.label for row in display.argument_rows(call)] == ["Сумма", "Получатель"]
    shown = words(signed_in(world, "Approvers").get(f"/admin/approvals/{call.pk}/"))
    assert "Получатель Ann" in shown
    world.approve()
    world.work()
    assert world.service.ledger[-1].body == {"Сумма": 5, "Получатель": "Ann"}


def test_reading_again_keeps_the_names_that_an_earlier_import_made_up(world, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(names, "legal", lambda *_: "argument")
        read(operation(PAYMENT))
    rules = [{"when": {"argument": {"maximum": 5}}, "then": "user"}]
    reviewed(rules=rules, sensitive=["body_argument"])
    assert read(operation(PAYMENT)).state == "same"
    changed = read(operation(PAYMENT | {"Срок": TEXT})).definition
    assert changed.original_names == {
        "argument": "Сумма",
        "body_argument": "Получатель",
        "srok": "Срок",
    }
    assert (changed.rules[0].arguments, changed.sensitive) == (["argument"], ["body_argument"])


@pytest.mark.parametrize("setting", [{"bound": {"id": "user.id"}}, {"fixed": {"id": "7"}}])
def test_a_new_argument_cannot_take_over_a_protected_name(world, setting):
    read(operation({"id": TEXT}))
    reviewed(**setting)
    changed = read(operation({"id": TEXT}, "id")).definition
    assert (changed.hidden, changed.request.body, changed.request.query) == (
        ["id"],
        ["id"],
        ["id_2"],
    )
    assert changed.request.names == {"id_2": "id"}


@pytest.mark.parametrize(
    "setting", [{"bound": {"id": "user.id"}}, {"fixed": {"id": "7"}}, {"sensitive": ["id"]}]
)
def test_a_protected_argument_that_the_source_renames_stops_the_change(world, setting):
    read(operation({"id": TEXT}))
    reviewed(**setting)
    entry = read(operation({"owner_id": TEXT}))
    assert entry.state == "unusable"
    assert "now has owner_id instead" in entry.problem
