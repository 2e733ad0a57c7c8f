"""Locks for checks that span conversations. Take them in this order, after the conversation's.

They last until the transaction ends. SQLite has one writer at a time, and so needs none.
"""

from django.db import connection

USER, TOOL = 1001, 1002


def lock_user(user: int) -> None:
    """For a user's rate of messages, their keys, and their repeated calls and limits."""
    lock(USER, user)


def lock_tool(tool: int) -> None:
    """For a limit that all users share. Lock several in the order of their ids."""
    lock(TOOL, tool)


def lock(kind: int, key: int) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s, %s)", [kind, key % 2**31])
