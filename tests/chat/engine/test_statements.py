"""A change cannot add a statement or a transaction to the hot paths unnoticed."""

import pytest
from django.db import connection

from chat.engine import tool_step, turn_state
from tests.support.scripted import calls, say
from tests.support.statements import statements_made

LOOK = calls(("get_order", {"order_id": "A-1"}), ("get_order", {"order_id": "A-2"}))


@pytest.mark.both_databases
def test_the_standard_turn_fits_its_budget(world, monkeypatch):
    monkeypatch.setattr(tool_step, "QUICK_SECONDS", 30)  # Slow reads are saved one by one.
    locks, locked = [], turn_state.locked
    world.turn(LOOK, say("Ok"))
    monkeypatch.setattr(turn_state, "locked", lambda key: locks.append(key) or locked(key))
    with statements_made() as statements:
        world.turn(LOOK, say("Ok"))
    assert (world.last_text, len(locks)) == ("Ok", 5)
    # One is for the source of an HTTP tool, which the standard turn does not have.
    # PostgreSQL also locks the user once, and adds to everyone's spending apart, twice.
    assert len(statements) <= 61 + 3 * (connection.vendor == "postgresql"), "\n".join(
        sql[:150] for sql in statements
    )
