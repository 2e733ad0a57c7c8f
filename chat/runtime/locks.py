"""Locks for checks that span conversations. Take them in this order, after the conversation's."""

from audit.lib import sql


def lock_user(user: int) -> None:
    """For a user's rate of messages, their keys, and their repeated calls and limits."""
    sql.lock(f"calls of user {user}")


def lock_tool(tool: int) -> None:
    """For a limit that all users share. Lock several in the order of their ids."""
    sql.lock(f"calls of tool {tool}")
