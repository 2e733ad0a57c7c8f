import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from django.db import connection, connections

T = TypeVar("T")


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
