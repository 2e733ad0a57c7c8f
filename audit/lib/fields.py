from typing import Any

from django.db import models

from audit.lib import sql
from audit.lib.text import from_json, to_json

# Numbers from here up only keep events in order until they are sealed.
FIRST_TEMPORARY = 10**15


class JSONText(models.Field):
    """JSON kept as text. PostgreSQL's jsonb would reorder keys, whose order reaches the model."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: Any) -> Any:
        if value == "{}":  # The commonest by far.
            return {}
        return None if value is None else from_json(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else to_json(value)

    def value_to_string(self, obj: models.Model) -> Any:
        return self.value_from_object(obj)


class RowNumber(models.BigIntegerField):
    """As a primary key in SQLite, only `integer` is the order of the rows and ends every index."""

    def db_type(self, connection: Any) -> str | None:
        return "integer" if connection.vendor == "sqlite" else super().db_type(connection)

    def next_sql(self, place: int) -> str:
        """SQL for the temporary number of the row at this place in an INSERT.

        It comes from the database, because the clocks of two machines may disagree about order.
        """
        table = self.model._meta.db_table
        if not sql.is_sqlite():
            return f"nextval('{table}_temporary')"
        highest = f"(SELECT max({self.column}) FROM {table})"
        return f"max(coalesce({highest}, 0), {FIRST_TEMPORARY}) + {place + 1}"
