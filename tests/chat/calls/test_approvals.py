"""Nothing irreversible without a person, and what runs is what they saw."""

import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from chat import sweeper
from chat.actions import approvals, messaging
from chat.exceptions import Conflict, Forbidden, Invalid, NotFound
from chat.models import Call, approval_queue
from tests.support import catalogs
from tests.support.scripted import calls, fail, say
from tools_admin.access import roles
from tools_admin.lib import threads

MAIL = ("send_mail", {"text": "You have been refunded."})
NOTE = ("add_note", {"text": "Leave it at the door."})


def refund(amount=20, order="A-1"):
    return ("refund", {"order_id": order, "amount": amount})


def test_an_irreversible_call_waits_for_staff_and_then_runs_once(world):
    world.turn(calls(refund()), say("Refunded."))
    call = world.waiting_call()
    assert (world.status, world.service.ledger) == ("waiting", [])
    assert list(approval_queue.waiting_for(world.approver)) == [call]
    assert list(approval_queue.waiting_for(world.customer)) == []

    world.approve()
    world.queue += list(world.queue)  # Celery delivers the task twice.
    world.work()
    (request,) = world.service.ledger
    assert request.body == {"order_id": "A-1", "amount": 20, "customer": "C-1"}
    assert request.headers["Idempotency-Key"] == str(call.pk)
    assert (world.status, world.last_text) == ("idle", "Refunded.")
    assert world.events("approval.approved")[0].actor == "approver"
    with pytest.raises(Conflict, match="approver has already approved"):
        approvals.reject(world.add_user("second", roles.APPROVERS, staff=True), call.pk)


def test_a_write_is_confirmed_by_its_user_and_nobody_else(world):
    world.turn(calls(NOTE), say("Noted."))
    with pytest.raises(Forbidden):
        world.approve(world.approver)
    with pytest.raises(NotFound):
        world.approve(world.add_user("stranger", "customers"))
    world.approve(world.customer)
    world.work()
    assert world.statuses == ["done"]


def test_nobody_approves_their_own_request(world):
    both = world.add_user("customer", roles.APPROVERS, roles.ADMINISTRATORS, staff=True)
    world.turn(calls(refund()))
    assert list(approval_queue.waiting_for(both)) == []
    with pytest.raises(Forbidden):
        world.approve(both)


def test_only_active_staff_among_the_named_approvers_decide(world):
    world.set_catalog(refund={"approvers": ["group:support"]})
    world.turn(calls(refund()), say("Refunded."))
    for outsider in [world.approver, world.add_user("not-staff", "support")]:
        with pytest.raises(NotFound):
            world.approve(outsider)
    world.approve(world.add_user("supporter", "support", staff=True))
    world.work()
    assert world.statuses == ["done"]


def test_a_rejection_cancels_what_follows_and_cannot_be_asked_again(world):
    world.turn(calls(refund(), MAIL), calls(refund(20.0)), say("It was declined."))
    approvals.reject(world.approver, world.waiting_call().pk, "Out of warranty")
    world.work()
    assert (world.statuses, world.service.ledger) == (["rejected", "cancelled", "denied"], [])
    assert "Out of warranty" in world.told[0]["error"]
    assert world.events("approval.rejected")[0].details["comment"] == "Out of warranty"


def test_what_ran_before_a_pause_does_not_run_again(world):
    world.turn(calls(MAIL, refund()), say("Both done."))
    for _ in range(2):
        world.approve()
        world.work()
    assert [request.path for request in world.service.ledger] == ["/mail", "/refunds"]
    assert world.told == [{"ok": True}, {"ok": True}]


def test_of_many_people_deciding_at_once_one_wins(world):
    staff = [world.add_user(f"staff{n}", roles.APPROVERS, staff=True) for n in range(6)]
    world.turn(calls(refund()), say("Decided."))
    call, together = world.waiting_call(), threading.Barrier(len(staff), timeout=10)

    def approve(person):
        together.wait()
        approvals.approve(person, call.pk, call.digest)

    attempts = [threads.in_background(approve, person) for person in staff]
    outcomes = sorted(type(attempt.exception(30)).__name__ for attempt in attempts)
    assert outcomes == ["Conflict"] * 5 + ["NoneType"]
    world.work()
    assert len(world.service.ledger) == 1


