"""HTTP clients that are kept between calls, each with at most one open connection."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2

from tools_admin.lib import tls
from tools_admin.lib.deadline import Client

MAX_IDLE = 64
# Shorter than the time after which firewalls forget a quiet connection without saying so.
IDLE_SECONDS = 30

idle: list[tuple[object, Client]] = []
lock = threading.Lock()


@contextmanager
def client_for(url: httpx2.URL, *, is_read: bool) -> Iterator[Client]:
    """Lend a client with no cookies. One for changes opens a new connection every time.

    A server may close a kept connection just as a request is sent. That cannot be told from a
    crash after the work was done, so a change sent there would have an unknown outcome.
    """
    key = (url.scheme, url.netloc, is_read)
    with lock:
        matches = [place for place, (other, _) in enumerate(idle) if other == key]
        client = idle.pop(matches[-1])[1] if matches else None
    if not client:
        limits = httpx2.Limits(
            max_keepalive_connections=1 if is_read else 0, keepalive_expiry=IDLE_SECONDS
        )
        client = Client(verify=tls.context(), limits=limits)
    try:
        yield client
    except BaseException:
        client.close()
        raise
    client.cookies.clear()
    with lock:
        idle.append((key, client))
        if len(idle) > MAX_IDLE:
            idle.pop(0)[1].close()
