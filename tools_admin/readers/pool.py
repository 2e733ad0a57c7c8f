"""Sharing a few readers among those who want files read."""

import atexit
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tools_admin.readers import limits
from tools_admin.readers.process import Reader
from tools_admin.readers.refusals import Unreadable

IDLE_SECONDS = 20


@dataclass(eq=False)
class Ticket:
    owner: Hashable


class Pool:
    """An owner has one reader at a time, and the others go first between two of its files.

    A reader is kept for its owner's next file, since starting one costs far more than a small file
    does. It never serves another owner, so one person's file cannot get at another's.
    """

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.waiting: list[Ticket] = []
        self.served: set[Hashable] = set()
        self.idle: dict[Hashable, tuple[Reader, threading.Timer]] = {}

    @contextmanager
    def reader_for(self, owner: Hashable) -> Iterator[Reader]:
        with self.turn(owner):
            reader = self.take(owner) or Reader()
            try:
                yield reader
            finally:
                self.keep(owner, reader)

    @contextmanager
    def turn(self, owner: Hashable) -> Iterator[None]:
        ticket = Ticket(owner)
        with self.changed:
            if sum(one.owner == owner for one in self.waiting) >= limits.MAX_WAITING_FOR_ONE_OWNER:
                raise Unreadable("busy")
            self.waiting.append(ticket)
            try:
                if not self.changed.wait_for(
                    lambda: self.next_up() is ticket, limits.MAX_SECONDS_WAITING
                ):
                    raise Unreadable("busy")
                self.served.add(owner)
            finally:
                self.waiting.remove(ticket)
                self.changed.notify_all()
        try:
            yield
        finally:
            with self.changed:
                self.served.remove(owner)
                self.waiting.sort(key=lambda one: one.owner == owner)
                self.changed.notify_all()

    def next_up(self) -> Ticket | None:
        if len(self.served) >= limits.READERS:
            return None
        return next((one for one in self.waiting if one.owner not in self.served), None)

    def take(self, owner: Hashable) -> Reader | None:
        with self.changed:
            if owner not in self.idle:
                return None
            reader, timer = self.idle.pop(owner)
        timer.cancel()
        if reader.is_fit():
            return reader
        reader.stop()
        return None

    def keep(self, owner: Hashable, reader: Reader) -> None:
        if not reader.is_fit():
            reader.stop()
            return
        timer = threading.Timer(IDLE_SECONDS, self.dismiss, [owner])
        timer.daemon = True
        with self.changed:
            self.idle[owner] = reader, timer
            timer.start()
            oldest = list(self.idle)[: -limits.READERS]
        for other in oldest:
            self.dismiss(other)

    def dismiss(self, owner: Hashable) -> None:
        if reader := self.take(owner):
            reader.stop()

    def close(self) -> None:
        for owner in list(self.idle):
            self.dismiss(owner)


POOL = Pool()
atexit.register(POOL.close)
