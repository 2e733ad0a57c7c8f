"""SQLite with this process's writers in a queue. Left to poll, some starve while others pass."""

import atexit
import threading
from collections import defaultdict
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from django.db import OperationalError
from django.db.backends.sqlite3 import base

writer = threading.Lock()
# Opening a connection reads the whole schema, and Django opens one for each request and task.
spare: dict[str, list[Any]] = defaultdict(list)
MOST_SPARE = 16


@atexit.register
def close_spare() -> None:
    """Closing the last connection moves what is in the write-ahead log into the database's file."""
    for connections in spare.values():
        while connections:
            connections.pop().close()


class Cursor(base.SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        """Django searches each statement with a pattern, which only an escaped `%` calls for."""
        if param_names is None and "%%" not in query:
            return query.replace("%s", "?")
        return super().convert_query(query, param_names=param_names)


class DatabaseWrapper(base.DatabaseWrapper):
    is_writer = False

    def get_new_connection(self, parameters: dict[str, Any]) -> Any:
        self.cursors: WeakSet[Any] = WeakSet()
        self.spare = spare[str(parameters["database"])]
        with suppress(IndexError):
            return self.spare.pop()
        return super().get_new_connection(parameters)

    def create_cursor(self, name: str | None = None) -> Any:
        self.cursors.add(cursor := self.connection.cursor(factory=Cursor))
        return cursor

    def set_autocommit(
        self, autocommit: bool, force_begin_transaction_with_broken_autocommit: bool = False
    ) -> None:
        """Wait for the other writers when `atomic` begins a transaction."""
        if autocommit or not force_begin_transaction_with_broken_autocommit:
            return super().set_autocommit(autocommit)
        if not writer.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
            raise OperationalError("database is locked")
        self.is_writer = True
        try:
            super().set_autocommit(False, True)
        except BaseException:
            self.make_way()
            raise

    def make_way(self) -> None:
        if self.is_writer:
            self.is_writer = False
            writer.release()

    def commit(self) -> None:
        super().commit()
        self.make_way()

    def rollback(self) -> None:
        try:
            super().rollback()
        finally:
            self.make_way()

    def close(self) -> None:
        """Keep a sound connection for the next thread that needs one."""
        self.validate_thread_sharing()
        is_sound = self.connection and self.autocommit and not self.errors_occurred
        if is_sound and not self.connection.in_transaction and len(self.spare) < MOST_SPARE:
            for cursor in self.cursors:  # One that is half read would keep its snapshot.
                cursor.close()
            self.spare.append(self.connection)
            self.connection = None
        try:
            super().close()
        finally:
            self.make_way()
