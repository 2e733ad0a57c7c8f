"""A change that is asked for again in other words needs a person."""

import threading

import pytest

from agentsite.accounts import tokens
from audit import log
from chat.actions import approvals, messaging
from chat.calls import history, repeats
from tests.support.scripted import calls, fail, say
from tests.support.service import Answer
from tests.support.waiting import until

PROPERTIES = {"invoice": {"type": "string"}, "amount": {"type": "number"}, "note": {}}
RULES = [{"when": {"amount": {"maximum": 100}}, "then": "run"}, {"then": "staff"}]


def top_up(amount=12, **more):
    return calls(("add_note", {"invoice": "I-1", "amount": amount, **more}))


@pytest.fixture(autouse=True)
def runs_with_no_click(world):
    parameters = {"properties": PROPERTIES, "required": ["invoice", "amount"]}
    world.set_catalog(
        add_note={"parameters": parameters, "rules": RULES},
        send_mail={"effect": "write", "rules": [{"then": "run"}]},
    )
    world.model.respond_with(lambda body: say("Noted."))


def put_in_doubt(world, *then):
    world.service.answer = lambda request: Answer({"error": "ledger is on fire"}, 500)
    world.turn(top_up(note="x"), *then)
    world.service.answer = lambda request: {"ok": True}
    return world.conversation.calls.first()


def chat_page(world, client):
    client.force_login(world.conversation.user)
    return " ".join(client.get(f"/chat/{world.conversation.pk}/").text.split())


def test_the_card_shows_the_call_that_went_through_and_is_most_alike(world, client):
    first, conversation = put_in_doubt(world, top_up(note="y")), world.conversation
    approvals.reject(world.customer, world.waiting_call().pk)
    world.work()
    world.new_conversation()
    world.service.answer = lambda request: Answer({}, 500)
    world.turn(top_up(invoice="I-2", amount=77))
    world.approve(world.customer)
    world.work()
    assert world.statuses == ["unknown"]

    world.conversation = conversation
    world.model.script(top_up())
    approvals.settle(world.approver, first.pk, first.case, happened=True)
    world.work()
    page = chat_page(world, client)
    assert ("An earlier request like it went through" in page, "I-2" in page) == (True, False)


def test_the_card_shows_a_second_try_that_went_through_and_not_the_first_that_did_not(world):
    first = put_in_doubt(world, top_up(note="y"))
    second = world.waiting_call()
    approvals.settle(world.approver, first.pk, first.case, happened=False)
    world.model.script(top_up(note="z"))
    world.approve(world.customer)
    world.work()
    third = world.waiting_call()
    assert (world.statuses[:2], third.turn_id) == (["failed", "done"], second.turn_id)
    assert repeats.earlier_change(third) == second


@pytest.mark.parametrize("happened", [True, False])
def test_after_staff_have_checked_the_model_cannot_send_another_by_itself(world, happened):
    call = put_in_doubt(world)
    world.model.script(top_up())
    approvals.settle(world.approver, call.pk, call.case, happened=happened)
    world.work()
    assert (world.waiting_call().awaiting, len(world.service.changes)) == ("user", 1)
    world.approve(world.customer)
    world.work()
    assert len(world.service.changes) == 2


@pytest.mark.parametrize("where", ["same turn", "next message", "another conversation"])
def test_while_one_is_in_doubt_another_waits_and_its_card_shows_what_differs(world, client, where):
    put_in_doubt(world, *[top_up(13)] * (where == "same turn"))
    if where == "another conversation":
        world.new_conversation()
    if where != "same turn":
        world.turn(top_up(13))
    assert (world.waiting_call().awaiting, len(world.service.changes)) == ("user", 1)
    page = chat_page(world, client)
    assert "may have gone through" in page
    assert "Invoice: <bdi>I-1</bdi> · Amount: <bdi>12</bdi> · Note: <bdi>x</bdi>" in page
    assert "Amount: <bdi>12</bdi> → <bdi>13</bdi>" in page
    assert "Note: <bdi>x</bdi> → <em>not given</em>" in page
    assert "<li>Invoice" not in page


