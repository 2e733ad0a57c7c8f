"""SQLite with this process's writers in a queue. Left to poll, some starve while others pass."""

import threading
from collections import defaultdict
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from django.db import OperationalError
from django.db.backends.sqlite3 import base

writer = threading.Lock()
# Opening a connection reads the whole schema, so a thread that has finished leaves its own here.
spare: dict[str, list[Any]] = defaultdict(list)
MOST_SPARE = 16


class DatabaseWrapper(base.DatabaseWrapper):
    is_writer = False

    def get_new_connection(self, parameters: dict[str, Any]) -> Any:
        self.cursors: WeakSet[Any] = WeakSet()
        self.spare = spare[str(parameters["database"])]
        with suppress(IndexError):
            return self.spare.pop()
        return super().get_new_connection(parameters)

    def create_cursor(self, name: str | None = None) -> Any:
        self.cursors.add(cursor := super().create_cursor(name))
        return cursor

    def _close(self) -> None:
        if self.connection.in_transaction or self.errors_occurred or len(self.spare) >= MOST_SPARE:
            return super()._close()  # type: ignore[misc]
        for cursor in self.cursors:  # One that is half read would keep the connection in the past.
            cursor.close()
        self.spare.append(self.connection)

    def _start_transaction_under_autocommit(self) -> None:
        if not writer.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
            raise OperationalError("database is locked")
        self.is_writer = True
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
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
        try:
            super().close()
        finally:
            self.make_way()
