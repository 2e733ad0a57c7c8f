"""A change cannot add a statement or a transaction to the hot paths unnoticed."""

from django.db import connection
from django.db.backends.signals import connection_created

from chat.engine import tool_step, turn_state
from tests.support.scripted import calls, say

LOOK = calls(("get_order", {"order_id": "A-1"}), ("get_order", {"order_id": "A-2"}))


def test_the_standard_turn_fits_its_budget(world, monkeypatch):
    monkeypatch.setattr(tool_step, "QUICK_SECONDS", 30)  # Slow reads are saved one by one.
    made, locks, locked = [], [], turn_state.locked

    def count(execute, sql, *rest):
        made.append(sql)
        return execute(sql, *rest)

    def watch(connection, **_):
        if count not in connection.execute_wrappers:
            connection.execute_wrappers.append(count)

    world.turn(LOOK, say("Ok"))
    monkeypatch.setattr(turn_state, "locked", lambda key: locks.append(key) or locked(key))
    connection_created.connect(watch)
    try:
        with connection.execute_wrapper(count):
            world.turn(LOOK, say("Ok"))
    finally:
        connection_created.disconnect(watch)
    statements = [sql for sql in made if not sql.startswith("BEGIN")]
    assert (world.last_text, len(locks)) == ("Ok", 5)
    # One is for the source of an HTTP tool, which the standard turn does not have.
    # PostgreSQL also locks the user once, and adds to everyone's spending apart, twice.
    assert len(statements) <= 61 + 3 * (connection.vendor == "postgresql"), "\n".join(
        sql[:150] for sql in statements
    )