def test_other_tools_other_users_and_a_new_request_are_not_held_up(world):
    call = put_in_doubt(world)
    own = world.conversation
    world.new_conversation(world.add_user("other", "customers", customer_id="C-2"))
    world.turn(top_up())
    assert world.statuses == ["done"]

    world.conversation = own
    world.model.script(calls(("send_mail", {"text": "It went through."})))
    approvals.settle(world.approver, call.pk, call.case, happened=True)
    world.work()
    world.turn(top_up(), text="Another 12, please")
    assert world.statuses == ["done", "done", "done"]


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_a_case_that_is_settled_while_the_model_thinks_still_counts(world, is_elsewhere):
    call, settled = put_in_doubt(world), threading.Event()
    if is_elsewhere:
        world.new_conversation()
    asked = len(world.model.requests)
    world.model.respond_with(lambda body: settled.wait(10) and top_up())
    world.send("Did it work?")
    working = world.work_in_background()
    until(lambda: len(world.model.requests) > asked)
    world.model.respond_with(lambda body: say("Noted."))
    approvals.settle(world.approver, call.pk, call.case, happened=True)
    settled.set()
    working.result(10)
    assert (world.waiting_call().awaiting, len(world.service.changes)) == ("user", 1)


def test_a_change_that_was_stopped_in_flight_is_in_doubt(world):
    world.service.hang()
    world.model.script(top_up(note="x"))
    world.send()
    working = world.work_in_background()
    until(lambda: world.service.ledger)
    messaging.stop(world.customer, world.conversation.pk)
    world.turn(top_up(), text="Try again")
    assert world.statuses == ["running", "waiting"]
    world.service.released.set()
    working.result(10)


@pytest.mark.parametrize("is_retried", [False, True])
def test_a_rejection_is_not_got_round_with_a_smaller_amount(world, is_retried):
    world.turn(top_up(500))
    world.turn(text="When do you open?")
    world.model.script(*[fail(400, "No.")] * is_retried, top_up(99))
    approvals.reject(world.approver, world.waiting_call().pk)
    world.work()
    if is_retried:
        messaging.retry(world.customer, world.conversation.pk)
        world.work()
    assert (world.statuses, world.service.changes) == (["rejected", "waiting"], [])


def test_staff_see_the_earlier_call_and_what_came_back_and_the_user_does_not(world, client):
    put_in_doubt(world, top_up(500))
    client.force_login(world.approver)
    queue = " ".join(client.get("/admin/approvals/").text.split())
    assert "ledger is on fire" in queue
    assert "Amount: <bdi>12</bdi> → <bdi>500</bdi>" in queue
    assert "on fire" not in chat_page(world, client) + str(world.model.requests)


def test_the_api_warns_too_and_keeps_the_earlier_calls_secrets(world, client):
    parameters = {"properties": PROPERTIES, "required": ["invoice", "amount"]}
    world.set_catalog(add_note={"parameters": parameters, "rules": RULES, "sensitive": ["note"]})
    earlier = put_in_doubt(world, top_up(500, note="y"))
    headers = {"Authorization": f"Bearer {tokens.issue(log.SYSTEM, world.approver)}"}
    (item,) = client.get("/api/approvals", headers=headers).json()["items"]
    assert item["warning"] == (
        f"This may repeat the earlier call {earlier.pk}, whose status is unknown. "
        'amount: 12 → 500. note: "[masked]" → "y".'
    )


def test_new_changes_in_one_reply_are_not_compared_with_each_other(world, monkeypatch):
    compared, related = [], history.Stored.related

    def counting(*arguments):
        compared.extend(found := related(*arguments))
        return found

    monkeypatch.setattr(history.Stored, "related", counting)
    world.turn(calls(*(("refund", {"order_id": "A-1", "amount": 5 + more}) for more in range(6))))
    assert (world.statuses, compared) == (["waiting", *["queued"] * 5], [])
