"""SQL that is worked out once, for the queries that every turn makes.

Django takes many times longer to build a query than the database takes to answer it. Nothing is
remembered here but the SQL, so every call reads the database afresh.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache, cached_property
from inspect import signature
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections, models
from django.db.models.query import ModelIterable, get_related_populators

Row = TypeVar("Row")
FIELD_FOR: dict[type, Any] = {
    UUID: models.UUIDField(),
    datetime: models.DateTimeField(),
    date: models.DateField(),
}


def cursor_of(database: Any) -> Any:
    """On PostgreSQL, one with which the server also plans each statement only once."""
    if database.vendor == "sqlite":
        return database.cursor()
    database.ensure_connection()
    with database.wrap_database_errors:
        return database._prepare_cursor(database.Database.Cursor(database.connection))


class Argument(models.Expression):
    """Stands in a query for one of the values that it will be called with."""

    output_field = models.Field()

    def __init__(self, position: int) -> None:
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


class query(Generic[Row]):
    """Decorates a function that returns a queryset of models or of `values_list` tuples.

    Calling it gives a list. Its arguments are ids and other plain values, for filters only.
    """

    def __init__(self, build: Callable[..., "models.QuerySet[Any, Row]"]) -> None:
        self.build = build

    @cached_property
    def plan(self) -> "Plan":
        queryset: Any = self.build(*map(Argument, range(len(signature(self.build).parameters))))
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        converters = compiler.get_converters([one[0] for one in compiler.select])
        maker = maker_for(compiler) if queryset._iterable_class is ModelIterable else tuple
        return Plan(sql, parameters, list(converters.items()), maker)

    def __call__(self, *values: Any, most: int | None = None) -> list[Row]:
        plan, database = self.plan, connections[DEFAULT_DB_ALIAS]
        given = [
            field.get_db_prep_value(value, database)
            if (field := FIELD_FOR.get(type(value)))
            else value
            for value in values
        ]
        parameters = [
            given[one.position] if type(one) is Argument else one for one in plan.parameters
        ]
        with cursor_of(database) as cursor:
            cursor.execute(plan.sql if most is None else f"{plan.sql} LIMIT {most:d}", parameters)
            rows = cursor.fetchall()
        return [plan.make(plan.converted(list(row), database)) for row in rows]

    def first(self, *values: Any) -> Row | None:
        return next(iter(self(*values)), None)


@dataclass(frozen=True)
class Plan:
    sql: str
    parameters: Sequence[Any]
    converters: list[Any]
    make: Callable[[list[Any]], Any]

    def converted(self, row: list[Any], database: Any) -> list[Any]:
        for place, (functions, column) in self.converters:
            for convert in functions:
                row[place] = convert(row[place], column, database)
        return row


def maker_for(compiler: Any) -> Callable[[list[Any]], Any]:
    model, places = compiler.klass_info["model"], compiler.klass_info["select_fields"]
    names = [compiler.select[place][0].target.attname for place in places]
    related = get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)  # type: ignore[call-arg]

    def make(row: list[Any]) -> Any:
        instance = model.from_db(DEFAULT_DB_ALIAS, names, row[places[0] : places[-1] + 1])
        for populator in related:
            populator.populate(row, instance)
        return instance

    return make


def execute(sql: str, fields: Sequence[Any], *rows: Iterable[Any]) -> int:
    database = connections[DEFAULT_DB_ALIAS]
    with cursor_of(database) as cursor:
        for row in rows:
            cursor.execute(
                sql,
                [
                    field.get_db_prep_save(value, database)
                    for field, value in zip(fields, row, strict=True)
                ],
            )
        return cursor.fetchone()[0] if " RETURNING " in sql else cursor.rowcount


@cache
def inserting(model: Any, if_new: bool) -> tuple[str, list[Any]]:
    meta = model._meta
    fields = [one for one in meta.concrete_fields if one is not meta.auto_field]
    columns, blanks = (
        ", ".join(f'"{one.column}"' for one in fields),
        ", ".join(["%s"] * len(fields)),
    )
    ending = " ON CONFLICT DO NOTHING" if if_new else ' RETURNING "id"' if meta.auto_field else ""
    return f'INSERT INTO "{meta.db_table}" ({columns}) VALUES ({blanks}){ending}', fields


@cache
def updating(
    model: Any, changed: tuple[str, ...], matched: tuple[str, ...], adds: bool
) -> tuple[str, list[Any]]:
    meta = model._meta
    fields = [meta.pk if name == "pk" else meta.get_field(name) for name in [*changed, *matched]]
    change = '"{0}" = "{0}" + %s' if adds else '"{0}" = %s'
    changes = ", ".join(change.format(one.column) for one in fields[: len(changed)])
    matches = " AND ".join(f'"{one.column}" = %s' for one in fields[len(changed) :])
    return f'UPDATE "{meta.db_table}" SET {changes} WHERE {matches}', fields


def insert_new(rows: Sequence[models.Model]) -> None:
    """Rows of one model. Any that is there already is left as it is."""
    if rows:
        sql, fields = inserting(type(rows[0]), True)
        execute(sql, fields, *([one.pre_save(row, True) for one in fields] for row in rows))


def update(
    model: type[models.Model], where: dict[str, Any], changes: dict[str, Any], *, adds: bool = False
) -> int:
    """Set columns, or with `adds` add to them, in the rows that equal `where`. Return how many."""
    return execute(
        *updating(model, tuple(changes), tuple(where), adds), [*changes.values(), *where.values()]
    )


class Model(models.Model):
    """Saved by prepared SQL. It sends no signals, and takes no expressions for values."""

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        names = options.get("update_fields")
        if self._state.adding and self._meta.auto_field and self.pk:
            return super().save(**options)
        if self._state.adding:
            sql, fields = inserting(type(self), False)
            key = execute(sql, fields, [one.pre_save(self, True) for one in fields])
            self.pk = key if self._meta.auto_field else self.pk
            self._state.adding, self._state.db = False, DEFAULT_DB_ALIAS
            return
        if names is None:
            columns = (one.attname for one in self._meta.concrete_fields if not one.primary_key)
            names = [name for name in columns if name in self.__dict__]
        if names and not update(
            type(self), {"pk": self.pk}, {name: getattr(self, name) for name in names}
        ):
            raise DatabaseError(f"{self} is no longer there.")
