"""The two state machines, and a call that has no turn."""

import re
from pathlib import Path

import pytest

import chat
from chat import sweeper
from chat.actions import approvals, direct_calls
from chat.calls import call_state
from chat.engine import turn_state
from chat.exceptions import NotFound
from chat.models import CallStatus, Message, Turn, TurnStatus
from tests.support.caller import Caller
from tests.support.scripted import calls, say
from tests.support.service import Answer

REFUND = '{"order_id": "A-1", "amount": 20}'


def test_a_move_that_is_not_in_the_table_is_refused(world):
    world.turn(calls(("refund", REFUND)), say("Declined."))
    call = world.waiting_call()
    with pytest.raises(call_state.IllegalMove, match="from waiting to running"):
        call_state.start(call)
    approvals.reject(world.approver, call.pk)
    world.work()
    for status in CallStatus:
        with pytest.raises(call_state.IllegalMove):
            call_state.transition(world.conversation.calls.get(), status)
    for status in TurnStatus:
        with pytest.raises(call_state.IllegalMove):
            turn_state.transition(world.conversation.last_turn(), status)
    assert (world.statuses, world.service.ledger) == (["rejected"], [])


def test_nothing_else_sets_a_status():
    root = Path(chat.__file__).parents[1]
    sets = re.compile(r"\b(call|turn)\.status(, [\w.]+)* = |(Call|Turn)\.objects.*update\(status")
    files = [path for app in ["chat", "agentsite"] for path in (root / app).rglob("*.py")]
    assert [path.name for path in files if sets.search(path.read_text())] == ["call_state.py"]


def test_the_api_calls_an_approved_call_queued(world):
    world.turn(calls(("refund", REFUND)))
    world.approve()
    (shown,) = Caller(world.customer).get(f"/conversations/{world.conversation.pk}").json()["calls"]
    assert (world.statuses, shown["status"]) == (["approved"], "queued")


def submit(world, tool, arguments):
    call = direct_calls.submit(world.customer, world.conversation.pk, tool, arguments)
    world.work()
    call.refresh_from_db()
    return call


def test_a_call_with_no_turn_passes_the_same_checks(world):
    made = [
        submit(world, *one)
        for one in [
            ("get_order", '{"order_id": "A-1"}'),
            ("get_order", '{"order_id": "one"}'),
            ("wipe_accounts", "{}"),
            ("refund", REFUND),
            ("refund", REFUND),
        ]
    ]
    assert [call.status for call in made] == ["done", "invalid", "denied", "waiting", "denied"]
    assert (made[0].result, world.service.ledger[0].query) == (
        '{"ok": true}',
        {"customer": ["C-1"]},
    )
    assert [event.call for event in world.events("call.started")] == [made[0].pk]
    with pytest.raises(NotFound):
        direct_calls.submit(world.approver, world.conversation.pk, "refund", REFUND)


@pytest.mark.parametrize("http_status", [200, 500])
def test_it_is_approved_in_the_queue_and_sent_once(world, client, http_status):
    world.service.answer = lambda request: Answer({}, http_status)
    call = submit(world, "refund", REFUND)
    client.force_login(world.approver)
    assert f"request-{call.pk}" in client.get("/admin/approvals/").text
    world.approve()
    world.queue.clear()
    world.let_leases_lapse()
    sweeper.resend_queued()
    world.work()
    if http_status == 500:
        call.refresh_from_db()
        approvals.settle(world.approver, call.pk, call.case, happened=True)
    assert (world.statuses, len(world.service.ledger)) == (["done"], 1)
    assert (Turn.objects.count(), Message.objects.count(), world.model.requests) == (0, 0, [])
