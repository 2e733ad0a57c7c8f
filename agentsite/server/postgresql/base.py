"""PostgreSQL with no state kept between transactions, so that it works behind PgBouncer."""

from typing import Any

import psycopg
from django.conf import settings
from django.db.backends.postgresql import base
from psycopg.pq import ExecStatus

IDLE_LIMIT = "idle_in_transaction_session_timeout"


def run(connection: psycopg.Connection, statements: str) -> None:
    """Run statements that return no rows, in one round trip and with no cursor to build."""
    result = connection.pgconn.exec_(statements.encode())
    if result.status not in {ExecStatus.COMMAND_OK, ExecStatus.EMPTY_QUERY}:
        raise psycopg.OperationalError(result.get_error_message())


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, parameters: dict[str, Any]) -> Any:
        """Pass over pooled connections that have died, as all have after a restart.

        If more fail than the pool holds, new ones fail too, and trying again would never end.
        """
        failures = 0
        while True:
            found = super().get_new_connection(parameters)
            try:
                run(found, "")
                return found
            except psycopg.OperationalError:
                found.close()
                if not self.pool:
                    raise
                self.pool.putconn(found)
                if (failures := failures + 1) > self.pool.max_size:
                    raise

    def set_autocommit(self, autocommit: bool, *arguments: Any, **options: Any) -> None:
        """Limit each transaction's idle time, or a frozen process would keep its locks for ever."""
        super().set_autocommit(autocommit, *arguments, **options)
        if autocommit or "options" in self.settings_dict["OPTIONS"]:
            return
        limit = f"{max(settings.AGENTSITE_LEASE_SECONDS, 10):.0f}s"
        try:
            with self.wrap_database_errors:
                run(self.connection, f"BEGIN; SET LOCAL {IDLE_LIMIT} = '{limit}'")
        except BaseException:
            self.close()  # `atomic` was not entered, so nothing else would end the transaction.
            raise

    def chunked_cursor(self) -> Any:
        """Use a server-side cursor only in a transaction: the next may get another session."""
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()
