"""Making a download no faster than it is read. Daphne alone would buffer all of it in memory."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any


class Brake:
    """A producer, in Twisted's terms: its connection says when the buffer is full, and empty."""

    def __init__(self) -> None:
        self.is_off = asyncio.Event()
        self.is_off.set()
        self.pauseProducing = self.is_off.clear
        self.resumeProducing = self.stopProducing = self.is_off.set


@asynccontextmanager
async def paced(request: Any) -> AsyncIterator[None]:
    """Around a write to a Twisted request. It ends when there is room for the next."""
    request.registerProducer(brake := Brake(), streaming=True)
    try:
        yield
        await brake.is_off.wait()
    finally:
        if request.channel:  # Or the caller has left.
            request.unregisterProducer()
