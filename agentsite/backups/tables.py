"""Rows and id counters, out of either kind of database and into either."""

import base64
from collections.abc import Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import connection, models
from django.db.migrations.state import ProjectState
from django.db.models.fields import AutoFieldMixin
from django.utils.duration import duration_iso_string

# Few, because one row can hold a tool's whole result.
BATCH = 100
# Either database takes their values as JSON has them. That may not hold for a subclass.
NEED_NO_CONVERTING = {models.CharField, models.TextField, models.BooleanField}
NEED_NO_CONVERTING |= {models.BigAutoField, models.BigIntegerField, models.PositiveIntegerField}


def models_in(state: ProjectState) -> dict[str, Any]:
    """By table, as the migrations describe them, with the tables of many-to-many fields."""
    every = state.apps.get_models(include_auto_created=True)
    return {one._meta.db_table: one for one in every if one._meta.managed and not one._meta.proxy}


def columns_of(model: Any) -> list[str]:
    return [field.attname for field in model._meta.local_concrete_fields if not field.generated]


def rows_of(model: Any) -> Iterator[tuple[Any, ...]]:
    return model._base_manager.order_by().values_list(*columns_of(model)).iterator(BATCH)


def as_text(value: Any) -> str:
    """Django's own encoder would cut off microseconds, which the audit seals cover."""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, UUID | Decimal):
        return str(value)
    if isinstance(value, timedelta):
        return duration_iso_string(value)
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    raise TypeError(f"A value of the type {type(value).__name__} cannot be backed up.")


def insert(model: Any, columns: list[str], rows: list[list[Any]]) -> None:
    """In SQL, because saving would set each `auto_now_add` field to the present.

    The rows are converted in place.
    """
    fields, quote = [model._meta.get_field(name) for name in columns], connection.ops.quote_name
    names = ", ".join(quote(field.column) for field in fields)
    blanks = ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        for place, field in enumerate(fields):
            if type(column_field(field)) not in NEED_NO_CONVERTING:
                for row in rows:
                    value = None if row[place] is None else field.to_python(row[place])
                    row[place] = field.get_db_prep_save(value, cursor.db)
        table = quote(model._meta.db_table)
        cursor.executemany(f"INSERT INTO {table} ({names}) VALUES ({blanks})", rows)


def column_field(field: Any) -> Any:
    """A foreign key's column is like the one that it refers to."""
    return column_field(field.target_field) if field.is_relation else field


def last_id(model: Any) -> int | None:
    """Not the highest id in use: the audit log still names turns and users that are gone."""
    if not isinstance(model._meta.pk, AutoFieldMixin):
        return None
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute(
                "SELECT seq FROM sqlite_sequence WHERE name = %s", [model._meta.db_table]
            )
        else:
            query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
            cursor.execute(query, table_and_key(model))
        found = cursor.fetchone()
    return found[0] if found else None


def set_last_id(model: Any, last: int) -> None:
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last])
        else:
            query = "SELECT setval(pg_get_serial_sequence(%s, %s), %s)"
            cursor.execute(query, [*table_and_key(model), last])


def table_and_key(model: Any) -> list[str]:
    return [connection.ops.quote_name(model._meta.db_table), model._meta.pk.column]
