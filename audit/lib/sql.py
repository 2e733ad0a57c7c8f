"""Explicit SQL, for the statements of every turn, which cost the ORM far more to build than to run.

Values are converted by the models' own fields. No `save` is called, and no signal of it is sent.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from datetime import datetime
from functools import cache, partial
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, models, transaction
from django.utils import timezone

Row = TypeVar("Row", bound=models.Model)
Convert = Callable[[Any], Any]


class Table:
    """A model's columns by attribute name, and how their values are converted in each direction."""

    def __init__(self, model: type[models.Model]) -> None:
        fields, database = model._meta.concrete_fields, transaction.get_connection()
        self.name = f'"{model._meta.db_table}"'
        self.names = [field.attname for field in fields]
        self.columns = {field.attname: f'"{field.column}"' for field in fields}
        self.writers = {field.attname: writer_of(field) for field in fields}
        self.stamped = [one.attname for one in fields if getattr(one, "auto_now_add", False)]
        self.makers = {
            one.attname: one.default
            for one in fields
            if callable(one.default) and one.has_default()
        }
        self.defaults = {one.attname: one.get_default() for one in fields}
        self.readers = [
            (place, convert, column)
            for place, column in enumerate(field.get_col(model._meta.db_table) for field in fields)
            for convert in database.ops.get_db_converters(column)
            + column.get_db_converters(database)
        ]

    def prepared(self, values: dict[str, Any]) -> list[Any]:
        writers = self.writers
        return [None if one is None else writers[name](one) for name, one in values.items()]

    def values_of(self, row: models.Model, names: Sequence[str]) -> list[Any]:
        return self.prepared(dict(zip(names, map(partial(getattr, row), names), strict=True)))


table_of: Callable[[type[models.Model]], Table] = cache(Table)


def writer_of(field: models.Field) -> Convert:
    """The function that prepares a value of this field. The commonest kinds have a short cut."""
    field = field.target_field if isinstance(field, models.ForeignKey) else field
    if isinstance(field, models.CharField | models.TextField):
        return str
    if isinstance(field, models.IntegerField):
        return int
    if isinstance(field, models.BooleanField):
        return bool
    if isinstance(field, models.UUIDField):
        return lambda value: value.hex
    if isinstance(field, models.DateTimeField):
        return connection.ops.adapt_datetimefield_value
    return partial(field.get_db_prep_save, connection=transaction.get_connection())


def time(moment: datetime) -> Any:
    """A time as the database takes it."""
    return transaction.get_connection().ops.adapt_datetimefield_value(moment)


def rows(sql: str, *values: Any, **named: Any) -> list[Any]:
    with transaction.get_connection().cursor() as cursor:
        cursor.execute(sql, named or values)
        return cursor.fetchall()


def exists(table: str, condition: str, *values: Any) -> bool:
    """Whether a row meets the condition, in which `%(now)s` can stand if there are no values."""
    named = {} if values else {"now": time(timezone.now())}
    return bool(rows(f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1", *values, **named))


@cache
def columns(model: type[models.Model], alias: str) -> str:
    """The list for a SELECT whose values `load` reads."""
    return ", ".join(f"{alias}.{column}" for column in table_of(model).columns.values())


def load(model: type[Row], values: Sequence[Any]) -> Row:
    """Make an instance of the first of these values, which are the model's `columns`."""
    table, database = table_of(model), transaction.get_connection()
    own = list(values[: len(table.names)])
    for place, convert, column in table.readers:
        own[place] = convert(own[place], column, database)
    return model.from_db(DEFAULT_DB_ALIAS, table.names, own)


def load_each(wanted: Sequence[type[models.Model]], values: Sequence[Any]) -> list[Any]:
    """Make an instance of each model, from their columns in turn. A missing one is None."""
    found, start = [], 0
    for model in wanted:
        found.append(None if values[start] is None else load(model, values[start:]))
        start += len(table_of(model).names)
    return found


def new(model: type[Row], **values: Any) -> Row:
    """Make an unsaved instance from attribute names, several times as fast as its class does."""
    defaults = table_of(model).defaults
    fresh = {name: make() for name, make in table_of(model).makers.items() if name not in values}
    return model(*(defaults | fresh | values).values())


def select(model: type[Row], rest: str, *values: Any) -> list[Row]:
    """Read instances. `rest` follows the name of the table, which it can call `this`."""
    start = f"SELECT {columns(model, 'this')} FROM {table_of(model).name} this"
    return [load(model, row) for row in rows(f"{start} {rest}", *values)]


def insert(row: Row) -> Row:
    """Save a new instance, and give it its id if the database chooses that."""
    table, database = table_of(type(row)), transaction.get_connection()
    vars(row).update(dict.fromkeys(table.stamped, timezone.now()))
    given = table.names if row.pk else table.names[1:]
    returns = not row.pk and database.vendor != "sqlite"
    with database.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table.name} ({', '.join(map(table.columns.__getitem__, given))}) "
            f"VALUES ({', '.join(['%s'] * len(given))}){' RETURNING id' * returns}",
            table.values_of(row, given),
        )
        row.pk = row.pk or (cursor.fetchone()[0] if returns else cursor.lastrowid)
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def update(model: type[models.Model], changes: dict[str, Any], **where: Any) -> int:
    """Change the rows that have the values in `where`, and return how many there were."""
    table, database = table_of(model), transaction.get_connection()
    known = {name: value for name, value in where.items() if value is not None}
    tests = [f"{table.columns[name]} {'= %s' if name in known else 'IS NULL'}" for name in where]
    settings = " = %s, ".join(map(table.columns.__getitem__, changes))
    # In a transaction, because on SQLite only those wait their turn in order.
    is_ordered = database.in_atomic_block or database.vendor != "sqlite"
    with nullcontext() if is_ordered else transaction.atomic(), database.cursor() as cursor:
        cursor.execute(
            f"UPDATE {table.name} SET {settings} = %s WHERE {' AND '.join(tests)}",
            table.prepared(changes) + table.prepared(known),
        )
        return cursor.rowcount


def save(row: models.Model, names: Sequence[str] = ()) -> None:
    """Insert an instance that is new. Otherwise write these of its attributes, or else all."""
    if row._state.adding:
        insert(row)
        return
    changes = {name: getattr(row, name) for name in names or table_of(type(row)).names[1:]}
    if not update(type(row), changes, id=row.pk):
        raise DatabaseError(f"{row!r} is no longer stored.")


def size_of(column: str) -> str:
    """SQL for the size of a text column in UTF-8, which does not fetch it."""
    is_sqlite = connection.vendor == "sqlite"
    return f"LENGTH(CAST({column} AS BLOB))" if is_sqlite else f"OCTET_LENGTH({column})"


def for_update() -> str:
    """SQL that locks the selected rows. SQLite has one writer at a time anyway."""
    return "" if connection.vendor == "sqlite" else "FOR NO KEY UPDATE"
