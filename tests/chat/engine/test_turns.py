"""The loop, from a message to an answer."""

import json
import threading

import pytest
from django.utils import timezone

from chat.actions import messaging
from chat.exceptions import Conflict, Invalid, NotFound, TooFast
from chat.runtime import process
from tests.support import catalogs
from tests.support.scripted import calls, chunk, fail, raw, say
from tests.support.service import Answer
from tests.support.waiting import until


def order(number):
    return ("get_order", {"order_id": f"A-{number}"})


def test_a_read_runs_and_its_result_reaches_the_model_and_the_log(world):
    world.service.answer = lambda request: {"статус": "отправлен"}
    world.turn(calls(order(1)), say("It has ", "shipped."), text="  Where is\nA-1? ")

    (request,) = world.service.ledger
    assert (request.path, request.query) == ("/orders/A-1", {"customer": ["C-1"]})
    assert world.model.requests[-1]["messages"][-1]["content"] == '{"статус": "отправлен"}'
    assert (world.status, world.statuses, world.last_text) == ("idle", ["done"], "It has shipped.")
    world.conversation.refresh_from_db()
    assert world.conversation.title == "Where is A-1?"
    (event,) = world.events("call.ended")
    assert (event.user, event.subject, event.status) == ("customer", "get_order", "done")
    assert event.details == {
        "arguments": {"order_id": "A-1"},
        "bound": {"customer": "C-1"},
        "result": {"статус": "отправлен"},
    }


def test_the_model_is_told_the_date_and_not_to_invent_values(world):
    world.turn(say("Hi"))
    instructions = world.model.requests[0]["messages"][0]["content"]
    assert instructions.startswith("You help with orders.")
    assert timezone.localdate().isoformat() in instructions
    assert "never invent" in instructions


def test_neighbouring_reads_run_at_the_same_time(world):
    all_arrived = threading.Barrier(3, timeout=10)

    def answer(request):
        all_arrived.wait()
        return request.path

    world.service.answer = answer
    world.turn(calls(order(1), order(2), order(3)), say("Done"))
    assert world.told == ["/orders/A-1", "/orders/A-2", "/orders/A-3"]


def test_a_change_holds_back_what_follows_it(world):
    world.turn(calls(order(1), ("add_note", {"text": "x"}), order(2)), say("Done"))
    assert world.statuses == ["done", "waiting", "queued"]

    world.approve(world.customer)
    world.work()
    assert [request.path for request in world.service.ledger] == [
        "/orders/A-1",
        "/notes",
        "/orders/A-2",
    ]
    assert world.status == "idle"


def test_a_failed_read_does_not_cancel_what_follows_but_a_bad_change_does(world):
    world.turn(
        calls(("get_order", {}), order(1), ("refund", {}), ("send_mail", {"text": "Refunded!"})),
        say("Sorry"),
    )
    assert world.statuses == ["invalid", "done", "invalid", "cancelled"]
    assert "refund came first and its status is invalid" in world.told[3]["error"]


@pytest.mark.parametrize(("agent", "steps"), [({}, 10), ({"max_steps": 2}, 2)])
def test_steps_are_limited_and_the_user_is_told_what_was_done(world, agent, steps):
    world.set_catalog(support=agent)
    world.turn(*[calls(order(number)) for number in range(20)])
    assert len(world.model.requests) == steps
    assert world.status == "failed"
    assert world.last_text.splitlines() == [
        f"The assistant was stopped: it reached its limit of steps ({steps}).",
        f"Done: {'; '.join(f'Get order (A-{number})' for number in range(steps))}.",
        "Nothing was changed.",
    ]


def test_the_same_mistake_gets_three_tries_whatever_the_wrong_value(world):
    world.turn(*[calls(("get_order", {"order_id": f"wrong {n}"})) for n in range(9)])
    assert world.statuses == ["invalid"] * 3
    assert len(world.model.requests) == 3
    assert "Not done: Get order (wrong 0); Get order (wrong 1);" in world.last_text