def test_a_stale_digest_approves_nothing(world):
    world.turn(calls(refund()))
    with pytest.raises(Conflict):
        approvals.approve(world.approver, world.waiting_call().pk, "0" * 64)
    assert world.statuses == ["waiting"]


def test_rewording_a_tool_keeps_its_approval(world):
    world.turn(calls(refund()), say("Refunded."))
    world.approve()
    world.set_catalog(refund={"description": "Gives money back."})
    world.work()
    assert world.statuses == ["done"]


@pytest.mark.parametrize("approve_first", [True, False])
@pytest.mark.parametrize("change", ["request", "address", "attribute"])
def test_a_change_to_what_would_run_asks_again(world, change, approve_first):
    world.turn(calls(refund()), say("Refunded."))
    seen = world.waiting_call().digest
    if approve_first:
        world.approve()
    if change == "request":
        world.set_catalog(refund={"request": {"method": "POST", "path": "/payouts"}})
    elif change == "address":
        world.import_catalog(catalogs.shop(f"{world.service.url}/v2"))
    else:
        world.add_user("customer", customer_id="C-2")
    if not approve_first:
        with pytest.raises(Conflict):
            world.approve()
    world.work()
    assert world.waiting_call().digest != seen
    assert world.service.ledger == []

    world.approve()
    world.work()
    assert world.statuses == ["done"]


@pytest.mark.parametrize(
    "change",
    [
        {"refund": {"grants": []}},
        {"refund": {"enabled": False}},
        {"refund": {"rules": [{"then": "deny"}]}},
        {"support": {"tools": []}},
        {"support": {"grants": []}},
    ],
)
def test_rights_and_rules_are_checked_again_at_execution(world, change):
    world.turn(calls(refund()), say("Sorry."))
    world.approve()
    world.set_catalog(**change)
    world.work()
    assert (world.statuses, world.service.ledger) == (["denied"], [])


def test_a_former_approvers_click_does_not_count(world):
    world.turn(calls(refund()))
    world.approve()
    world.approver.groups.clear()
    world.work()
    assert (world.statuses, world.service.ledger) == (["waiting"], [])


def test_an_edit_is_what_runs_and_the_model_is_told(world):
    world.turn(calls(refund(500)), calls(refund(500)), say("Refunded 50."))
    for bad in [{"order_id": "A-1"}, {"order_id": "A-1", "amount": 5, "customer": "C-2"}]:
        with pytest.raises(Invalid):
            world.approve(edited=bad)
    world.approve(edited={"order_id": "A-1", "amount": 50})
    world.work()
    assert [request.body["amount"] for request in world.service.ledger] == [50]
    assert world.told[0]["arguments"] == {"order_id": "A-1", "amount": 50}
    assert world.statuses == ["done", "denied"]


def test_a_request_expires(world):
    world.turn(calls(refund()), say("It expired."))
    Call.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    with pytest.raises(Conflict, match="expired"):
        world.approve()
    sweeper.sweep()
    world.work()
    assert (world.statuses, world.status, world.service.ledger) == (["expired"], "idle", [])


def test_a_new_message_cancels_the_users_own_confirmation(world):
    world.turn(calls(NOTE))
    world.turn(say("All right."), text="Never mind")
    assert (world.statuses, world.status) == (["cancelled"], "idle")


def test_a_request_to_staff_outlives_a_new_message_and_its_outcome_is_announced(world):
    world.turn(calls(refund(), MAIL))
    world.turn(say("We open at nine."), text="When do you open?")
    assert (world.statuses, world.status) == (["waiting", "cancelled"], "idle")
    before = world.told

    world.model.script(say("Your refund went through."))
    world.approve()
    world.work()
    assert world.told == before
    assert '"ok": true' in world.model.requests[-1]["messages"][-1]["content"]
    texts = [message.text for message in world.conversation.messages.all()]
    assert texts[-2:] == ["Refund (A-1, 20): Done", "Your refund went through."]
    assert len(world.service.ledger) == 1


def test_an_outcome_waits_for_the_running_turn(world):
    world.turn(calls(refund()))
    world.model.script(say("We open at nine."), say("It was declined."))
    world.send("When do you open?")
    approvals.reject(world.approver, world.waiting_call().pk)
    world.work()
    texts = [message.text for message in world.conversation.messages.all()]
    assert texts[-3:] == ["We open at nine.", "Refund (A-1, 20): Declined", "It was declined."]


