"""What counts as given, what a look-up offers, and the nudge after an announcement."""

import json
from datetime import UTC, datetime

import pytest
from django.utils import timezone, translation

from chat.engine.guards import choices, given
from chat.llm import announcements
from chat.llm.protocol import (
    FROM_STAFF,
    AssistantMessage,
    File,
    Note,
    Outcome,
    PastCall,
    UserMessage,
)
from chat.models import Turn
from tests.support import catalogs
from tests.support.scripted import calls, say
from tools_admin.definitions import lookup_paths
from tools_admin.definitions.tool_and_agent import Definition


def past(result, status="done", name="other", **arguments):
    return PastCall("key", "", name, arguments, status, json.dumps(result))


def called(*facts, **more):
    return AssistantMessage("", [past(*facts, **more)])


@pytest.mark.parametrize(
    ("value", "entry", "is_given"),
    [
        ("A-12", UserMessage("Заказ a-12."), True),
        (12, UserMessage("loan #12, please"), True),
        ("12", called({"id": 12}), True),
        (12, called({"id": "12"}), True),
        (12, UserMessage("A-12, A-123, 120, 12.5"), False),
        ("12", UserMessage("A-12, A-123, 120, 12.5"), False),
        ("A-12", UserMessage("A-123"), False),
        ("A-12", UserMessage("This one", page="Order A-12"), True),
        ("A-12", UserMessage("", files=[File({"name": "a.txt", "text": "Order A-12"})]), True),
        ("A-12", AssistantMessage("It is A-12.", origin=FROM_STAFF), True),
        ("A-12", AssistantMessage("It is A-12."), False),
        ("A-12", Note("You cancelled A-12."), False),
        ("A-12", Outcome(past({"made": "A-12"})), True),
        ("A-12", called({"A-12": {"total": 5}}), True),
        ("order_id", called({"order_id": "A-1"}), False),
        ("A-12", called({"error": "No A-21. Try A-12."}, "failed", order="A-21"), True),
        ("A-21", called({"error": "No a-21. Try A-12."}, "failed", order="A-21"), False),
        ("A-12", called({"error": "Write it like A-12."}, "invalid"), False),
        ("A-12", called({"tools": ["Takes A-12"]}, name="find_tools"), False),
        (1, called({"loans": [{"id": 1}]}, name="list_loans", page=1), True),
        (1, called({"loans": [], "page": 1}, name="list_loans", page=1), False),
        (7, called({"loans": [], "query": 7}, name="list_loans", q=7), False),
        (1, called({"loans": [1, 2]}, name="list_loans", page=1), True),
        ("K-1", called([{"sku": "K-1"}], name="search", q="K-1"), True),
        ("K-1", called({"filter": {"id": "K-1"}, "found": []}, name="search", q="K-1"), False),
        ("K-1", called([{"code": "K-1 is unknown"}], name="search", q="K-1"), False),
        ("A-8", called({"error": "Staff declined this. Reason: it is A-8"}, "rejected"), True),
        ("A-12", UserMessage("订单A-12的状态"), True),
        (12, UserMessage("订单12的状态"), True),
        (2, called({"result": [], "result_id": "ab", "page": 1, "pages": 2}), False),
    ],
)
def test_who_can_give_a_value(value, entry, is_given):
    lookups = {"loan_id": "list_loans", "lines.sku": "search"}
    assert given.not_given([value], [entry], lookups) == ([] if is_given else [value])


def taking(**properties):
    return Definition(name="tool", description="", parameters={"properties": properties})


@pytest.mark.parametrize(
    ("result", "found"),
    [
        ([{"loanId": 7, "id": 1}, {"loanId": "8"}], [7, 8]),
        ({"loans": [{"id": 7, "book_id": 3, "days": 5}], "count": 1}, [7]),
        ({"loans": [7, 8, "none"]}, [7, 8]),
        ({"7": {"days": 5}}, [7]),
        ([{"days": 5}], []),
        (list(range(101)), []),
        ({"beginning": [{"id": 7}], "note": "The rest is too long."}, []),
        ({"result": [{"id": 7}], "result_id": "ab", "page": 1, "pages": 2}, []),
    ],
)
def test_the_values_that_a_result_offers(result, found):
    assert choices.found_for(taking(loan_id={"type": "integer"}), "loan_id", [result]) == found


