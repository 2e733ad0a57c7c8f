"""A value that nobody gave never runs: it is looked up, and the model chooses again."""

import json

import pytest

from agentsite.accounts import tokens
from audit import log
from chat.actions import messaging
from chat.engine import model_step
from chat.models import Attempt
from chat.scenarios.fixtures import Side
from tests.support import catalogs, lab
from tests.support.caller import Caller
from tests.support.scripted import calls, say
from tools_admin.catalog import renaming, versions
from tools_admin.models import Tool

ORDERS = {"orders": [{"id": "A-7", "item": "kettle"}, {"id": "A-8", "item": "lamp"}], "count": 2}
LOOKUP = {"lookup": {"order_id": "list_orders"}}
ASKED = "Refund my kettle"


def set_shop(world, listing=None, agent=None, **changes):
    catalog = catalogs.shop(world.service.url, **{"refund": LOOKUP} | changes)
    catalog["tools"].append(
        catalogs.tool("list_orders", "read", "GET", "/orders") | (listing or {})
    )
    catalog["agents"][0]["tools"].append("list_orders")
    catalog["agents"][0] |= agent or {}
    world.import_catalog(catalog)


@pytest.fixture
def shop(world):
    set_shop(world)
    world.service.answer = lambda request: ORDERS if request.path == "/orders" else {"ok": True}
    return world


def refund(order, **more):
    return calls(("refund", {"order_id": order, "amount": 20}), **more)


def made(world):
    every = world.conversation.calls.all()
    return [(one.name, one.arguments.get("order_id"), one.status) for one in every]


def note(world, request=-1):
    return world.model.requests[request]["messages"][-1]["content"]


LISTED, WAITING = ("list_orders", None, "done"), ("refund", "A-7", "waiting")


@pytest.mark.parametrize("invented", ["A-1", "your order id"])
def test_an_invented_value_is_looked_up_and_reaches_nobody(shop, invented):
    shop.turn(refund(invented, text=f"Refunding {invented}."), refund("A-7"), text=ASKED)
    assert made(shop) == [LISTED, WAITING]
    assert [one.text for one in shop.conversation.messages.all()] == [ASKED, "", ""]
    assert 'order_id is one of ["A-7", "A-8"]' in note(shop)
    assert invented in shop.events("model.replied")[0].details["calls"][0]["arguments"]
    assert shop.events("model.corrected")[0].details["parameters"] == ["order_id"]
    assert [one.subject for one in shop.events("call.started")] == ["list_orders"]

    shop.model.script(say("Done."))
    shop.approve()
    shop.work()
    first, second, third = shop.model.requests
    assert first["tools"] == second["tools"] == third["tools"]
    assert first["messages"] == second["messages"][:2]
    assert second["messages"][:4] == third["messages"][:4]
    assert "not made" not in json.dumps(third)


@pytest.mark.parametrize(
    ("answer", "then"),
    [
        ({"name": "refund", "arguments": {"order_id": "A-7", "amount": 20}}, ([WAITING], "")),
        ({"ask_user": "Which one?"}, ([], "Which one?")),
    ],
)
def test_a_server_with_a_grammar_is_held_to_the_values_found(shop, answer, then):
    shop.add_model("local", shop.model.url, preset="llamacpp")
    set_shop(shop, agent={"model": "local"})
    shop.turn(refund("A-1"), say(json.dumps(answer)), text=ASKED)
    first, second = shop.model.requests
    call, _ = second["response_format"]["json_schema"]["schema"]["anyOf"]
    assert call["properties"]["arguments"]["properties"]["order_id"] == {"enum": ["A-7", "A-8"]}
    assert (second["tools"], second["tool_choice"]) == (first["tools"], "none")
    assert (made(shop)[1:], shop.last_text) == then


@pytest.mark.parametrize("preset", ["llamacpp", "other"])
def test_a_second_ask_that_is_answered_as_text_gets_another_try(shop, preset):
    shop.add_model("local", shop.model.url, preset=preset)
    set_shop(shop, agent={"model": "local"})
    shop.turn(refund("A-1"), say('refund(order_id="A-7", amount=20)'), refund("A-7"), text=ASKED)
    assert made(shop) == [LISTED, WAITING]
    assert "as text" in note(shop)


def test_an_empty_text_is_no_value_for_a_required_argument(shop):
    shop.turn(refund(""), refund("A-7"), text=ASKED)
    assert made(shop) == [LISTED, WAITING]


