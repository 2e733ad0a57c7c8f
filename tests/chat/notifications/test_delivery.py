"""The outbox itself: retries, receipts, and endpoints that hold up nothing but themselves."""

import pytest
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from agentsite.backups import in_flight
from chat.actions import approvals, erasure
from chat.models import Notification
from chat.notifications import delivery, transport
from chat.notifications.transport import Target, Transport
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tests.support.waiting import until
from tools_admin.lib import threads

REFUND = ("refund", {"order_id": "A-77", "amount": 20})


class Board(Transport):
    """Shows a request's status, and keeps that up to date."""

    name, follows_calls = "board", True

    def __init__(self):
        self.shown, self.meanwhile = [], []

    def targets(self, news, people):
        return map(Target, people) if news.kind == "requested" else []

    def send(self, notification):
        self.shown.append((notification.receipt, notification.call.status))
        while self.meanwhile:
            self.meanwhile.pop()()
        return {"place": 1}


@pytest.fixture
def board(monkeypatch):
    monkeypatch.setitem(transport.TRANSPORTS, "board", Board())
    return transport.TRANSPORTS["board"]


def backlog(world, rows):
    call = world.waiting_call()
    Notification.objects.bulk_create(
        Notification(kind="requested", transport="webhook", call=call, due_at=call.created_at)
        for _ in range(rows)
    )


def test_a_receipt_comes_back_with_each_change_until_the_call_is_over(world, board):
    world.turn(calls(REFUND), say("Done."))
    world.deliver()
    world.deliver(hours=1)
    world.approve()
    world.deliver()
    world.work()
    world.deliver()
    assert board.shown == [({}, "waiting"), ({"place": 1}, "approved"), ({"place": 1}, "done")]
    assert not Notification.objects.exists()
    assert len(world.events("approval.notified")) == 1


def test_a_decision_made_while_the_message_is_on_its_way_still_updates_it(world, board):
    world.turn(calls(REFUND))
    board.meanwhile.append(lambda: approvals.reject(world.approver, world.waiting_call().pk))
    world.deliver()
    assert board.shown == [({}, "waiting"), ({"place": 1}, "rejected")]


def test_a_restore_keeps_receipts(world, board):
    world.turn(calls(REFUND))
    world.deliver()
    in_flight.make_safe(world.conversation.created_at)
    world.deliver()
    assert board.shown[1:] == [({"place": 1}, "unknown")]


def test_a_row_is_written_and_erased_with_what_it_announces(world, mailbox, reply):
    world.add_user("customer", email="customer@example.com")
    with transaction.atomic():
        reply()
        transaction.set_rollback(True)
    assert not Notification.objects.exists()
    reply()
    assert Notification.objects.exists()
    erasure.erase_user(world.approver, world.customer)
    assert not Notification.objects.exists()


def test_a_try_whose_worker_died_is_made_again_with_the_same_id(world, webhook):
    world.turn(calls(REFUND))
    taken = delivery.take_next(("webhook", ""))
    world.deliver(minutes=1)
    assert webhook.ledger == []
    world.deliver(minutes=1)
    assert [one.headers["Agentsite-Delivery"] for one in webhook.ledger] == [str(taken.pk)]


def test_rows_from_before_there_were_transports_are_still_delivered(world, webhook, mailbox):
    world.add_user("approver", email="approver@example.com")
    world.turn(calls(REFUND))
    keys = set(Notification.objects.values_list("pk", "transport"))
    loader = MigrationExecutor(connection).loader
    migration = loader.get_migration("chat", "0011_outbox")
    for step in [migration.unapply, migration.apply]:
        with connection.schema_editor() as editor:
            step(loader.project_state(("chat", "0010_handoffs")), editor)
    assert set(Notification.objects.values_list("pk", "transport")) == keys
    world.deliver()
    assert (len(mailbox), len(webhook.ledger)) == (1, 1)


def test_two_workers_deliver_each_row_once(world, webhook):
    world.turn(calls(REFUND))
    backlog(world, 9)
    for worker in [threads.in_background(delivery.drain, ("webhook", "")) for _ in range(2)]:
        worker.result(60)
    keys = [one.headers["Agentsite-Delivery"] for one in webhook.ledger]
    assert len(keys) == len(set(keys)) == 10


def test_retry_after_holds_back_all_that_is_for_the_endpoint(world, webhook):
    webhook.answer = lambda request: Answer({}, 429, {"Retry-After": "600"})
    world.turn(calls(REFUND))
    world.deliver()
    backlog(world, 2)
    world.deliver(minutes=9)
    assert len(webhook.ledger) == 1
    webhook.reset()
    world.deliver(minutes=1)
    assert len(webhook.ledger) == 3


def test_an_endpoint_that_is_down_is_not_tried_with_its_whole_backlog(world, webhook):
    webhook.answer = lambda request: Answer({}, 503)
    world.turn(calls(REFUND))
    backlog(world, 50)
    world.deliver()
    assert len(webhook.ledger) == delivery.FAILURES_IN_A_ROW


def test_an_endpoint_that_hangs_takes_one_thread_and_holds_up_nothing(world, webhook, mailbox):
    webhook.hang()
    world.add_user("approver", email="approver@example.com")
    world.turn(calls(REFUND))
    backlog(world, 2000)
    delivery.send_due()
    until(lambda: webhook.ledger)
    delivery.draining["mail", ""].result(30)
    delivery.send_due()
    assert (len(mailbox), len(webhook.ledger), len(world.queue)) == (1, 1, 0)
    Notification.objects.all().delete()
    webhook.released.set()
    delivery.draining.pop(("webhook", "")).result(30)


@pytest.mark.parametrize(("refusal", "ends"), [("550 No <a@b.example>", 1), ("451 Later", 0)])
def test_only_an_address_that_is_refused_for_good_is_given_up(world, mailbox, refusal, ends):
    mailbox.refusal = refusal
    world.add_user("approver", email="approver@example.com")
    world.turn(calls(REFUND))
    world.deliver()
    problems = [event.details["problem"] for event in world.events("approval.notified")]
    assert problems == ["SMTP 550"] * ends
    mailbox.refusal = ""
    world.deliver(seconds=30)
    assert len(mailbox) == 1 - ends