@pytest.mark.parametrize(
    ("result", "found"),
    [
        ("No orders found", []),
        (["A-7 kettle", "A-8"], []),
        ([{"id": "A-7", "address_line1": "1 Mill Lane"}], ["A-7"]),
        ([{"order_id": "A 7"}], ["A 7"]),
    ],
)
def test_words_and_the_names_of_fields_are_not_offered_as_ids(result, found):
    assert choices.found_for(taking(order_id={"type": "string"}), "order_id", [result]) == found


def test_a_path_goes_through_lists_and_alternatives():
    sku = {"anyOf": [{"type": "string", "default": "any"}, {"type": "null"}]}
    tool = taking(lines={"type": "array", "items": {"properties": {"sku": sku, "n": {}}}})
    lines = [{"sku": "x", "n": 1}, {"sku": None}, {"sku": "any"}, {"sku": "y"}]
    assert lookup_paths.to_check(tool, "lines.sku", {"lines": lines}) == ["x", "y"]
    item = choices.narrowed(tool, {"lines.sku": ["a"]})["properties"]["lines"]["items"]
    assert item["properties"] == {"sku": {"anyOf": [{"enum": ["a"]}, {"type": "null"}]}, "n": {}}
    assert "default" in sku["anyOf"][0]


@pytest.mark.parametrize(
    ("text", "is_announcement"),
    [
        ("I'll process the refund.", True),
        ("Sure! Let me look that up for you. One moment, please.", True),
        ("I’m going to refund order A-1 now.", True),
        ("Checking your order…", True),
        ("Сейчас проверю ваш заказ.", True),
        ("Хорошо, я оформлю возврат. Подождите немного.", True),
        ('```json\n{"name": "refund_order", "arguments": {}}\n```', True),
        ("Give me a moment and I'll check.", True),
        ("Let me confirm the address, and then I'll process it.", True),
        ('Let me look up "A-1".', True),
        ("Tell me the number and I'll look it up.", False),
        ("Just say the word and I'll cancel it.", False),
        ("Pick one, and I'll refund it.", False),
        ("Дайте знать, и я оформлю возврат.", False),
        ('The seller wrote: "I will send it tomorrow."', False),
        ("Here is a draft:\n\n> I'll send the report on Friday.", False),
        ("Nice to meet you. I'll call you Ann.", False),
        ("Let's get started!", False),
        ("I'll refund it once staff approve.", False),
        ("I'll check. What is the order's number?", False),
        ("It has shipped. Let me know if you need more.", False),
        ("Let me check. It has shipped. It arrives on Monday.", False),
        ("Processing the refund takes five days.", False),
        ("I'll be glad to help.", False),
        ("Назовите номер заказа, и я проверю.", False),
        ("Я не найду его без номера.", False),
        ('So:\n```json\n{"name": "refund_order", "arguments": {}}\n```', False),
    ],
)
def test_what_announces_a_call(text, is_announcement):
    assert announcements.announces_a_call(text, ["refund_order"]) == is_announcement


PROMISE, LOOK = "Let me check that.", calls(("get_order", {"order_id": "A-1"}))


def said(world):
    return [one.text for one in world.conversation.messages.filter(role="assistant")]


def test_an_announcement_is_withdrawn_and_gets_one_nudge_in_a_turn(world):
    world.turn(say(PROMISE), LOOK, say(PROMISE))
    assert (said(world), world.statuses, world.status) == (["", PROMISE], ["done"], "idle")
    _, nudged, last = (one["messages"] for one in world.model.requests)
    assert (nudged[2]["content"], "made no tool call" in nudged[3]["content"]) == (PROMISE, True)
    assert PROMISE not in str(last)
    assert world.events("model.replied")[0].details["text"] == PROMISE


