"""What a restore does with the work that was under way in the backup."""

from datetime import UTC, datetime
from pathlib import Path

import pytest
from django.db import connection

from agentsite.accounts import tokens
from agentsite.backups import dump, in_flight
from audit import chain, log
from audit.models import Event
from chat.actions import approvals, erasure, handoffs, messaging
from chat.exceptions import Conflict
from tests.support.scripted import calls, fail, say
from tests.support.service import Answer
from tools_admin.lib import threads

MAIL, NOTE = ("send_mail", {"text": "Hi"}), ("add_note", {"text": "Hi"})
READ = ("get_order", {"order_id": "A-1"})
WARNING = "this may already have been done"


def restore(world):
    asked, sent = len(world.model.requests), len(world.service.changes)
    counts = in_flight.make_safe(datetime(2025, 1, 2, 3, 4, 5, tzinfo=UTC))
    world.model.respond_with(lambda body: say("Noted."))
    world.work()
    world.let_leases_lapse()
    world.work()
    assert (len(world.model.requests), len(world.service.changes)) == (asked, sent)
    chain.verify()
    return counts["changes"], counts["conversations"]


@pytest.mark.parametrize("status", ["queued", "running"])
@pytest.mark.parametrize("outlived", [False, True])
def test_an_approved_change_is_never_sent(world, status, outlived):
    world.turn(calls(MAIL))
    if outlived:
        world.turn(say("Still waiting."))
    world.approve()
    world.conversation.calls.update(status=status, sends=int(status == "running"))
    assert restore(world) == (1, 1)
    call = world.conversation.calls.get()
    assert call.status == "unknown"
    approvals.settle(world.approver, call.pk, call.case, happened=True)
    assert world.statuses == ["done"]


def test_a_queued_turn_is_not_taken_up_again(world):
    world.send()
    assert restore(world) == (0, 1)
    assert world.status == "failed"
    assert "restored from a backup of 2025-01-02 03:04 UTC" in world.last_text


def test_an_answer_that_was_being_written_again_comes_back(world):
    world.turn(say("The good answer."))
    answer = world.conversation.messages.last()
    messaging.regenerate(world.customer, world.conversation.pk, answer.pk)
    assert restore(world) == (0, 1)
    assert answer in world.conversation.messages.filter(superseded_at=None)


@pytest.mark.parametrize("had_stopped", [False, True])
def test_a_retry_makes_no_change_without_a_warned_click(world, client, had_stopped):
    world.set_catalog(add_note={"rules": [{"then": "run"}]})
    world.send()
    if had_stopped:
        messaging.stop(world.customer, world.conversation.pk)
    assert restore(world) == (0, 1)
    world.model.script(calls(NOTE))
    messaging.retry(world.customer, world.conversation.pk)
    world.work()
    assert (world.waiting_call().awaiting, world.service.changes) == ("user", [])
    client.force_login(world.customer)
    assert WARNING in client.get(f"/chat/{world.conversation.pk}/").text
    bearer = {"Authorization": f"Bearer {tokens.issue(log.SYSTEM, world.customer)}"}
    assert WARNING in client.get("/api/approvals", headers=bearer).json()["items"][0]["warning"]

    world.new_conversation()
    world.turn(calls(("add_note", {"text": "Another"})))
    assert world.statuses == ["done"]


def test_a_hand_back_makes_no_change_without_a_click(world):
    world.set_catalog(add_note={"rules": [{"then": "run"}]}, support={"handoff": ["user:approver"]})
    handoffs.ask_for_a_person(world.customer, key := world.conversation.pk)
    handoffs.take(world.approver, key)
    world.send("Add a note")
    assert restore(world) == (0, 1)
    world.model.script(calls(NOTE))
    handoffs.release(world.approver, key)
    world.work()
    assert (world.waiting_call().awaiting, world.service.changes) == ("user", [])


