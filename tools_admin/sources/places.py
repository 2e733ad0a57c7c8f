"""Holding a source to its `max_concurrent_calls`, across all workers."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta

from django.db import DatabaseError, InterfaceError, transaction
from django.utils import timezone
from django.utils.translation import gettext_noop

from audit.lib import sql
from tools_admin.exceptions import Unavailable
from tools_admin.lib import threads
from tools_admin.models import Place
from tools_admin.sources.base import Call
from tools_admin.sources.questions import Answer, Question

SHORTEST_PAUSE, LONGEST_PAUSE = 0.02, 0.2
BUSY = gettext_noop("The service is busy with other calls, so this one was never sent.")


@contextmanager
def held(asked: Call) -> Iterator[Call]:
    """Wait for a place, and yield the call with what is left of its timeout."""
    limit = asked.source.config.get("max_concurrent_calls") if asked.source else 0
    if not limit:
        yield asked
        return
    began, timeout = time.monotonic(), asked.definition.timeout
    holder = Holder(asked.source.pk, asked.context.user.pk, limit, timeout)

    def ask(question: Question) -> Answer:
        """A person takes minutes, and the service is not at work meanwhile."""
        holder.leave()
        answer = asked.ask(question)
        holder.enter(timeout / 4)  # It has begun, so it goes on even with no place.
        return answer

    try:
        if not holder.enter(timeout / 2):
            raise Unavailable(BUSY)
        left = {"timeout": max(timeout - (time.monotonic() - began), 0.001)}
        yield replace(asked, definition=asked.definition.model_copy(update=left), ask=ask)
    finally:
        holder.leave()


class Holder:
    """A place lapses after the tool's timeout, so a hung call or a dead worker does not keep it."""

    def __init__(self, source: int, user: int, limit: int, timeout: float) -> None:
        self.source, self.user, self.limit = source, user, limit
        self.lasts = timedelta(seconds=timeout)
        self.place: Place | None = None

    def enter(self, seconds: float) -> bool:
        deadline, pause = time.monotonic() + seconds, SHORTEST_PAUSE
        try:
            while not self.take():
                threads.release_connection()
                if time.monotonic() + pause > deadline:
                    return False
                time.sleep(pause)
                pause = min(pause * 1.5, LONGEST_PAUSE)
            # After a wait for the database, the caller may have been told of a timeout already.
            return time.monotonic() <= deadline
        except (DatabaseError, InterfaceError):
            return False
        finally:
            threads.release_connection()

    def take(self) -> bool:
        if self.place and not self.is_next():  # Those who wait look without the lock.
            return False
        with transaction.atomic():
            sql.lock(f"places of source {self.source}")
            now = timezone.now()
            if not self.place:
                Place.objects.filter(source=self.source, until__lt=now).delete()
                self.place = Place.objects.create(
                    source=self.source, user=self.user, until=now + self.lasts
                )
            own = Place.objects.filter(pk=self.place.pk)
            return self.is_next() and bool(own.update(is_taken=True, until=now + self.lasts))

    def is_next(self) -> bool:
        """Free places go to the users who have fewest, and the last only to one who has none."""
        line = Place.objects.filter(source=self.source, until__gte=timezone.now())
        places = list(line.order_by("pk"))
        totals = Counter(place.user for place in places)
        taken = Counter(place.user for place in places if place.is_taken)
        waiting = [place for place in places if not place.is_taken]
        while waiting:
            first = min(waiting, key=lambda place: (taken[place.user], totals[place.user]))
            if self.limit - taken.total() < (2 if taken[first.user] else 1):
                return False
            if first == self.place:
                return True
            waiting.remove(first)
            taken[first.user] += 1
        return False

    def leave(self) -> None:
        """A failure here must not cost the call its answer, and the place lapses anyway."""
        place, self.place = self.place, None
        if place:
            with suppress(DatabaseError, InterfaceError), transaction.atomic():
                place.delete()
            threads.release_connection()