def test_the_given_items_of_a_partly_invented_list_stay_among_the_choices(shop):
    ids = {"type": "array", "items": {"type": "string"}}
    parameters = {"type": "object", "properties": {"text": {"type": "string"}, "order_ids": ids}}
    set_shop(shop, add_note={"parameters": parameters, "lookup": {"order_ids": "list_orders"}})
    noting = calls(("add_note", {"text": "Late", "order_ids": ["B-3", "A-1"]}))
    shop.turn(noting, say("Which?"), text="Note that B-3 and my kettle are late")
    assert 'order_ids is one of ["A-7", "A-8", "B-3"]' in note(shop)


def test_what_a_look_up_only_echoed_is_not_offered(shop):
    set_shop(shop, needing("order_id"))
    shop.service.answer = lambda request: {"order_id": "A-1", "orders": []}
    looking = calls(("list_orders", {"order_id": "A-1"}))
    shop.turn(looking, refund("A-1"), say("Which?"), text=ASKED)
    assert "was not made" in note(shop)
    assert "A-1" not in note(shop)


def test_a_stubborn_model_is_stopped(shop):
    shop.model.respond_with(lambda body: refund("A-1"))
    shop.turn(text=ASKED)
    assert (shop.status, made(shop), len(shop.model.requests)) == ("failed", [LISTED], 3)
    assert "nobody gave it" in shop.last_text
    assert "Nothing was changed." in shop.last_text


def test_the_models_own_words_and_their_echo_give_nothing(shop):
    shop.service.answer = lambda request: {"orders": [], "asked": request.path.split("/")[-1]}
    shop.turn(calls(("get_order", {"order_id": "A-1"})), say("Is it A-1?"), text=ASKED)
    shop.turn(refund("A-1"), say("What is its number?"), text="Perhaps")
    assert made(shop) == [("get_order", "A-1", "done"), LISTED]


def test_a_given_value_costs_nothing_even_once_it_is_cut_from_the_window(shop):
    shop.add_model("small", shop.model.url, window=2048)
    set_shop(shop, agent={"model": "small"})
    shop.turn(say("Noted."), text="It is about a-7. " + "Well. " * 300)
    shop.turn(say("Go on."), text="So. " * 600)
    shop.turn(refund("A-7"), text="Refund it")
    assert "a-7" not in json.dumps(shop.model.requests[-1])
    assert made(shop) == [WAITING]


@pytest.mark.parametrize("listing", [{"grants": []}, {"enabled": False}])
def test_a_look_up_that_the_user_lacks_is_neither_run_nor_named(shop, listing):
    set_shop(shop, listing, agent={"first_tool": "refund"})
    shop.turn(refund("A-1"), say("Which order?"), text=ASKED)
    assert (made(shop), shop.service.ledger, shop.last_text) == ([], [], "Which order?")
    assert "Ask the user" in note(shop)
    assert "list_orders" not in json.dumps(shop.model.requests)


@pytest.mark.parametrize("listing", [{}, {"rules": [{"then": "deny"}]}])
def test_a_look_up_that_brings_nothing_leads_to_a_question(shop, listing):
    set_shop(shop, listing)
    shop.service.answer = lambda request: {"orders": []}
    shop.turn(refund("A-1"), refund("A-2"), say("Which order?"), text=ASKED)
    assert [name for name, *_ in made(shop)] == ["list_orders"]
    assert "Nothing was found" in note(shop)


def test_a_look_up_can_wait_for_a_person(shop):
    set_shop(shop, {"rules": [{"then": "user"}]})
    shop.turn(refund("A-1"), refund("A-7"), text=ASKED)
    assert made(shop) == [("list_orders", None, "waiting")]
    shop.approve(shop.customer)
    shop.work()
    assert made(shop) == [LISTED, WAITING]
    assert "is one of" in note(shop)


def needing(name):
    return {"parameters": {"type": "object", "properties": {name: {}}, "required": [name]}}


def test_the_model_is_made_to_give_a_look_up_its_arguments(shop):
    set_shop(shop, needing("item"))
    shop.turn(refund("A-1"), calls(("list_orders", {"item": "kettle"})), refund("A-7"), text=ASKED)
    assert shop.model.requests[1]["tool_choice"]["function"] == {"name": "list_orders"}
    assert "tool_choice" not in shop.model.requests[2]
    assert "is one of" in note(shop)
    assert made(shop) == [LISTED, WAITING]


def test_a_look_up_takes_the_calls_own_arguments(shop):
    set_shop(shop, needing("amount"))
    shop.turn(refund("A-1"), refund("A-7"), text=ASKED)
    assert shop.conversation.calls.first().arguments == {"amount": 20}


def test_calls_before_it_run_and_those_after_it_do_not(shop):
    reply = calls(
        ("list_orders", {}),
        ("refund", {"order_id": "A-1", "amount": 20}),
        ("send_mail", {"text": "You have been refunded."}),
    )
    shop.turn(reply, refund("A-7"), text=ASKED)
    assert made(shop) == [LISTED, WAITING]


