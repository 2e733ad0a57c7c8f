"""Celery's queue in a site that is one process. The stock one polls; this one is woken."""

import threading
from typing import Any

from kombu.transport import memory

arrived = threading.Event()


class Channel(memory.Channel):
    def basic_publish(self, *arguments: Any, **options: Any) -> None:
        super().basic_publish(*arguments, **options)
        arrived.set()


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:  # type: ignore[override]
        arrived.clear()
        try:
            super().drain_events(connection, timeout=0)
        except TimeoutError:
            if not arrived.wait(timeout):
                raise
