"""The rows that a transaction adds to the log, inserted together just before it commits."""

import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeVar

from django.db import models, transaction

from audit.lib import instances, sql
from audit.lib.fields import RowNumber

Row = TypeVar("Row", bound=models.Model)
ROWS_A_STATEMENT = 70  # Older versions of SQLite take 999 values.


def until_rollback() -> Callable[[], Any]:
    """Return a function that is true until the savepoint or transaction now open is rolled back.

    Django then drops its commit hooks, and with them the only strong reference to this one.
    """

    def hook() -> None:
        pass

    transaction.on_commit(hook)
    return weakref.ref(hook)


@dataclass
class Entry:
    rows: Sequence[models.Model]
    is_wanted: Callable[[], Any] = field(default_factory=until_rollback)
    is_written: Callable[[], Any] = lambda: False


class Buffer(threading.local):
    """This thread's. `entries` is None outside `buffered`."""

    entries: list[Entry] | None = None


current = Buffer()


@contextmanager
def buffered(*, savepoint: bool = False) -> Iterator[None]:
    """A transaction in which rows can be added. The outermost one writes them as it ends."""
    with transaction.atomic(savepoint=savepoint):
        if current.entries is not None:
            yield
            return
        current.entries = []
        try:
            with sql.sharing_a_cursor():
                yield
                if not transaction.get_rollback():
                    flush()
        finally:
            current.entries = None


def add(*rows: models.Model) -> None:
    """Insert the rows: at once, unless this is inside `buffered`."""
    if current.entries is None:
        with buffered():
            return add(*rows)
    current.entries.append(Entry(rows))


def unwritten() -> list[Entry]:
    return [one for one in current.entries or () if one.is_wanted() and not one.is_written()]


def flush() -> None:
    if not (entries := unwritten()):
        return
    tables, is_written = defaultdict(list), until_rollback()
    for entry in entries:
        entry.is_written = is_written
        for row in entry.rows:
            tables[type(row)].append(row)
    statements = [
        insertion(rows[start : start + ROWS_A_STATEMENT])
        for rows in tables.values()
        for start in range(0, len(rows), ROWS_A_STATEMENT)
    ]
    if len(statements) == len(tables) and not sql.is_sqlite():  # Few, so they travel together.
        texts, values = zip(*statements, strict=True)
        statements = [("; ".join(texts), list(chain(*values)))]
    for text, given in statements:
        sql.run(text, *given)


def insertion(rows: Sequence[models.Model]) -> tuple[str, list[Any]]:
    """The SQL and values that insert rows of one model. `bulk_create` is several times slower.

    The database numbers the rows of a model with a `RowNumber`. Other rows may be there already.
    """
    model = type(rows[0])
    table, key = instances.table_of(model), model._meta.pk
    is_chosen = isinstance(key, RowNumber | models.AutoField)
    given = table.names[1:] if is_chosen else table.names
    columns, blanks = [table.columns[name] for name in given], ", ".join(["%s"] * len(given))
    if isinstance(key, RowNumber):
        columns.insert(0, table.columns[key.attname])
        values = ", ".join(f"({key.next_sql(n)}, {blanks})" for n in range(len(rows)))
    else:
        values = ", ".join([f"({blanks})"] * len(rows)) + " ON CONFLICT DO NOTHING"
    statement = f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES {values}"
    return statement, [value for row in rows for value in table.values_of(row, given)]


class Manager(models.Manager[Row]):
    """Writes the buffer before a query, so that a transaction sees what it has recorded."""

    def get_queryset(self) -> models.QuerySet[Row]:
        flush()
        return super().get_queryset()
