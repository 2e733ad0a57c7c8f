"""A limit on a whole exchange over the network.

Clients time each read by itself, so a server that drips bytes is never late for them.
"""

import math
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

import httpx2


class Deadline:
    """When the time is up, cuts the sockets that it watches, which wakes whoever reads them."""

    def __init__(self, seconds: float) -> None:
        self.has_passed = False
        self.sockets: list[socket.socket] = []
        self.lock = threading.Lock()
        self.seconds = seconds

    def __enter__(self) -> Self:
        clock.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        clock.remove(self)
        with self.lock:
            while self.sockets:
                self.sockets.pop().close()

    def watch(self, connected: socket.socket) -> None:
        """It keeps a duplicate, since starting TLS takes the original's descriptor away."""
        with self.lock:
            self.sockets.append(socket.fromfd(connected.fileno(), connected.family, connected.type))
        if self.has_passed:
            self.cut()

    def cut(self) -> None:
        with self.lock:
            self.has_passed = True
            for watched in self.sockets:
                with suppress(OSError):
                    watched.shutdown(socket.SHUT_RDWR)


class Clock:
    """One thread for all deadlines, which sleeps through those that are met.

    A timer for each would start a thread for every request.
    """

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.due: dict[Deadline, float] = {}
        self.wakes_at = math.inf
        self.thread = threading.Thread(target=self.run, daemon=True)

    def add(self, deadline: Deadline) -> None:
        with self.changed:
            self.due[deadline] = at = time.monotonic() + deadline.seconds
            if not self.thread.ident:
                self.thread.start()
            elif at < self.wakes_at:
                self.changed.notify()

    def remove(self, deadline: Deadline) -> None:
        with self.changed:
            self.due.pop(deadline, None)

    def run(self) -> None:
        with self.changed:
            while True:
                now = time.monotonic()
                for passed in [one for one, at in self.due.items() if at <= now]:
                    del self.due[passed]
                    passed.cut()
                self.wakes_at = min(self.due.values(), default=math.inf)
                self.changed.wait(min(self.wakes_at - now, threading.TIMEOUT_MAX))


clock = Clock()


class Client(httpx2.Client):
    """For one origin and one thread at a time, so it knows which socket a request is using."""

    def __init__(self, **options: Any) -> None:
        hooks = [lambda request: request.extensions.update(trace=self.follow)]
        super().__init__(event_hooks={"request": hooks}, **options)
        self.socket: socket.socket | None = None
        # Whether the current exchange is on a connection that an earlier one left open.
        self.is_reused = False

    def follow(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            connected = details["return_value"].get_extra_info("socket")
            self.socket, self.is_reused = connected, False
            self.deadline.watch(connected)
        elif event.endswith("send_request_headers.started"):
            self.before_sending()

    @contextmanager
    def within(
        self, seconds: float, before_sending: Callable[[], None] = lambda: None
    ) -> Iterator[None]:
        """Raise `ReadTimeout` if the exchange inside outlasts `seconds`.

        `before_sending` is called once the connection is made, and may raise.
        """
        self.before_sending = before_sending
        try:
            with Deadline(seconds) as self.deadline:
                if self.socket and self.socket.fileno() >= 0:
                    self.is_reused = True
                    self.deadline.watch(self.socket)
                yield
        except httpx2.TransportError:
            if not self.deadline.has_passed:
                raise
        # Even with no error: a body of no stated length looks whole when it is cut.
        if self.deadline.has_passed:
            raise httpx2.ReadTimeout("The answer never ended.")


@contextmanager
def http_client(seconds: float, **options: Any) -> Iterator[httpx2.Client]:
    """A client for one exchange, which raises `ReadTimeout` if that outlasts `seconds`."""
    with Client(timeout=seconds, **options) as client, client.within(seconds):
        yield client
