"""SQLite with this process's writers in a queue. Left to poll, some starve while others pass."""

import threading

from django.db import OperationalError
from django.db.backends.sqlite3 import base

writer = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    is_writer = False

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