def test_one_reply_full_of_a_mistake_is_one_try(world):
    world.turn(calls(*[("get_order", {"order_id": n}) for n in "abcd"]), calls(order(1)), say("Ok"))
    assert world.status == "idle"


def test_an_identical_call_gets_three_tries(world):
    world.turn(*[calls(order(1))] * 9)
    assert len(world.service.ledger) == 3
    assert world.statuses == ["done", "done", "done", "cancelled"]
    assert "same call" in world.last_text
    assert "Not done" not in world.last_text


def test_giving_up_does_not_hide_a_change_that_was_made(world):
    world.set_catalog(add_note={"rules": [{"then": "run"}]}, support={"max_tries": 1})
    world.turn(calls(("add_note", {"text": "x"})), calls(("refund", {})))
    assert world.last_text.splitlines()[1:] == ["Done: Add note (x).", "Not done: Refund."]


def test_a_forbidden_tool_looks_like_an_unknown_one(world):
    world.turn(calls(("wipe_accounts", {})), calls(("wipe_nothing", {})), say("No"))
    forbidden, unknown = (json.dumps(result) for result in world.told)
    assert forbidden.replace("wipe_accounts", "wipe_nothing") == unknown
    assert "Your tools are: add_note, get_order, refund, send_mail." in unknown
    assert "wipe_accounts" not in world.offered
    assert world.service.ledger == []
    causes = [event.details["detail"] for event in world.events("call.ended")]
    assert causes == ["not permitted", "does not exist"]


@pytest.mark.parametrize("name", ["", "a.b c", "x" * 300, "\x00"])
def test_an_illegal_name_does_not_spoil_the_history(world, name):
    world.turn(calls((name, {"a": 1})), say("Sorry"))
    assert (world.statuses, world.status) == (["denied"], "idle")


def test_cut_off_arguments_are_never_repaired(world):
    world.turn(calls(("refund", '{"order_id": "A-1", "amount": 12')), say("Sorry"))
    assert world.statuses == ["invalid"]
    replayed = world.model.requests[-1]["messages"][-2]["tool_calls"][0]
    assert replayed["function"]["arguments"] == "{}"


def test_bound_arguments_can_be_neither_seen_nor_overridden(world):
    world.turn(calls(("get_order", {"order_id": "A-1", "customer": "C-2"})), say("Sorry"))
    assert "customer" not in json.dumps(world.offered)
    assert (world.statuses, world.service.ledger) == (["invalid"], [])


def test_a_user_who_lacks_the_attribute_cannot_call_the_tool(world):
    world.new_conversation(world.add_user("guest", "customers"))
    world.turn(calls(order(1)), say("Sorry"))
    assert (world.offered, world.statuses, world.service.ledger) == ({}, ["denied"], [])


def test_an_agent_must_be_granted(world):
    with pytest.raises(NotFound):
        messaging.start_conversation(world.approver, "support")
    world.set_catalog(support={"grants": []})
    with pytest.raises(NotFound):
        world.send()


def test_a_server_error_reaches_the_model_in_plain_words(world):
    world.service.answer = lambda request: Answer(b"Traceback (most recent call last)", 500)
    world.turn(calls(order(1)), say("Sorry"))
    assert world.told == [
        {
            "status": "failed",
            "error": "The service answered with HTTP 500.",
            "advice": "The service is unavailable. Do not retry; tell the user.",
        }
    ]


def test_a_read_that_hangs_times_out(world):
    world.set_catalog(get_order={"timeout": 0.2})
    world.service.hang()
    world.turn(calls(order(1)), say("Sorry"))
    assert (world.statuses, world.status) == (["failed"], "idle")


