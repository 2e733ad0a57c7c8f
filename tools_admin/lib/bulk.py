"""SQL for many rows, with every value prepared beforehand.

`bulk_create` and `bulk_update` prepare their values as they write, which takes far longer than
the writing does, and would do so while the database's writer is held.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Max, Model

from audit.lib import sql

Statement = tuple[str, list[Any]]
RESERVE_IDS = "SELECT nextval(pg_get_serial_sequence(%s, 'id')) FROM generate_series(1, %s)"


def new_ids(model: Any) -> Iterator[int]:
    """Ids for rows that are inserted later.

    SQLite cannot reserve them, so check while holding its writer that no row was added meanwhile.
    """
    if sql.is_sqlite():
        return count((model._base_manager.aggregate(last=Max("pk"))["last"] or 0) + 1)
    batches = (sql.rows(RESERVE_IDS, model._meta.db_table, 2**power) for power in count())
    return (key for batch in batches for (key,) in batch)


def quoted(name: str) -> str:
    return connection.ops.quote_name(name)


def values(rows: Iterable[Model], fields: Sequence[Any]) -> list[Any]:
    database = connections[DEFAULT_DB_ALIAS]
    return [
        [field.get_db_prep_save(field.pre_save(row, True), database) for field in fields]
        for row in rows
    ]


def update(model: type[Model], rows: Iterable[Model], names: Iterable[str]) -> Statement:
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    columns = ", ".join(f"{quoted(field.column)} = %s" for field in fields)
    text = f"UPDATE {quoted(model._meta.db_table)} SET {columns} WHERE id = %s"
    return text, values(rows, [*fields, model._meta.pk])


def delete(model: type[Model], rows: Iterable[Model], matching: Iterable[str]) -> Statement:
    fields: list[Any] = [model._meta.get_field(name) for name in matching]
    columns = " AND ".join(f"{quoted(field.column)} = %s" for field in fields)
    return f"DELETE FROM {quoted(model._meta.db_table)} WHERE {columns}", values(rows, fields)
