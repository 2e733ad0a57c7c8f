import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from chat.actions import approvals, messaging
from chat.engine import runner
from chat.exceptions import Conflict, Invalid
from chat.models import Call
from tests.support.scripted import calls, say, unstamped
from tests.support.service import Answer
from tools_admin.access import roles
from tools_admin.lib import threads

RULES = [
    {"when": {"amount": {"exclusiveMinimum": 5000}}, "then": "deny", "message": "Ask finance."},
    {"when": {"amount": {"exclusiveMinimum": 1000}}, "then": "two_staff"},
    {"when": {"amount": {"exclusiveMinimum": 500}}, "then": "user_then_staff"},
    {
        "when": {"amount": {"maximum": 50}},
        "then": "user",
        "up_to": {"sum": "amount", "total": 100, "per": "user", "hours": 24},
    },
]


def refund(amount, order="A-1"):
    return calls(("refund", {"order_id": order, "amount": amount}))


@pytest.fixture(autouse=True)
def rules(world):
    world.set_catalog(refund={"rules": RULES})
    world.model.respond_with(lambda body: say("Finished."))


def test_a_denial_gives_the_model_its_message(world):
    world.turn(refund("5000.01"))
    assert (world.statuses, world.told[0]["error"]) == (["denied"], "Ask finance.")


def test_two_staff_means_two_people(world):
    world.turn(refund(2000))
    world.approve()
    with pytest.raises(Conflict):
        world.approve()
    world.work()
    assert world.service.ledger == []
    world.approve(world.add_user("second", roles.APPROVERS, staff=True))
    world.work()
    assert world.statuses == ["done"]


def test_the_first_of_two_can_think_better_of_it(world):
    world.turn(refund(2000))
    world.approve()
    approvals.reject(world.approver, world.waiting_call().pk)
    assert world.statuses == ["rejected"]


def test_tightening_a_rule_gives_nobody_a_new_allowance(world):
    for order in ["A-1", "A-2"]:
        world.new_conversation()
        world.turn(refund(45, order))
    world.set_catalog(refund={"rules": [RULES[3] | {"when": {"amount": {"maximum": 40}}}]})
    world.new_conversation()
    world.turn(refund(30, "A-3"))
    assert world.waiting_call().awaiting == "staff"


def test_each_rule_has_a_sum_of_its_own(world):
    world.set_catalog(
        refund={"rules": [RULES[3] | {"when": {"order_id": {"const": o}}} for o in ["A-1", "A-2"]]}
    )
    for order in ["A-1", "A-2"]:
        world.new_conversation()
        world.turn(refund(90, order))
        assert world.waiting_call().awaiting == "user"


def test_user_then_staff(world):
    world.turn(refund(600))
    assert world.waiting_call().awaiting == "user"
    world.approve(world.customer)
    assert world.waiting_call().awaiting == "staff"
    world.approve()
    world.work()
    assert world.statuses == ["done"]


def test_an_edit_faces_the_rules_and_voids_earlier_approvals(world):
    world.turn(refund(2000))
    world.approve()
    second = world.add_user("second", roles.APPROVERS, staff=True)
    with pytest.raises(Invalid, match="Ask finance"):
        world.approve(second, {"order_id": "A-1", "amount": 9000})
    world.approve(second, {"order_id": "A-1", "amount": 3000})
    assert len(world.events("approval.requested")) == 2
    assert world.events("access.denied")[0].actor == "second"
    world.work()
    assert world.service.ledger == []
    world.approve()
    world.work()
    assert world.service.ledger[0].body["amount"] == 3000


def test_a_user_cannot_edit_their_way_past_staff(world):
    world.turn(refund(10))
    world.approve(world.customer, {"order_id": "A-1", "amount": 400})
    world.work()
    assert (world.waiting_call().awaiting, world.service.ledger) == ("staff", [])


def test_a_limit_counts_waiting_calls_and_gives_back_what_did_not_happen(world):
    asked = []
    for number, amount in enumerate([50, 49.9, 0.1, 0.1]):
        world.new_conversation()
        world.turn(refund(amount, f"A-{number}"))
        asked.append(world.waiting_call())
    assert [call.awaiting for call in asked] == ["user", "user", "user", "staff"]

    approvals.reject(world.customer, asked[0].pk)
    world.approve()
    world.work()
    assert world.statuses == ["done"]
    world.new_conversation()
    world.turn(refund(50, "A-9"))
    assert world.waiting_call().awaiting == "user"


def test_a_limit_holds_across_workers(world):
    together = threading.Barrier(6, timeout=10)

    def ask_for_a_refund(body):
        together.wait()
        return refund(40, unstamped(body["messages"][-1]["content"]))

    world.model.respond_with(ask_for_a_refund)
    for number in range(6):
        messaging.start_with_message(world.customer, "support", f"A-{number}")
    workers = [threads.in_background(runner.run_turn, int(key)) for _, key, _ in world.queue]
    for worker in workers:
        worker.result(30)
    assert sorted(call.awaiting for call in Call.objects.all()) == ["staff"] * 4 + ["user"] * 2


def test_after_untrusted_content_nothing_changes_or_leaves_without_a_click(world):
    world.set_catalog(
        get_order={"untrusted": True, "sends_out": True}, add_note={"rules": [{"then": "run"}]}
    )
    world.turn(calls(("add_note", {"text": "a"})), calls(("get_order", {"order_id": "A-1"})))
    assert world.statuses == ["done", "done"]
    for wish in [("add_note", {"text": "b"}), ("get_order", {"order_id": "A-2"})]:
        world.turn(calls(wish))
        assert (world.waiting_call().awaiting, world.waiting_call().basis) == ("user", "untrusted")


def who_is_asked(world, amount, order):
    world.new_conversation(world.conversation.user)
    world.turn(refund(amount, order))
    return world.waiting_call().awaiting


@pytest.mark.parametrize(("http_status", "two_days_on"), [(200, "user"), (500, "staff")])
def test_a_limit_counts_done_calls_in_its_window_and_unknown_ones_always(
    world, http_status, two_days_on
):
    world.service.answer = lambda request: Answer({}, http_status)
    for order in ["A-1", "A-2"]:
        world.turn(refund(50, order))
        world.approve(world.customer)
        world.work()
    assert who_is_asked(world, 1, "A-3") == "staff"
    Call.objects.update(ended_at=timezone.now() - timedelta(days=2))
    assert who_is_asked(world, 1, "A-4") == two_days_on


@pytest.mark.parametrize(("per", "asked"), [("user", "user"), ("all", "staff")])
def test_a_limit_is_for_each_user_or_for_all(world, per, asked):
    limit = {"sum": "amount", "total": 50, "per": per, "hours": 24}
    world.set_catalog(refund={"rules": [{"then": "user", "up_to": limit}]})
    world.turn(refund(50))
    world.new_conversation(world.add_user("other", "customers", customer_id="C-2"))
    assert who_is_asked(world, 50, "A-2") == asked


def test_a_negative_amount_makes_no_room_under_a_limit(world):
    properties = {"order_id": {"type": "string"}, "amount": {"type": "number"}}
    parameters = {"properties": properties, "required": list(properties)}
    world.set_catalog(refund={"rules": RULES, "parameters": parameters})
    asked = [who_is_asked(world, amount, f"A-{n}") for n, amount in enumerate([-500, 50, 50, 50])]
    assert asked == ["user", "user", "user", "staff"]