def test_a_long_result_is_paged_without_running_the_tool_again(world, settings):
    settings.AGENTSITE_CONTEXT_WINDOW = 128_000
    rows = [{"line": number, "note": "я" * 50} for number in range(700)]
    world.service.answer = lambda request: {"rows": rows}

    def read_on(body):
        page = json.loads(body["messages"][-1]["content"])
        if "next" not in page:
            return say("Read it all")
        return calls(("read_more", {"result_id": page["result_id"], "page": page["page"] + 1}))

    world.model.respond_with(read_on)
    world.turn(calls(order(1)))
    assert [row for page in world.told for row in page["result"]["rows"]] == rows
    assert len(world.told) == world.told[0]["pages"] == 4
    assert len(world.service.ledger) == 1

    someone_elses = {"result_id": world.told[0]["result_id"], "page": 2}
    world.new_conversation()
    world.turn(calls(order(1)), calls(("read_more", someone_elses)), say("Sorry"))
    assert world.statuses == ["done", "failed"]


def test_unstorable_characters_do_not_crash_a_turn(world):
    world.set_catalog(add_note={"rules": [{"then": "run"}]})
    world.service.answer = lambda request: {"a\x00": "\ud800"}
    world.turn(calls(("add_note", {"text": "\x00\udc00"})), say("b\x00"), text="a\x00\ud800")
    assert (world.status, world.told) == ("idle", [{"a\ufffd": "\ufffd"}])


def test_credentials_reach_the_service_and_nothing_else(world):
    world.service.answer = lambda request: Answer({"sent": request.headers["Authorization"]}, 403)
    world.turn(calls(order(1)), say("Sorry"))
    assert world.service.ledger[0].headers["Authorization"] == f"Bearer {catalogs.TOKEN}"
    assert "[hidden]" in world.told[0]["error"]
    assert catalogs.TOKEN.encode() not in b"".join(world.model.bodies)


def test_when_the_model_refuses_the_user_sees_why_and_can_retry(world):
    world.turn(calls(order(1)), fail(400, "That model was retired"))
    assert world.status == "failed"
    assert "refused the request" in world.last_text
    assert "That model was retired" in world.cause_in_log

    world.model.script(say("It has shipped."))
    messaging.retry(world.customer, world.conversation.pk)
    world.work()
    assert (world.status, world.last_text) == ("idle", "It has shipped.")
    assert len(world.service.ledger) == 1
    with pytest.raises(Conflict):
        messaging.retry(world.customer, world.conversation.pk)


def test_an_answer_that_breaks_off_is_dropped_and_the_conversation_goes_on(world):
    world.turn(raw(chunk({"content": "Your refund is"})))
    assert [message.role for message in world.conversation.messages.all()] == ["user", "notice"]
    world.turn(say("Hello again"))
    assert world.status == "idle"


def test_a_reply_with_too_many_calls_runs_none(world):
    world.turn(calls(*map(order, range(65))))
    assert (world.status, world.service.ledger) == ("failed", [])


def test_stop_keeps_what_was_written_and_frees_the_worker(world):
    silence = threading.Event()
    world.model.script(say("So far", silence, " and more"))
    world.send()
    working = world.work_in_background()
    until(lambda: world.conversation.last_turn().draft)
    with pytest.raises(Conflict):
        world.send()

    messaging.stop(world.customer, world.conversation.pk)
    working.result(10)
    silence.set()
    texts = [message.text for message in world.conversation.messages.all()]
    assert (world.status, texts) == ("idle", ["Hello", "So far", "Stopped."])


def test_a_stopping_process_hands_its_turn_back(world, monkeypatch):
    monkeypatch.setattr(process, "stopping", threading.Event())
    world.model.script(say("So far", threading.Event()), say("All of it"))
    world.send()
    working = world.work_in_background()
    until(lambda: world.conversation.last_turn().draft)
    process.stopping.set()
    working.result(10)
    assert world.conversation.last_turn().status == "queued"

    process.stopping.clear()
    world.let_leases_lapse()
    world.work()
    assert world.last_text == "All of it"


def test_messages_have_limits(world, settings):
    for text in [" \n", "x" * 32_001]:
        with pytest.raises(Invalid):
            world.send(text)
    settings.AGENTSITE_MESSAGES_PER_MINUTE = 2
    world.turn(say("One"), text="x" * 32_000)
    world.new_conversation()
    world.turn(say("Two"))
    with pytest.raises(TooFast) as refusal:
        world.send()
    assert 0 < refusal.value.retry_after <= 60
