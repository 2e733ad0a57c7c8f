"""Explicit SQL, for the few statements of every turn that cost far more to build than to run."""

from typing import Any

from django.db import connection


def rows(sql: str, *values: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        return cursor.fetchall()


def size_of(column: str) -> str:
    """SQL for the size of a text column in UTF-8, which does not fetch it."""
    is_sqlite = connection.vendor == "sqlite"
    return f"LENGTH(CAST({column} AS BLOB))" if is_sqlite else f"OCTET_LENGTH({column})"


def for_update() -> str:
    """SQL that locks the selected rows. SQLite has one writer at a time anyway."""
    return "" if connection.vendor == "sqlite" else "FOR NO KEY UPDATE"
