"""Sharing one worker's threads among users, so that nobody waits on another's slow turns."""

import threading
from collections import Counter

from django.conf import settings

# This part of the threads is only for users who have no other turn running.
RESERVED = 1 / 4


class Shares:
    """Who is running turns in this process, and whose turns were put aside for later.

    A turn that is put aside stays queued in the database, so losing this loses nothing.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.running: Counter[int] = Counter()
        # For each user, the ids of turns in the order in which they came.
        self.aside: dict[int, dict[int, None]] = {}

    def free_threads(self) -> int:
        return settings.CELERY_WORKER_CONCURRENCY - self.running.total()

    def has_room_for(self, user: int) -> bool:
        """A user's first turn always runs. Further ones leave at least as much for the others."""
        reserved = settings.CELERY_WORKER_CONCURRENCY * RESERVED
        held = self.running[user]
        return not held or self.free_threads() > max(held, reserved)

    def take(self, user: int, turn: int) -> bool:
        """Count the turn as running, or else put it aside."""
        with self.lock:
            if has_room := self.has_room_for(user):
                self.running[user] += 1
            else:
                self.aside.setdefault(user, {})[turn] = None
            return has_room

    def give_back(self, user: int) -> None:
        with self.lock:
            self.running -= Counter([user])

    def next_turn(self) -> int | None:
        """A turn that was put aside and now has room, of the user who is running the fewest."""
        with self.lock:
            ready = filter(self.has_room_for, self.aside)
            if (user := min(ready, key=self.running.__getitem__, default=None)) is None:
                return None
            turn, *rest = self.aside.pop(user)
            if rest:  # At the end, so that users who are level take turns.
                self.aside[user] = dict.fromkeys(rest)
            return turn


shares = Shares()