def test_the_last_step_is_not_spent_on_a_nudge(world):
    world.set_agent(max_steps=1)
    world.turn(say(PROMISE))
    assert (said(world), world.status) == ([PROMISE], "idle")


def test_bare_json_is_not_run_and_the_model_is_told(world):
    world.turn(say('{"name": "get_order", "arguments": {"order_id": "A-2"}}'), LOOK, say("Here."))
    assert said(world) == ["", "Here."]
    assert "as text" in world.model.requests[1]["messages"][-1]["content"]
    assert [one.path for one in world.service.ledger] == ["/orders/A-1"]


def test_a_server_with_a_grammar_is_held_to_the_call_that_was_written_as_text(world):
    world.add_model("local", world.model.url, preset="llamacpp")
    world.set_agent(model="local")
    written = say('{"name": "get_order", "arguments": {"order_id": "A-1"}}')
    world.turn(written, written, say("Here."))
    first, second, third = world.model.requests
    call, _ = second["response_format"]["json_schema"]["schema"]["anyOf"]
    assert call["properties"]["name"] == {"enum": ["get_order"]}
    assert (second["tools"], "response_format" in third) == (first["tools"], False)
    assert said(world) == ["", "Here."]
    assert [one.path for one in world.service.ledger] == ["/orders/A-1"]


@pytest.mark.parametrize(
    ("written", "forced"),
    [
        ('Not refund: <tool_call>{"name": "get_order"', "get_order"),
        ('refund(order_id="A-1", amount=20)', None),
        ('<tool_call>{"name": "get_orders"}', None),
    ],
)
def test_only_a_read_that_was_written_as_text_is_forced(world, written, forced):
    world.add_model("hosted", world.model.url, preset="other")
    world.set_agent(model="hosted")
    world.turn(say(written), LOOK, say("Here."))
    choice = world.model.requests[1].get("tool_choice")
    assert (choice and choice["function"]["name"]) == forced


@pytest.mark.parametrize("sensitive", [[], ["text"]])
def test_a_call_as_text_is_logged_unless_it_may_hold_a_secret(world, sensitive):
    world.import_catalog(catalogs.shop(world.service.url, add_note={"sensitive": sensitive}))
    world.turn(say('add_note(text="4111")'), say("I cannot."))
    [failure] = world.events("model.failed")
    assert failure.details.get("text") == (None if sensitive else 'add_note(text="4111")')


def test_the_line_on_time_is_not_kept_when_the_model_copies_it(world):
    world.model.respond_with(lambda body: say(body["messages"][-1]["content"]))
    world.turn(text="[Sent by post]")
    assert "time zone" in world.model.requests[0]["messages"][-1]["content"]
    assert said(world) == ["[Sent by post]"]


def test_the_time_zone_and_language_are_told_without_changing_what_was_sent(world, monkeypatch):
    for minute, language in [(0, "en"), (0, "en"), (7, "en"), (7, "ru")]:
        now = datetime(2030, 1, 1, 21, minute, tzinfo=UTC)
        monkeypatch.setattr(timezone, "now", lambda now=now: now)
        with translation.override(language), timezone.override("Europe/Moscow"):
            world.model.script(say("Yes."))
            world.send("Hi")
        Turn.objects.update(not_before=now)
        world.work()
    *earlier, last = (one["messages"] for one in world.model.requests)
    assert all(one == last[: len(one)] for one in earlier)
    assert [one["content"] for one in last if one["role"] == "user"] == [
        "Hi\n\n[Sent Wednesday 2030-01-02 00:00, time zone Europe/Moscow, app language English]",
        "Hi",
        "Hi\n\n[Sent Wednesday 2030-01-02 00:07]",
        "Hi\n\n[Sent Wednesday 2030-01-02 00:07, app language Russian]",
    ]
