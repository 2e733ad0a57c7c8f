"""The SQL that some code makes, in any thread."""

from contextlib import contextmanager

from django.db import connection
from django.db.backends.signals import connection_created


@contextmanager
def statements_made():
    """Yields a list, which fills with all but the statements that begin a transaction."""
    made = []

    def count(execute, sql, *rest):
        if not sql.startswith("BEGIN"):
            made.append(sql)
        return execute(sql, *rest)

    def watch(connection, **_):
        if count not in connection.execute_wrappers:
            connection.execute_wrappers.append(count)

    connection_created.connect(watch)
    try:
        with connection.execute_wrapper(count):
            yield made
    finally:
        connection_created.disconnect(watch)
