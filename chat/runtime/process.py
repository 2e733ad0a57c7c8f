"""Leases and shutdown: what the engine needs from the process it runs in."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

# While draining, no new task is begun. Once stopping, turns in progress hand themselves back too.
draining = threading.Event()
stopping = threading.Event()
busy_threads: set[int] = set()
# For the log.
current_turn: ContextVar[int | None] = ContextVar("current_turn", default=None)


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.AGENTSITE_LEASE_SECONDS)


def renewal_seconds() -> float:
    return settings.AGENTSITE_LEASE_SECONDS / 3


def update(rows: QuerySet[Any], **fields: Any) -> int:
    """In a transaction, because on SQLite only those wait their turn in order."""
    with transaction.atomic(savepoint=False):
        return rows.update(**fields)


@contextmanager
def busy() -> Iterator[None]:
    busy_threads.add(threading.get_ident())
    try:
        yield
    finally:
        busy_threads.discard(threading.get_ident())


def wait_until_idle(seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while busy_threads and time.monotonic() < deadline:
        time.sleep(0.02)


def wind_down(seconds: float) -> None:
    """Ask turns in progress to hand themselves back, and give them time to do it."""
    stopping.set()
    wait_until_idle(seconds)
