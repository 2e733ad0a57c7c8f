"""Ctrl-C stops a process at once. SIGTERM lets it finish what it has begun."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any, NoReturn

from django.conf import settings

from chat.runtime import process
from tools_admin.sources.mcp import pool as mcp_sessions

logger = logging.getLogger(__name__)

CTRL_C_SECONDS = 1
# The rest of the time is kept for the tool calls that turns have begun by then.
SHARE_FOR_TURNS = 0.25
# For the last responses and page updates to leave their buffers.
FLUSH_SECONDS = 0.2
# For MCP servers to be told that their sessions are over.
GOODBYE_SECONDS = 0.5

before_draining: list[Callable[[], None]] = []
refusing_requests = threading.Event()
open_requests: set[int] = set()


def exit_on_signals() -> None:
    def stop_now(*_: Any) -> None:
        process.wind_down(CTRL_C_SECONDS)
        leave()

    def start_draining(*_: Any) -> None:
        if not process.draining.is_set():
            process.draining.set()
            # Not in this thread, which is the one that serves requests.
            threading.Thread(target=drain, daemon=True).start()

    signal.signal(signal.SIGINT, stop_now)
    signal.signal(signal.SIGTERM, start_draining)


def drain() -> NoReturn:
    seconds = settings.AGENTSITE_DRAIN_SECONDS
    deadline = time.monotonic() + seconds
    logger.info("Draining, for at most %g seconds.", seconds)
    for step in before_draining:
        step()
    process.wait_until_idle(seconds * SHARE_FOR_TURNS)
    if process.busy_threads:
        logger.info("Turns in progress are handed back. Tool calls are still waited for.")
    process.wind_down(deadline - time.monotonic())
    # Only now, so that people could watch their answers end. What they sent meanwhile is queued.
    refusing_requests.set()
    while open_requests and time.monotonic() < deadline:
        time.sleep(0.02)
    if process.busy_threads or open_requests:
        left = len(process.busy_threads), len(open_requests)
        logger.warning("The time for draining ran out. Tasks left: %d. Requests left: %d.", *left)
    time.sleep(FLUSH_SECONDS)
    leave()


def leave() -> NoReturn:
    mcp_sessions.close_all(GOODBYE_SECONDS)
    # Not sys.exit, which would wait for threads that are blocked on a model or a tool.
    os._exit(0)


def watching(application: Any) -> Any:
    """The ASGI application, with its HTTP requests known to `drain`. Sockets just reconnect.

    So do event streams, which would never end by themselves.
    """

    async def watched(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] != "http" or scope["path"] == "/livez":
            return await application(scope, receive, send)
        if not (scope["path"].startswith("/api/") and scope["path"].endswith("/events")):
            open_requests.add(id(scope))
        try:
            if refusing_requests.is_set():
                await refuse(send)
            else:
                await application(scope, receive, send)
        finally:
            open_requests.discard(id(scope))

    return watched


async def refuse(send: Any) -> None:
    headers = [(b"Content-Type", b"application/json"), (b"Retry-After", b"5")]
    await send({"type": "http.response.start", "status": 503, "headers": headers})
    await send({"type": "http.response.body", "body": b'{"detail": "The server is stopping."}'})
