"""Explicit SQL, for statements that every turn makes, which cost the ORM more to build than run."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from typing import Any

from django.db import connection, transaction
from django.utils import timezone


@cache
def is_sqlite() -> bool:
    return connection.vendor == "sqlite"


def time(moment: datetime) -> Any:
    """A time as the database takes it. SQLite has text, in UTC."""
    return str(moment.astimezone(UTC).replace(tzinfo=None)) if is_sqlite() else moment


class Shared(threading.local):
    cursor: Any = None


shared = Shared()


@contextmanager
def sharing_a_cursor() -> Iterator[None]:
    """Inside a transaction, use one cursor for all. Making one costs half of a short statement."""
    with transaction.get_connection().cursor() as shared.cursor:
        try:
            yield
        finally:
            shared.cursor = None


def cursor() -> AbstractContextManager[Any]:
    return nullcontext(shared.cursor) if shared.cursor else transaction.get_connection().cursor()


def rows(sql: str, *values: Any, **named: Any) -> list[Any]:
    with cursor() as asking:
        asking.execute(sql, named or values)
        return asking.fetchall()


def frequent_rows(sql: str, *values: Any, **named: Any) -> list[Any]:
    """As `rows`, for a query that takes PostgreSQL longer to plan than to run. Its plan is kept.

    One plan must suit all values, and each value's type must follow from where it stands.
    """
    database: Any = transaction.get_connection()
    if is_sqlite() or not (preparing := database.preparing_cursor()):
        return rows(sql, *values, **named)
    with preparing:
        preparing.execute(sql, named or values)
        return preparing.fetchall()


def run(sql: str, *values: Any, **named: Any) -> int:
    """Run a statement that returns no rows, and return how many it changed."""
    # In a transaction, because on SQLite only those wait their turn in order.
    is_ordered = shared.cursor or not is_sqlite()
    with nullcontext() if is_ordered else transaction.atomic(savepoint=False), cursor() as writing:
        writing.execute(sql, named or values)
        return writing.rowcount


def exists(table: str, condition: str, *values: Any) -> bool:
    """Whether a row meets the condition, in which `%(now)s` can stand if there are no values."""
    named = {} if values else {"now": time(timezone.now())}
    return bool(rows(f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1", *values, **named))


def size_of(column: str) -> str:
    """SQL for the size of a text column in UTF-8, which does not fetch it."""
    return f"LENGTH(CAST({column} AS BLOB))" if is_sqlite() else f"OCTET_LENGTH({column})"


def for_update() -> str:
    """SQL that locks the selected rows. SQLite has one writer at a time anyway."""
    return "" if is_sqlite() else "FOR NO KEY UPDATE"


def lock(name: str) -> None:
    """Hold the lock of this name until the transaction ends, as it must behind a pooler.

    SQLite has one writer at a time, and so needs none.
    """
    if not is_sqlite():
        key = int.from_bytes(sha256(name.encode()).digest()[:8], signed=True)
        rows("SELECT pg_advisory_xact_lock(%s)", key)
