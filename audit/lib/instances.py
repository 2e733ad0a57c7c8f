"""Reading and writing model instances with explicit SQL, in the few places that every turn passes.

Values are converted as their fields would. No model's `save` or `__init__` is called, so no
signal is sent.
"""

from collections.abc import Callable, Sequence
from datetime import UTC
from functools import cache, partial
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, DatabaseError, models, transaction
from django.db.models.base import ModelState
from django.utils import timezone

from audit.lib import sql

Row = TypeVar("Row", bound=models.Model)
Convert = Callable[[Any], Any]


class Table:
    """A model's columns by attribute name, and how their values are converted in each direction."""

    def __init__(self, model: type[models.Model]) -> None:
        fields = model._meta.concrete_fields
        self.name = f'"{model._meta.db_table}"'
        self.names = [field.attname for field in fields]
        self.columns = {field.attname: f'"{field.column}"' for field in fields}
        self.writers = {field.attname: writer_of(field) for field in fields}
        self.stamped = [one.attname for one in fields if getattr(one, "auto_now_add", False)]
        given = {one.attname: one.default for one in fields if one.has_default()}
        self.makers = {name: default for name, default in given.items() if callable(default)}
        self.defaults = {one.attname: one.get_default() for one in fields}
        self.readers = [
            (place, read) for place, field in enumerate(fields) if (read := reader_of(field))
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
        return sql.time
    return partial(field.get_db_prep_save, connection=transaction.get_connection())


def reader_of(field: models.Field) -> Convert | None:
    """The function that converts what the database gives for this field, if it needs one."""
    if isinstance(field, models.DateTimeField) and sql.is_sqlite():
        return lambda value: value.replace(tzinfo=UTC)
    column, database = field.get_col(field.model._meta.db_table), transaction.get_connection()
    steps = database.ops.get_db_converters(column) + column.get_db_converters(database)
    if len(steps) > 1:
        raise TypeError(f"{field} is converted in several steps, which only the ORM does.")
    return (lambda value: steps[0](value, column, database)) if steps else None


@cache
def columns(model: type[models.Model], alias: str) -> str:
    """The list for a SELECT whose values `load` reads."""
    return ", ".join(f"{alias}.{column}" for column in table_of(model).columns.values())


def load(model: type[Row], values: Sequence[Any]) -> Row:
    """Make an instance of the first of these values, which are the model's `columns`."""
    table = table_of(model)
    own = list(values[: len(table.names)])
    for place, read in table.readers:
        if own[place] is not None:
            own[place] = read(own[place])
    row = made_of(model, dict(zip(table.names, own, strict=True)))
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def made_of(model: type[Row], values: dict[str, Any]) -> Row:
    row = model.__new__(model)
    vars(row).update(values, _state=ModelState())
    return row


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
    if unknown := values.keys() - defaults.keys():
        raise TypeError(f"{model.__name__} has no column called {', '.join(unknown)}.")
    return made_of(model, defaults | fresh | values)


def select(model: type[Row], rest: str, *values: Any) -> list[Row]:
    """Read instances. `rest` follows the name of the table, which it can call `this`."""
    start = f"SELECT {columns(model, 'this')} FROM {table_of(model).name} this"
    return [load(model, row) for row in sql.rows(f"{start} {rest}", *values)]


def insertion(rows: Sequence[models.Model]) -> tuple[str, list[list[Any]]]:
    """The SQL, and each row's values, for new rows of one model. All have an id, or none."""
    table = table_of(type(rows[0]))
    for row in rows:
        vars(row).update(dict.fromkeys(table.stamped, timezone.now()))
    given = table.names if rows[0].pk else table.names[1:]
    listed = ", ".join(map(table.columns.__getitem__, given))
    statement = f"INSERT INTO {table.name} ({listed}) VALUES ({', '.join(['%s'] * len(given))})"
    return statement, [table.values_of(row, given) for row in rows]


def insert_all(rows: Sequence[models.Model]) -> None:
    """Save new instances, which are not given the ids that the database chooses."""
    if rows:
        with sql.cursor() as writing:
            writing.executemany(*insertion(rows))


def insert(row: Row) -> Row:
    """Save a new instance, and give it its id if the database chooses that."""
    statement, [values] = insertion([row])
    returns = not row.pk and not sql.is_sqlite()
    with sql.cursor() as writing:
        writing.execute(statement + " RETURNING id" * returns, values)
        row.pk = row.pk or (writing.fetchone()[0] if returns else writing.lastrowid)
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def update(model: type[models.Model], changes: dict[str, Any], **where: Any) -> int:
    """Change the rows that have the values in `where`, and return how many there were."""
    table = table_of(model)
    known = {name: value for name, value in where.items() if value is not None}
    tests = [f"{table.columns[name]} {'= %s' if name in known else 'IS NULL'}" for name in where]
    settings = " = %s, ".join(map(table.columns.__getitem__, changes))
    statement = f"UPDATE {table.name} SET {settings} = %s WHERE {' AND '.join(tests)}"
    return sql.run(statement, *table.prepared(changes), *table.prepared(known))


def save(row: models.Model, names: Sequence[str] = ()) -> None:
    """Insert an instance that is new. Otherwise write these of its attributes, or else all."""
    if row._state.adding:
        insert(row)
        return
    changes = {name: getattr(row, name) for name in names or table_of(type(row)).names[1:]}
    if not update(type(row), changes, id=row.pk):
        raise DatabaseError(f"{row!r} is no longer stored.")
