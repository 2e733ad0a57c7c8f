"""Never twice, and never lost."""

import threading
import time

import pytest

from chat import sweeper
from chat.actions import approvals, messaging
from chat.engine import turn_state
from chat.exceptions import Conflict, Forbidden
from chat.models import approval_queue
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tests.support.waiting import until
from tools_admin.access import roles

REFUND = ("refund", {"order_id": "A-1", "amount": 20})


def start_a_refund_that_hangs(world):
    world.service.hang()
    world.turn(calls(REFUND))
    world.approve()
    working = world.work_in_background()
    until(lambda: world.service.ledger)
    return working


def test_a_lost_task_is_sent_again(world):
    world.model.script(say("Here."))
    world.send()
    world.queue.clear()
    sweeper.sweep()
    assert not world.queue
    world.let_leases_lapse()
    world.work()
    assert world.last_text == "Here."


def test_a_worker_that_lost_its_lease_cannot_move_the_turn_on(world):
    late = threading.Event()
    world.model.script(say(late, "From the old worker"), say("From the new worker"))
    world.send()
    old = world.work_in_background()
    until(lambda: world.model.requests)
    world.let_leases_lapse()
    world.work()
    late.set()
    old.result(10)
    until(lambda: world.status == "idle")
    texts = [message.text for message in world.conversation.messages.all()]
    assert texts == ["Hello", "From the new worker"]


def test_a_slow_tool_keeps_its_lease(world, settings):
    settings.AGENTSITE_LEASE_SECONDS = 1.5
    working = start_a_refund_that_hangs(world)
    first = world.conversation.calls.get().lease_until
    until(lambda: world.conversation.calls.get().lease_until > first)
    until(lambda: world.conversation.last_turn().lease_until > first)
    world.model.script(say("Refunded."))
    world.service.released.set()
    working.result(10)
    assert world.statuses == ["done"]


def test_waiting_for_the_database_is_not_the_tools_time(world, monkeypatch):
    world.set_catalog(refund={"timeout": 0.5})
    world.turn(calls(REFUND), say("Refunded."))
    world.approve()
    locked_call = turn_state.locked_call

    def slow_in_the_calls_thread(call):
        if threading.current_thread() is not threading.main_thread():
            time.sleep(0.8)
        return locked_call(call)

    monkeypatch.setattr(turn_state, "locked_call", slow_in_the_calls_thread)
    world.work()
    assert world.statuses == ["done"]


def test_an_interrupted_read_is_repeated(world):
    world.service.hang()
    world.model.script(calls(("get_order", {"order_id": "A-1"})), say("Shipped."))
    world.send()
    old = world.work_in_background()
    until(lambda: world.service.ledger)
    world.service.answer = lambda request: "second"
    world.let_leases_lapse()
    world.work()
    world.service.released.set()
    old.result(10)
    assert (world.told, world.status) == (["second"], "idle")


def test_an_interrupted_change_becomes_unknown_and_is_not_sent_again(world):
    working = start_a_refund_that_hangs(world)
    world.model.script(calls(REFUND), say("It is being checked."))
    world.let_leases_lapse()
    world.work()
    assert world.statuses == ["unknown", "denied"]
    assert "Do not retry" in world.told[0]["advice"]

    world.service.released.set()
    working.result(10)
    (call,) = approval_queue.needing_checks(world.approver)
    assert call.late_answer == {"status": "done", "result": {"ok": True}}
    assert len(world.service.ledger) == 1


@pytest.mark.parametrize(("happened", "status"), [(True, "done"), (False, "failed")])
def test_a_server_error_on_a_change_is_settled_by_staff(world, happened, status):
    world.service.answer = lambda request: Answer({}, 502)
    world.turn(calls(REFUND), say("It is being checked."), say("Now we know."))
    world.approve()
    world.work()
    (call,) = approval_queue.needing_checks(world.approver)
    with pytest.raises(Forbidden):
        approvals.settle(world.customer, call.pk, call.case, happened=True)

    approvals.settle(world.approver, call.pk, call.case, happened=happened)
    world.work()
    assert (world.statuses, world.last_text) == ([status], "Now we know.")
    with pytest.raises(Conflict):
        approvals.settle(world.approver, call.pk, call.case, happened=not happened)


def test_a_change_that_times_out_is_unknown(world):
    world.set_catalog(refund={"timeout": 0.5})
    world.model.respond_with(lambda body: say("It is being checked."))
    start_a_refund_that_hangs(world).result(10)
    assert world.statuses == ["unknown"]
    world.service.released.set()
    until(lambda: world.conversation.calls.get().late_answer)
    assert world.statuses == ["unknown"]


def test_stop_does_not_hide_a_change_that_was_already_sent(world):
    working = start_a_refund_that_hangs(world)
    messaging.stop(world.customer, world.conversation.pk)
    assert (world.status, world.statuses) == ("idle", ["running"])
    world.model.script(say("The refund went through."))
    world.service.released.set()
    working.result(10)
    assert (world.statuses, world.last_text) == (["done"], "The refund went through.")


def test_an_approved_call_that_outlived_its_turn_survives_a_lost_task(world):
    world.turn(calls(REFUND))
    world.turn(say("Nine."), say("Refunded."), text="When do you open?")
    world.approve()
    world.queue.clear()
    world.let_leases_lapse()
    world.work()
    assert (world.statuses, len(world.service.ledger)) == (["done"], 1)