def test_stop_withdraws_only_the_current_turns_request(world):
    world.turn(calls(refund(1)))
    world.turn(calls(refund(2)))
    messaging.stop(world.customer, world.conversation.pk)
    assert (world.statuses, world.status) == (["waiting", "cancelled"], "idle")

    with pytest.raises(Forbidden):
        approvals.withdraw(world.approver, world.waiting_call().pk)
    approvals.withdraw(world.customer, world.waiting_call().pk)
    assert list(approval_queue.waiting_for(world.approver)) == []


def test_a_duplicate_of_an_open_request_is_refused_in_any_conversation(world):
    world.turn(calls(refund(), refund()))
    assert world.statuses == ["waiting", "denied"]
    world.new_conversation()
    world.turn(calls(refund(20.0)), say("It is already waiting."))
    assert world.statuses == ["denied"]

    world.new_conversation(world.add_user("other", "customers", customer_id="C-2"))
    world.turn(calls(refund()))
    assert world.statuses == ["waiting"]


@pytest.mark.parametrize("how", ["rejected", "edited", "done"])
def test_hearing_an_outcome_is_no_licence_to_ask_again(world, how):
    world.turn(calls(refund(100)))
    world.turn(say("At nine."), text="When do you open?")
    world.model.script(calls(refund(100)), say("That is how it ended."))
    if how == "rejected":
        approvals.reject(world.approver, world.waiting_call().pk)
    else:
        world.approve(edited={"order_id": "A-1", "amount": 40 if how == "edited" else 100})
    world.work()
    assert world.statuses[1:] == ["denied"]

    world.turn(calls(refund(100)), text="Please ask again")
    assert world.statuses[2:] == ["waiting"]


def test_a_retry_does_not_repeat_a_change(world):
    world.set_catalog(add_note={"rules": [{"then": "run"}]})
    world.turn(calls(NOTE), fail(402, "Pay"), calls(NOTE), say("Noted."))
    messaging.retry(world.customer, world.conversation.pk)
    world.work()
    assert (world.statuses, len(world.service.ledger)) == (["done", "denied"], 1)


def test_a_deactivated_approvers_click_does_not_count(world):
    world.turn(calls(refund()))
    world.approve()
    world.approver.is_active = False
    world.approver.save()
    world.work()
    assert (world.statuses, world.service.ledger) == (["waiting"], [])


def test_nothing_runs_for_a_deactivated_user(world):
    world.turn(calls(refund()))
    world.approve()
    world.customer.is_active = False
    world.customer.save()
    world.work()
    assert (world.statuses, world.service.ledger) == (["denied"], [])


def test_what_has_been_done_cannot_be_withdrawn(world):
    world.turn(calls(refund()), say("Refunded."))
    world.approve()
    world.work()
    with pytest.raises(Conflict):
        approvals.withdraw(world.customer, Call.objects.get().pk)


@pytest.mark.parametrize("part", ["effect", "parameters"])
def test_a_new_effect_or_schema_voids_an_approval(world, part):
    staff_decide = {"rules": [{"then": "staff"}]}
    world.set_catalog(send_mail=staff_decide)
    world.turn(calls(MAIL))
    world.approve()
    changed = {"effect": "write", "parameters": {"properties": {"text": {"maxLength": 99}}}}
    world.set_catalog(send_mail=staff_decide | {part: changed[part]})
    world.work()
    assert (world.statuses, world.service.ledger) == (["waiting"], [])


@pytest.mark.parametrize("ending", ["expired", "cancelled"])
def test_what_expired_or_was_withdrawn_is_not_asked_again_in_that_turn(world, ending):
    world.turn(calls(refund()), calls(refund()), say("It was not done."))
    if ending == "expired":
        Call.objects.update(expires_at=timezone.now())
        sweeper.sweep()
    else:
        approvals.withdraw(world.customer, world.waiting_call().pk)
    world.work()
    assert world.statuses == [ending, "denied"]


def test_a_bound_argument_that_the_schema_lists_is_still_out_of_reach(world):
    properties = {"text": {"type": "string"}, "customer": {"type": "string"}}
    world.set_catalog(send_mail={"parameters": {"properties": properties}})
    world.turn(calls(MAIL))
    assert list(world.offered["send_mail"]["parameters"]["properties"]) == ["text"]
    with pytest.raises(Invalid):
        world.approve(edited={"text": "Hello", "customer": "C-2"})
