"""Running a call in another thread, and not holding a database connection while waiting."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import Context
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from django.db import connection, connections

T = TypeVar("T")
Inbox = SimpleQueue[tuple[Future[Any], Callable[[], Any]]]

MOST_IDLE = 16
idle: list[Inbox] = []


def release_connection() -> None:
    """Give a pooled connection back before waiting on the network."""
    if getattr(connection, "pool", None):
        connection.close()


def in_background(function: Callable[..., T], *arguments: Any) -> Future[T]:
    """Call the function in an idle daemon thread, or else in a new one.

    An executor would not do: a call that hangs must hold up neither others nor the exit.
    """
    try:
        inbox = idle.pop()
    except IndexError:
        threading.Thread(target=serve, args=[inbox := Inbox()], daemon=True).start()
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # So that one who stops awaiting it cannot cancel it.
    inbox.put((future, partial(function, *arguments)))
    return future


def serve(inbox: Inbox) -> None:
    while True:
        run(*inbox.get())
        # Django refuses all further use of a connection that was closed inside `atomic`.
        is_spoiled = any(one.in_atomic_block for one in connections.all(initialized_only=True))
        if is_spoiled or len(idle) >= MOST_IDLE:
            return
        idle.append(inbox)


def run(future: Future[T], call: Callable[[], T]) -> None:
    try:
        try:
            value = Context().run(call)  # So that one call's language is not the next one's.
        finally:
            connections.close_all()
    except BaseException as error:
        future.set_exception(error)
    else:
        future.set_result(value)
