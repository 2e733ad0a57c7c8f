"""Threads, leases and shutdown: what the engine needs from the process it runs in."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.conf import settings
from django.db import connection, connections, transaction
from django.db.models import QuerySet
from django.utils import timezone

T = TypeVar("T")

stopping = threading.Event()
busy_threads: set[int] = set()


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.AGENTSITE_LEASE_SECONDS)


def renewal_seconds() -> float:
    return settings.AGENTSITE_LEASE_SECONDS / 3


def update(rows: QuerySet[Any], **fields: Any) -> int:
    """In a transaction, because on SQLite only those wait their turn in order."""
    with transaction.atomic(savepoint=False):
        return rows.update(**fields)


def release_connection() -> None:
    """Give a pooled connection back before waiting on the network."""
    if getattr(connection, "pool", None):
        connection.close()


def in_background(function: Callable[..., T], *arguments: Any) -> Future[T]:
    """A daemon thread, not a pool: a call that hangs must hold up neither others nor the exit."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            try:
                value = function(*arguments)
            finally:
                connections.close_all()
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(value)

    threading.Thread(target=run, daemon=True).start()
    return future


@contextmanager
def busy() -> Iterator[None]:
    busy_threads.add(threading.get_ident())
    try:
        yield
    finally:
        busy_threads.discard(threading.get_ident())


def wind_down(seconds: float) -> None:
    """Ask turns in progress to hand themselves back, and give them a moment to do it."""
    stopping.set()
    deadline = time.monotonic() + seconds
    while busy_threads and time.monotonic() < deadline:
        time.sleep(0.02)
