"""A tool's answer outlasts a database that will not take it for a while."""

import sqlite3
import threading
from contextlib import contextmanager

import pytest
from django.db import OperationalError, connection
from django.db.backends.utils import CursorWrapper

from tests.support.scripted import calls, say
from tests.support.waiting import until


def refund_in_flight(world):
    world.service.answer = lambda request: world.service.released.wait(30) and {"receipt": "R-7"}
    world.turn(calls(("refund", {"order_id": "A-1", "amount": 20})), say("Refunded."))
    world.approve()
    working = world.work_in_background()
    until(lambda: world.service.ledger)
    return working


@contextmanager
def another_writer(monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL waits for a lock however long that takes")
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.05)
    monkeypatch.setattr("agentsite.sqlite.base.spare", {str(connection.settings_dict["NAME"]): []})
    other = sqlite3.connect(connection.settings_dict["NAME"])
    other.execute("BEGIN IMMEDIATE")
    yield
    other.close()


def test_an_answer_is_saved_once_another_writer_has_let_go(world, monkeypatch, caplog):
    working = refund_in_flight(world)
    with another_writer(monkeypatch):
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
