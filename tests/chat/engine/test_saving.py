"""A tool's answer outlasts a database that will not take it for a while."""

import sqlite3
import threading
from contextlib import contextmanager

import pytest
from django.db import OperationalError, connection, connections
from django.db.backends.utils import CursorWrapper

from chat.actions import approvals
from tests.support.scripted import calls, say
from tests.support.waiting import until

LOOK = calls(("get_order", {"order_id": "A-1"}))


def refund_in_flight(world):
    world.service.answer = lambda request: world.service.released.wait(30) and {"receipt": "R-7"}
    world.turn(calls(("refund", {"order_id": "A-1", "amount": 20})), say("Refunded."))
    world.approve()
    working = world.work_in_background()
    until(lambda: world.service.ledger)
    return working


def shorten_the_wait(monkeypatch):
    """For the connections that are opened from now on."""
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.5)
    monkeypatch.setattr(
        "agentsite.server.sqlite.base.spare", {str(connection.settings_dict["NAME"]): []}
    )


@contextmanager
def another_writer():
    other = sqlite3.connect(connection.settings_dict["NAME"])
    other.execute("BEGIN IMMEDIATE")
    yield
    other.close()


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL waits for a lock for ever")
def test_an_answer_is_saved_once_another_writer_has_let_go(world, monkeypatch, caplog):
    shorten_the_wait(monkeypatch)
    working = refund_in_flight(world)
    with another_writer():
        world.service.released.set()
        until(lambda: "waiting for the database" in caplog.text)
    working.result(10)
    assert (world.statuses, world.told) == (["done"], [{"receipt": "R-7"}])


def test_an_answer_outlasts_its_lease_on_a_full_disk(world, monkeypatch, caplog):
    working, has_room, execute = refund_in_flight(world), threading.Event(), CursorWrapper.execute

    def unless_full(cursor, sql, *rest):
        is_the_tests = threading.current_thread() is threading.main_thread()
        if sql.startswith(("INSERT", "UPDATE")) and not (has_room.is_set() or is_the_tests):
            raise OperationalError("database or disk is full")
        return execute(cursor, sql, *rest)

    monkeypatch.setattr(CursorWrapper, "execute", unless_full)
    world.service.released.set()
    until(lambda: "waiting for the database" in caplog.text)
    world.let_leases_lapse()
    has_room.set()
    working.result(10)
    assert (world.statuses, world.last_text) == (["done"], "Refunded.")
    assert len(world.service.ledger) == 1


def test_a_long_answer_is_saved_though_another_got_in_after_its_failed_try(world, monkeypatch):
    world.service.answer = lambda request: list(range(9000))
    world.model.respond_with(lambda body: say("Found."))
    first, has_failed, has_room = world.conversation, threading.Event(), threading.Event()
    execute, close_all, refused = CursorWrapper.execute, connections.close_all, []

    def full_once(cursor, sql, *rest):
        done = execute(cursor, sql, *rest)
        is_after_pages = getattr(cursor.db, "wrote_pages", False)
        cursor.db.wrote_pages = sql.startswith('INSERT INTO "chat_resultpage"')
        if is_after_pages and not refused:
            refused.append(threading.current_thread())
            raise OperationalError("database or disk is full")
        return done

    def wait_for_room():
        if threading.current_thread() in refused:
            has_failed.set()
            has_room.wait(30)
        close_all()

    monkeypatch.setattr(CursorWrapper, "execute", full_once)
    monkeypatch.setattr(connections, "close_all", wait_for_room)
    world.model.script(LOOK)
    world.send()
    working = world.work_in_background()
    assert has_failed.wait(10)
    world.new_conversation()
    world.turn(LOOK)
    has_room.set()
    working.result(10)
    assert [one.calls.get().status for one in (first, world.conversation)] == ["done", "done"]


def test_a_long_answer_that_came_late_is_given_whole_and_logged_masked(world):
    world.set_catalog(send_mail={"sensitive": ["text"], "timeout": 0.3})
    rows = [{"n": n, "to": "ada@example.org"} for n in range(2000)]
    world.service.answer = lambda request: world.service.released.wait(30) and rows
    world.model.respond_with(lambda body: say("Noted."))
    world.turn(calls(("send_mail", {"text": "ada@example.org"})))
    world.approve()
    world.work()
    world.service.released.set()
    until(lambda: world.events("call.answered_late"))
    call = world.conversation.calls.get()
    approvals.settle(world.approver, call.pk, call.case, happened=True)
    world.work()
    assert [row for page in call.pages.order_by("number") for row in page.content] == rows
    masked = [row | {"to": "[masked]"} for row in rows]
    (late,) = world.events("call.answered_late")
    assert late.details["answer"] == {"status": "done", "result": masked}
    assert world.events("call.ended")[-1].details["result"] == masked


def test_a_change_whose_time_out_could_not_be_saved_is_put_in_doubt(world, monkeypatch):
    world.set_catalog(refund={"timeout": 0.3})
    execute, refused = CursorWrapper.execute, []

    def down_once(cursor, sql, *rest):
        if world.service.ledger and sql.startswith('UPDATE "chat_call"') and not refused:
            refused.append(sql)
            raise OperationalError("the connection was lost")
        return execute(cursor, sql, *rest)

    monkeypatch.setattr(CursorWrapper, "execute", down_once)
    refund_in_flight(world).result(10)
    world.let_leases_lapse()
    world.work()
    statuses = world.statuses
    world.service.released.set()
    assert statuses == ["unknown"]
    assert [result["status"] for result in world.told] == ["unknown"]
    until(lambda: world.events("call.answered_late"))
    assert len(world.service.ledger) == 1