def refund_in_doubt(world, **entry):
    world.set_catalog(refund=entry)
    world.service.answer = lambda request: Answer({}, 504)
    world.model.respond_with(lambda body: say("Noted."))
    world.turn(calls(REFUND))
    world.approve()
    world.work()
    return world.conversation.calls.get(status="unknown")


def test_staff_send_an_idempotent_call_again_with_the_same_key(world):
    call = refund_in_doubt(world, idempotent=True)
    world.service.answer = lambda request: {"refunded": 20}
    approvals.send_again(world.approver, call.pk, call.case)
    with pytest.raises(Conflict):
        approvals.send_again(world.approver, call.pk, call.case)
    world.queue += list(world.queue)
    world.work()
    first, second = world.service.ledger
    assert (second.body, second.headers["Idempotency-Key"]) == (first.body, str(call.pk))
    assert world.statuses == ["done"]
    assert '"refunded": 20' in world.model.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {}),
        ({}, {"idempotent": True}),
        ({"idempotent": True}, {}),
        ({"idempotent": True}, {"idempotent": True, "grants": []}),
        ({"idempotent": True}, {"idempotent": True, "rules": [{"then": "deny"}]}),
        ({"idempotent": True}, {"idempotent": True, "request": {"method": "PUT", "path": "/x"}}),
    ],
)
def test_nothing_else_can_be_sent_again(world, before, after):
    call = refund_in_doubt(world, **before)
    world.set_catalog(refund=after)
    with pytest.raises(Conflict):
        approvals.send_again(world.approver, call.pk, call.case)


@pytest.mark.parametrize("trouble", ["refused", "revoked"])
def test_a_second_try_that_fails_leaves_the_first_in_doubt(world, trouble):
    call = refund_in_doubt(world, idempotent=True)
    said = world.conversation.messages.count()
    approvals.send_again(world.approver, call.pk, call.case)
    world.service.answer = lambda request: Answer({}, 409)
    if trouble == "revoked":
        world.set_catalog(refund={"idempotent": True, "grants": []})
    world.work()
    assert (world.statuses, len(world.service.ledger)) == (["unknown"], 1 + (trouble == "refused"))
    assert world.conversation.messages.count() == said


@pytest.mark.parametrize(
    ("happened", "late", "status"),
    [(False, 200, "unknown"), (True, 400, "unknown"), (True, 200, "done"), (False, 400, "failed")],
)
def test_a_late_answer_reopens_a_case_that_it_contradicts(world, happened, late, status):
    world.set_catalog(refund={"timeout": 0.3})
    world.service.answer = lambda request: Answer(world.service.released.wait(30), late)
    world.model.respond_with(lambda body: say("Noted."))
    world.turn(calls(REFUND))
    world.approve()
    world.work()
    call = world.conversation.calls.get()
    approvals.settle(world.approver, call.pk, call.case, happened=happened)
    world.work()
    world.turn(calls(REFUND))

    world.service.released.set()
    until(lambda: world.events("call.answered_late"))
    assert world.statuses == [status, "waiting"]
    if status == "unknown":
        assert world.last_text == "Refund (A-1, 20): Being checked"
        with pytest.raises(Conflict, match="changed since you saw it"):
            approvals.settle(world.approver, call.pk, call.case, happened=happened)
        with pytest.raises(Conflict, match="already waiting, running or being checked"):
            world.approve()


def test_an_unknown_outcome_always_has_someone_to_check_it_and_is_not_then_repeated(world):
    world.set_catalog(add_note={"approvers": ["group:nobody"], "rules": [{"then": "run"}]})
    world.service.answer = lambda request: Answer({}, 500)
    note = calls(("add_note", {"text": "x"}))
    world.turn(note, say("Checking."), note, say("It happened."))
    admin = world.add_user("admin", roles.ADMINISTRATORS, staff=True)
    (call,) = approval_queue.needing_checks(admin)
    approvals.settle(admin, call.pk, call.case, happened=True)
    world.work()
    assert (world.statuses, len(world.service.ledger)) == (["done", "denied"], 1)
    with pytest.raises(Conflict, match="admin has already checked"):
        approvals.settle(admin, call.pk, call.case, happened=False)


def test_an_unknown_outcome_cancels_what_follows_it(world):
    world.service.answer = lambda request: Answer({}, 500)
    world.turn(calls(REFUND, ("send_mail", {"text": "Refunded."})), say("It is being checked."))
    world.approve()
    world.work()
    assert world.statuses == ["unknown", "cancelled"]


def test_a_call_is_not_sent_again_while_an_identical_one_is_open(world):
    call = refund_in_doubt(world, idempotent=True)
    approvals.settle(world.approver, call.pk, call.case, happened=False)
    world.work()
    world.turn(calls(REFUND))
    # As a late answer would reopen it.
    world.conversation.calls.filter(pk=call.pk).update(status="unknown")
    with pytest.raises(Conflict, match="made again"):
        approvals.send_again(world.approver, call.pk, call.case)


def test_a_change_whose_time_ran_out_while_the_log_was_sealed_is_not_sent(world, monkeypatch):
    world.set_catalog(refund={"timeout": 0.3})
    world.turn(calls(REFUND), say("It is being checked."))
    world.approve()
    sealed = threading.Event()
    monkeypatch.setattr("audit.sealer.seal", lambda: sealed.wait(30))
    world.work()
    sealed.set()
    until(lambda: world.conversation.calls.get().late_answer)
    assert (world.statuses, world.service.ledger) == (["unknown"], [])
