"""What a restore does with the work that was under way in the backup."""

from pathlib import Path

import pytest
from django.db import connection

from agentsite.accounts import tokens
from agentsite.backups import unfinished, writing
from audit import chain, log
from audit.models import Event
from chat import erasure
from chat.approvals import decisions
from chat.refusals import Conflict
from tests.support.scripted import calls, say
from tools_admin import background

MAIL, NOTE = ("send_mail", {"text": "Hi"}), ("add_note", {"text": "Hi"})


def restore(world, check_waiting=False):
    counts = unfinished.make_safe("2025-01-02T03:04:05+00:00", check_waiting=check_waiting)
    world.model.respond_with(lambda body: say("Noted."))
    world.work()
    world.let_leases_lapse()
    world.work()
    assert world.service.changes == []
    chain.verify()
    return counts


@pytest.mark.parametrize("status", ["queued", "running"])
@pytest.mark.parametrize("outlived", [False, True])
def test_an_approved_change_is_never_sent(world, status, outlived):
    world.turn(calls(MAIL))
    if outlived:
        world.turn(say("Still waiting."))
    world.approve()
    world.conversation.calls.update(status=status, sends=int(status == "running"))
    assert restore(world) == (1, 0)
    call = world.conversation.calls.get()
    assert call.status == "unknown"
    decisions.settle(world.approver, call.pk, call.case, happened=True)
    assert world.statuses == ["done"]


def test_a_queued_turn_is_not_taken_up_again(world):
    world.send()
    assert restore(world) == (0, 0)
    assert (world.status, world.model.requests) == ("failed", [])


def test_a_waiting_request_carries_a_warning_and_can_be_decided(world, client):
    world.turn(calls(MAIL, NOTE))
    assert restore(world) == (0, 1)
    assert world.statuses == ["waiting", "queued"]
    client.force_login(world.approver)
    page = client.get(f"/admin/approvals/{world.waiting_call().pk}/")
    assert "restored from a backup of 2025-01-02 03:04 UTC" in page.text
    bearer = {"Authorization": f"Bearer {tokens.issue(log.SYSTEM, world.approver)}"}
    (item,) = client.get("/api/approvals", headers=bearer).json()["items"]
    assert "restored from a backup" in item["warning"]
    world.approve()
    world.work()
    assert world.statuses == ["done", "waiting"]
    client.force_login(world.customer)
    assert "restored from" not in client.get(f"/chat/{world.conversation.pk}/").text


def test_a_request_put_in_doubt_cannot_be_sent_without_its_approval(world):
    world.set_catalog(send_mail={"idempotent": True})
    world.turn(calls(MAIL, NOTE))
    assert restore(world, check_waiting=True) == (2, 0)
    assert world.statuses == ["unknown", "unknown"]
    call = world.conversation.calls.first()
    with pytest.raises(Conflict):
        decisions.send_again(world.approver, call.pk, call.case)


def test_a_backup_sees_one_moment_and_holds_no_writer_up(world):
    with writing.snapshot():
        before = Event.objects.count()
        background.in_background(log.record, "test", log.SYSTEM, "").result(30)
        assert Event.objects.count() == before
    assert Event.objects.count() == before + 1


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite has this log")
def test_erasing_during_a_backup_is_finished_after_it(world):
    wal = Path(f"{connection.settings_dict['NAME']}-wal")
    world.turn(say("A private answer."))
    with writing.snapshot():
        Event.objects.count()
        background.in_background(erasure.erase_user, log.SYSTEM, world.customer).result(15)
        assert b"A private answer." in wal.read_bytes()
    erasure.empty_wal()
    assert wal.read_bytes() == b""
