"""A conversation's event stream. It waits on the event loop, with no thread and no connection.

Text is passed on as it is published. Any other event only says that it is time to read the
database, as does a long silence, so one that is lost delays the client and costs it nothing.
"""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from weakref import WeakSet

from django.db import DatabaseError, connection
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from chat.api import content
from chat.api.feed import Feed
from chat.api.position import Position
from chat.exceptions import Forbidden, Refused, TooFast
from chat.models import Conversation, inbox
from chat.runtime import events, publisher
from chat.runtime.events import Event, TextWritten
from tools_admin.models import User

logger = logging.getLogger(__name__)

# For each user, in each web process.
MOST_STREAMS = 50
# Changes come in bursts, so all but the words of an answer wait to be read together.
GATHER_SECONDS = 0.04
# How often the token and all that events may have missed are checked: during a turn, and otherwise.
BUSY_CHECK_SECONDS, CHECK_SECONDS = 3.0, 15.0
KEEP_ALIVE = b": keep-alive\n\n"
CHANGES = {"message_added", "call_changed", "turn_changed", "conversation_changed"}

READING = ThreadPoolExecutor(4, "streaming")
open_streams: dict[int, WeakSet["Stream"]] = {}
counting = threading.Lock()


@dataclass(frozen=True)
class Bearer:
    """A request's token, which a stream can outlive. `is_valid` asks the database."""

    is_valid: Callable[[], bool]
    expires_at: datetime | None


class Stream:
    """The body of the response. It counts against its reader until Django closes that."""

    def __init__(
        self, conversation: Conversation, reader: User, bearer: Bearer, last_event_id: str
    ) -> None:
        self.feed = Feed(conversation, Position.parse(last_event_id) if last_event_id else None)
        self.user_id, self.bearer = reader.pk, bearer
        self.language = translation.get_language()
        # What has been heard and not yet acted on. It stays small however slow the client is.
        self.written: TextWritten | None = None
        self.named: set[int] = set()
        self.has_changed, self.check_at = True, 0.0
        self.is_due = asyncio.Event()
        self.timer: asyncio.TimerHandle | None = None
        with counting:
            own = open_streams.setdefault(self.user_id, WeakSet())
            if len(own) >= MOST_STREAMS:
                message = _("You have %d event streams open. Close one first.")
                raise TooFast(message % MOST_STREAMS, 5)
            own.add(self)

    def close(self) -> None:
        with counting:
            (own := open_streams.get(self.user_id, WeakSet())).discard(self)
            if not own:
                open_streams.pop(self.user_id, None)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        topics = [events.topic_of(self.feed.conversation), events.topic_of_user(self.user_id)]
        # Subscribed before the first read, so that nothing falls between the two.
        async with publisher.subscription(topics, self.notice):
            try:
                while True:
                    if news := await self.news():
                        yield news
                    if not self.feed.has_more:
                        self.wake_in(self.check_at - time.monotonic())
                        await self.is_due.wait()
            except Refused:
                return
            except DatabaseError as error:
                logger.warning("An event stream lost the database: %s", type(error).__name__)
            finally:
                self.stop_timer()

    def notice(self, event: Event) -> None:
        if event["type"] == "text_written":
            self.written = event  # It has all that the database lacks, so the latest is enough.
        elif event["type"] == "call_changed":
            self.named.add(event["message"])
        elif event["type"] == "access_changed":
            self.check_at = 0
        self.has_changed |= event["type"] in CHANGES
        if event.get("text") and event.get("role") != "user":
            self.is_due.set()
        elif self.has_changed or self.written or not self.check_at:
            self.wake_in(GATHER_SECONDS)

    def wake_in(self, seconds: float) -> None:
        """Or sooner, if that was asked for already."""
        loop = asyncio.get_running_loop()
        if not self.timer or self.timer.when() > loop.time() + seconds:
            self.stop_timer()
            self.timer = loop.call_later(seconds, self.is_due.set)

    def stop_timer(self) -> None:
        if self.timer:
            self.timer.cancel()
        self.timer = None

    async def news(self) -> bytes:
        self.stop_timer()
        self.is_due.clear()
        feed, now, news = self.feed, time.monotonic(), b""
        written, self.written = self.written, None
        is_check = now >= self.check_at
        if is_check:
            self.check_at = now + min(CHECK_SECONDS, self.seconds_left())
        if (
            is_check
            or self.has_changed
            or feed.has_more
            or (written and not feed.can_follow(written))
        ):
            named, self.named, self.has_changed = self.named, set(), False
            loop = asyncio.get_running_loop()
            news = await loop.run_in_executor(READING, self.read, named, is_check)
        if feed.is_working:
            self.check_at = min(self.check_at, now + BUSY_CHECK_SECONDS)
        if written and not feed.has_more:
            news += b"".join(feed.write(written))
        return news or (KEEP_ALIVE if is_check else b"")

    def seconds_left(self) -> float:
        expires_at = self.bearer.expires_at
        return (expires_at - timezone.now()).total_seconds() if expires_at else CHECK_SECONDS

    def check_staff(self) -> None:
        """Someone else's conversation is sent only for as long as they may open it."""
        staff = User.objects.filter(pk=self.user_id).first()
        if not (
            staff and inbox.conversations_for(staff).filter(pk=self.feed.conversation).exists()
        ):
            raise Forbidden

    def read(self, named: set[int], is_check: bool) -> bytes:
        try:
            if self.user_id != self.feed.user_id:
                self.check_staff()
                self.feed.reader = content.StaffReader(self.feed.conversation)
            if is_check:
                if not self.bearer.is_valid():
                    raise Forbidden
                named |= self.feed.in_doubt()
            with translation.override(self.language):
                return b"".join(self.feed.read(named))
        finally:
            connection.close()