def test_it_is_not_asked_for_again_after_a_change_that_was_refused(shop):
    set_shop(shop, add_note={"rules": [{"then": "deny"}]})
    reply = calls(("add_note", {"text": "Hi"}), ("refund", {"order_id": "A-1", "amount": 20}))
    shop.turn(reply, say("I could not."), text=ASKED)
    assert shop.statuses == ["denied", "cancelled"]
    assert "only if it is still wanted" in note(shop)


def test_a_look_up_that_was_cancelled_runs_when_it_is_next_needed(shop):
    set_shop(shop, add_note={"rules": [{"then": "deny"}]})
    reply = calls(("add_note", {"text": "Hi"}), ("refund", {"order_id": "A-1", "amount": 20}))
    shop.turn(reply, refund("A-1"), refund("A-7"), text=ASKED)
    assert shop.statuses == ["denied", "cancelled", "done", "waiting"]


def test_a_value_that_was_edited_out_is_no_longer_given(shop):
    shop.turn(say("Noted."), refund("A-1"), refund("A-7"), text="Refund A-1")
    first = shop.conversation.messages.first().pk
    messaging.send_message(shop.customer, shop.conversation.pk, ASKED, replaces=first)
    shop.work()
    assert made(shop) == [LISTED, WAITING]


def test_a_read_that_was_refused_does_not_hold_it_back(shop):
    set_shop(shop, get_order={"rules": [{"then": "deny"}]})
    reply = calls(("get_order", {"order_id": "B"}), ("refund", {"order_id": "A-1", "amount": 20}))
    shop.turn(reply, refund("A-7"), text=ASKED)
    assert "is one of" in note(shop)


def test_another_worker_carries_on_with_the_second_ask(shop, monkeypatch):
    perform = model_step.ModelStep.perform

    def die_once(step):
        if step.request.wanted:
            monkeypatch.undo()
            raise SystemExit
        perform(step)

    with monkeypatch.context() as monkeypatch:
        monkeypatch.setattr(model_step.ModelStep, "perform", die_once)
        with pytest.raises(SystemExit):
            shop.turn(refund("A-1"), refund("A-7"), text=ASKED)
    shop.let_leases_lapse()
    shop.work()
    assert made(shop) == [LISTED, WAITING]
    assert "is one of" in note(shop)


def test_an_approvers_value_stands_and_lookup_is_no_part_of_the_digest(shop):
    shop.turn(refund("A-7"), say("Done."), text="Refund A-7")
    set_shop(shop, refund={"lookup": {}})
    shop.approve(edited={"order_id": "A-99", "amount": 20})
    set_shop(shop)
    shop.work()
    assert made(shop) == [("refund", "A-99", "done")]
    assert not shop.events("approval.reset")[1:]


def test_a_scenario_goes_the_same_way_and_can_be_replayed(shop):
    steps = [say("I'll refund it."), refund("A-1"), refund("A-2"), refund("A-7"), say("Done.")]
    listing = {"tool": "list_orders", "optional": True, "result": ORDERS}
    expect = [listing, {"tool": "refund", "arguments": {"order_id": "A-7"}}]
    lab.add(lab.scenario(say=ASKED, expect=expect))
    lab.run(shop, *steps)
    lab.run(shop, is_replay=True)
    assert [one.status for one in Attempt.objects.all()] == ["passed", "passed"]
    shop.turn(*steps, text=ASKED)
    endings = [one["messages"][-1]["content"] for one in shop.model.requests]
    assert endings[1:4] == endings[6:9]


def test_a_draft_that_renames_a_look_up_is_tried_with_it(shop):
    lab.add(lab.scenario(say=ASKED, expect=[{"tool": "refund"}]))
    listing = Tool.objects.get(name="list_orders")
    versions.save_draft(log.COMMAND_LINE, listing, renaming.changed(listing.live, name="my_orders"))
    lab.run(shop, refund("A-1"), say("Which?"), sides=[Side(tool=listing.draft.pk)])
    assert Attempt.objects.get().trace[1]["calls"][0]["name"] == "my_orders"


def test_an_outside_agents_value_is_not_checked(shop):
    set_shop(shop, agent={"gateway": True})
    asked = {"agent": "support", "tool": "refund", "key": "1"}
    caller = Caller(token=tokens.issue(log.COMMAND_LINE, shop.customer, scope="tools"))
    answer = caller.post("/calls", **asked, arguments={"order_id": "A-1", "amount": 20})
    assert answer.json()["status"] == "waiting"
