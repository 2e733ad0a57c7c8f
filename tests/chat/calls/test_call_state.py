"""The two state machines."""

import re
from pathlib import Path

import pytest

import chat
from chat.actions import approvals
from chat.calls import call_state
from chat.engine import turn_state
from chat.models import CallStatus, TurnStatus
from tests.support.caller import Caller
from tests.support.scripted import calls, say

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
