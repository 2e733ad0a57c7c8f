"""Conversations that need the same locks take turns, whatever order their calls come in."""

import threading
import time
from concurrent.futures import wait

import pytest
from django.db import connection, transaction

from agentsite.accounts import erase_person
from audit import log
from chat.actions import messaging
from chat.engine import runner
from chat.models import Turn
from chat.runtime import locks
from tests.support import catalogs
from tests.support.scripted import calls, say, unstamped
from tools_admin.lib import threads

pytestmark = pytest.mark.skipif(
    connection.vendor == "sqlite", reason="SQLite has one writer at a time"
)
SHARED_LIMIT = {"then": "run", "up_to": {"sum": "amount", "total": 100, "hours": 24, "per": "all"}}


@pytest.mark.parametrize(("effect", "method"), [("read", "GET"), ("write", "POST")])
def test_two_users_call_tools_with_shared_limits_in_opposite_orders(
    world, monkeypatch, effect, method
):
    names = ["get_order", "add_note"]
    tools = {
        name: catalogs.tool(name, effect, method, f"/{name}", amount={"type": "number"})
        | {"rules": [SHARED_LIMIT]}
        for name in names
    }
    world.set_catalog(**tools)
    together, lock_tool = threading.Barrier(2, timeout=10), locks.lock_tool

    def call_both(body):
        if (last := body["messages"][-1])["role"] == "tool":
            return say("Done.")
        together.wait()
        return calls(*((name, {"amount": 1}) for name in unstamped(last["content"]).split()))

    def lock_slowly(tool):
        lock_tool(tool)
        time.sleep(0.3)

    world.model.respond_with(call_both)
    monkeypatch.setattr(locks, "lock_tool", lock_slowly)
    other = world.add_user("other", "customers", customer_id="C-2")
    messaging.start_with_message(world.customer, "support", " ".join(names))
    messaging.start_with_message(other, "support", " ".join(reversed(names)))
    for worker in [threads.in_background(runner.run_turn, int(key)) for _, key, _ in world.queue]:
        worker.result(30)
    assert [turn.status for turn in Turn.objects.all()] == ["done", "done"]
    assert [call.status for turn in Turn.objects.all() for call in turn.calls.all()] == ["done"] * 4


def test_erasing_a_person_sees_a_message_that_was_being_sent(world):
    with transaction.atomic():
        messaging.start_with_message(world.customer, "support", "I live at 4 Mill Lane.")
        erasing = threads.in_background(erase_person.erase, log.COMMAND_LINE, world.customer)
        wait([erasing], 1.5)
    assert erasing.result(30).kept == 1
