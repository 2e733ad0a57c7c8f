"""PostgreSQL that works behind PgBouncer: there, no state is kept between transactions."""

import math
import select
import time
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
from django.conf import settings
from django.db.backends.postgresql import base
from psycopg.pq import ExecStatus

IDLE_LIMIT = "idle_in_transaction_session_timeout"
LATELY_SECONDS = 1


@dataclass
class Known:
    """What is known of a connection, from one loan to the next."""

    is_direct: bool
    returned_at: float = -math.inf


known: WeakKeyDictionary[psycopg.Connection, Known] = WeakKeyDictionary()


def run(connection: psycopg.Connection, statements: str) -> None:
    """Run statements that return no rows, in one round trip and with no cursor to build."""
    result = connection.pgconn.exec_(statements.encode())
    if result.status not in {ExecStatus.COMMAND_OK, ExecStatus.EMPTY_QUERY}:
        raise psycopg.OperationalError(result.get_error_message())


def is_direct(connection: psycopg.Connection) -> bool:
    """Whether it has a session of its own. A pooler greets its clients with a made-up number."""
    answer = connection.pgconn.exec_(b"SELECT pg_backend_pid()")
    is_answered = answer.status == ExecStatus.TUPLES_OK
    return is_answered and answer.get_value(0, 0) == b"%d" % connection.info.backend_pid


def seems_alive(connection: psycopg.Connection) -> bool:
    """Whether it has just been used, and the server has neither spoken nor hung up since."""
    if time.monotonic() - known[connection].returned_at > LATELY_SECONDS:
        return False
    watcher = select.poll()
    watcher.register(connection.fileno(), select.POLLIN)
    return not watcher.poll(0)


class PreparingCursor(psycopg.Cursor[Any]):
    def execute(self, *arguments: Any, **options: Any) -> Any:
        """Preparing is on only meanwhile, or psycopg would keep the text of other statements."""
        before, self.connection.prepare_threshold = self.connection.prepare_threshold, 0
        try:
            return super().execute(*arguments, **options)
        except psycopg.errors.FeatureNotSupported:
            # A column's type has changed, and its kept plan would fail for ever. In a
            # transaction, it is the rollback that drops the plans.
            if not self.connection.autocommit:
                raise
            self.connection.execute("DEALLOCATE ALL", prepare=False)
            return super().execute(*arguments, **options)
        finally:
            self.connection.prepare_threshold = before


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, parameters: dict[str, Any]) -> Any:
        """Pass over pooled connections that have died, as all have after a restart.

        If more fail than the pool holds, new ones fail too, and trying again would never end.
        """
        failures = 0
        while True:
            found = super().get_new_connection(parameters)
            try:
                if found not in known:
                    known[found] = Known(is_direct(found))
                if not seems_alive(found):
                    run(found, "")
                return found
            except psycopg.OperationalError:
                found.close()
                if not self.pool:
                    raise
                self.pool.putconn(found)
                if (failures := failures + 1) > self.pool.max_size:
                    raise

    def close(self) -> None:
        if self.connection:
            known[self.connection].returned_at = time.monotonic()
        super().close()

    def preparing_cursor(self) -> Any:
        """One whose statements' plans the session keeps, or None behind a pooler."""
        self.ensure_connection()
        if not known[self.connection].is_direct:
            return None
        wrap = self.make_debug_cursor if self.queries_logged else self.make_cursor
        with self.wrap_database_errors:
            cursor: Any = PreparingCursor(self.connection)
            return wrap(cursor)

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
