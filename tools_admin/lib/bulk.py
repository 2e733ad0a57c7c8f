"""SQL for many rows, with every value prepared beforehand.

`bulk_create` and `bulk_update` prepare their values as they write, which takes far longer than
the writing does, and would do so while the database's writer is held.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Model

Statement = tuple[str, list[Any]]


def quoted(name: str) -> str:
    return connection.ops.quote_name(name)


def values(rows: Iterable[Model], fields: Sequence[Any]) -> list[Any]:
    database = connections[DEFAULT_DB_ALIAS]
    return [
        [field.get_db_prep_save(field.pre_save(row, True), database) for field in fields]
        for row in rows
    ]


def insert(model: type[Model], rows: Sequence[Model]) -> Statement:
    """The rows must all have their primary keys, or all lack them."""
    fields = [one for one in model._meta.concrete_fields if rows[0].pk or not one.primary_key]
    columns = ", ".join(quoted(str(field.column)) for field in fields)
    places = ", ".join(["%s"] * len(fields))
    sql = f"INSERT INTO {quoted(model._meta.db_table)} ({columns}) VALUES ({places})"
    return sql, values(rows, fields)


def update(model: type[Model], rows: Iterable[Model], names: Iterable[str]) -> Statement:
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    columns = ", ".join(f"{quoted(field.column)} = %s" for field in fields)
    sql = f"UPDATE {quoted(model._meta.db_table)} SET {columns} WHERE id = %s"
    return sql, values(rows, [*fields, model._meta.pk])


def delete(model: type[Model], rows: Iterable[Model], matching: Iterable[str]) -> Statement:
    fields: list[Any] = [model._meta.get_field(name) for name in matching]
    columns = " AND ".join(f"{quoted(field.column)} = %s" for field in fields)
    return f"DELETE FROM {quoted(model._meta.db_table)} WHERE {columns}", values(rows, fields)