def test_staff_are_warned_of_what_the_model_goes_on_to_ask_for(world, client):
    world.turn(calls(NOTE))
    restore(world)
    call = world.conversation.calls.get()
    world.model.script(calls(MAIL))
    approvals.settle(world.approver, call.pk, call.case, happened=True)
    world.work()
    client.force_login(world.approver)
    assert WARNING in client.get(f"/admin/approvals/{world.waiting_call().pk}/").text


def test_a_failed_retry_does_not_say_that_nothing_was_changed(world):
    world.send()
    restore(world)
    world.model.script(calls(READ), fail(401, "No."))
    messaging.retry(world.customer, world.conversation.pk)
    world.work()
    assert (world.status, "Nothing was changed" in world.last_text) == ("failed", False)


def test_a_finished_conversation_is_left_alone(world):
    world.turn(say("Hello."))
    assert restore(world) == (0, 0)
    assert (world.status, world.last_text) == ("idle", "Hello.")


def test_nobody_is_told_that_nothing_was_changed(world, client):
    world.turn(calls(READ), calls(MAIL))
    world.conversation.calls.filter(status="waiting").delete()
    assert restore(world) == (0, 1)
    client.force_login(world.customer)
    page = client.get(f"/chat/{world.conversation.pk}/").text
    assert ("may have taken effect" in page, "Nothing was changed" in page) == (True, False)


def test_a_waiting_request_can_be_neither_approved_nor_sent(world):
    world.set_catalog(send_mail={"idempotent": True})
    world.turn(calls(MAIL, NOTE))
    seen = world.waiting_call()
    assert restore(world) == (2, 1)
    assert world.statuses == ["unknown", "unknown"]
    with pytest.raises(Conflict):
        approvals.approve(world.approver, seen.pk, seen.digest)
    seen.refresh_from_db()
    with pytest.raises(Conflict):
        approvals.send_again(world.approver, seen.pk, seen.case)


def test_a_read_that_waited_for_staff_is_cancelled(world):
    world.set_catalog(get_order={"rules": [{"then": "staff"}]})
    world.turn(calls(READ))
    world.turn(say("Still waiting."))
    assert restore(world) == (0, 1)
    assert (world.statuses, world.service.ledger) == (["cancelled"], [])


def test_an_unknown_outcome_may_have_been_dealt_with_since(world, client):
    world.set_catalog(send_mail={"idempotent": True})
    world.service.answer = lambda request: Answer({}, 500)
    world.turn(calls(MAIL), say("Staff are checking."))
    world.approve()
    world.work()
    client.force_login(world.approver)
    assert "Send again" in client.get("/admin/approvals/").text
    assert restore(world) == restore(world) == (1, 1)
    page = client.get("/admin/approvals/").text
    assert (page.count("carried out since"), "Send again" in page) == (1, False)


def test_staff_hear_only_of_what_the_restore_put_in_doubt(world, settings, mailoutbox):
    settings.AGENTSITE_EMAIL_URL = "smtp://mail.example.com"
    world.add_user("approver", email="approver@example.com")
    world.service.answer = lambda request: Answer({}, 500)
    world.turn(calls(NOTE), say("Staff are checking."))
    world.approve(world.customer)
    world.work()
    world.turn(calls(MAIL))
    restore(world)
    world.deliver()
    assert [mail.subject for mail in mailoutbox] == ["Outcome needs checking: Send mail"]


def test_a_backup_sees_one_moment_and_holds_no_writer_up(world):
    with dump.snapshot():
        before = Event.objects.count()
        threads.in_background(log.record, "test", log.SYSTEM, "").result(30)
        assert Event.objects.count() == before
    assert Event.objects.count() == before + 1


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite has this log")
def test_erasing_during_a_backup_is_finished_after_it(world):
    wal = Path(f"{connection.settings_dict['NAME']}-wal")
    world.turn(say("A private answer."))
    with dump.snapshot():
        Event.objects.count()
        threads.in_background(erasure.erase_user, log.SYSTEM, world.customer).result(15)
        assert b"A private answer." in wal.read_bytes()
    erasure.empty_wal()
    assert wal.read_bytes() == b""
