"""A page's socket. It starts from the database, so a page that reconnects has missed nothing."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from io import BytesIO
from typing import Any

from autobahn.exception import Disconnected
from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncWebsocketConsumer
from django.core.handlers.asgi import ASGIRequest
from django.db import DatabaseError, connection
from django.utils import timezone, translation

from chat.exceptions import Refused
from chat.live.sign_in import SignIn
from chat.runtime import events, publisher
from chat.runtime.events import Event
from chat.views import time_zones
from tools_admin.models import User

logger = logging.getLogger(__name__)

# How a page that signed in with a token begins a frame that holds the next one.
NEW_TOKEN = "token "
NO_LONGER_ALLOWED, TRY_AGAIN = 4403, 4503
# Changes come in bursts, so all but the words of a conversation wait to be shown together.
GATHER_SECONDS = 0.04
# An event can be lost, so a ping also has the page refreshed if it has not been for this long,
# or since Redis came back.
REFRESH_SECONDS = 60

# What pages send may wait for locks. With threads of its own, it holds up no page's update.
RECEIVING, READING = ThreadPoolExecutor(4, "receiving"), ThreadPoolExecutor(4, "reading")

Work = Callable[[User], str]


class LivePage(AsyncWebsocketConsumer, ABC):
    # For how long after checking the sign-in the page may be updated without checking it again.
    trust_seconds = 0
    gather_seconds = GATHER_SECONDS
    checked_at = refreshed_at = 0.0

    def __init__(self) -> None:
        super().__init__()
        self.busy, self.on_exit = asyncio.Lock(), AsyncExitStack()
        self.pending: list[Event] = []
        self.is_due = asyncio.Event()
        self.gathering: asyncio.TimerHandle | None = None

    @abstractmethod
    def admit(self, user: User) -> str:
        """Return the topic to subscribe to, or raise `Refused`."""

    @abstractmethod
    def refresh(self, user: User) -> str:
        """Read the database, and return the HTML that brings the page up to date."""

    @abstractmethod
    async def apply(self, batch: list[Event]) -> None:
        """Show what these events change."""

    def answer(self, user: User, frame: str) -> str:
        return ""

    @property
    def refresh_seconds(self) -> float:
        return REFRESH_SECONDS

    @property
    def is_trusted(self) -> bool:
        return time.monotonic() - self.checked_at < self.trust_seconds

    async def __call__(self, *arguments: Any) -> None:
        """Tidy up at the end. Unlike `disconnect`, this happens after an error too."""
        async with self.on_exit:
            await super().__call__(*arguments)

    async def dispatch(self, message: dict[str, Any]) -> None:
        """Channels would first go to a thread, to close connections that `as_user` never keeps."""
        await getattr(self, get_handler_name(message))(message)

    async def send(self, *arguments: Any, **options: Any) -> None:
        """The page may have left, or been refused, while this was being made."""
        with suppress(Disconnected):
            await super().send(*arguments, **options)

    def localised(self, work: Work) -> str:
        with translation.override(self.language), timezone.override(self.zone):
            return work(self.user)

    async def as_user(self, work: Work, on: Executor = READING) -> str:
        """Do `work` in a thread, checking the sign-in, since a socket can outlive its session."""

        def checked() -> str:
            try:
                if not self.is_trusted:
                    now = time.monotonic()
                    self.user, self.checked_at = self.sign_in.user(), now
                return self.localised(work)
            finally:
                connection.close()

        return await asyncio.get_running_loop().run_in_executor(on, checked)

    async def show(self, work: Work, on: Executor = READING) -> None:
        try:
            if html := await self.as_user(work, on):
                await self.send(html)
        except Refused:
            await self.close(NO_LONGER_ALLOWED)
        except DatabaseError as error:
            logger.warning("A page lost the database, and will reconnect: %s", type(error).__name__)
            await self.close(TRY_AGAIN)

    async def bring_up_to_date(self) -> None:
        self.refreshed_at = time.monotonic()
        await self.show(self.refresh)

    async def connect(self) -> None:
        self.request = ASGIRequest({**self.scope, "method": "GET"}, BytesIO())
        self.sign_in = self.scope.get("sign_in") or SignIn(self.request)
        self.language = translation.get_language_from_request(self.request)
        self.zone = time_zones.chosen_in(self.request.COOKIES)
        try:
            topics = [await self.as_user(self.admit), events.topic_of_user(self.user.pk)]
        except (Refused, DatabaseError):
            return await self.close()
        # Subscribed before the first read, so that nothing falls between the two.
        await self.on_exit.enter_async_context(publisher.subscription(topics, self.notice))
        await self.accept(self.scope["subprotocols"][0] if "sign_in" in self.scope else None)
        await self.bring_up_to_date()
        self.on_exit.callback(asyncio.create_task(self.follow()).cancel)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        async with self.busy:
            if "sign_in" in self.scope and (text_data or "").startswith(NEW_TOKEN):
                self.checked_at = 0
                self.scope["sign_in"].renew((text_data or "").removeprefix(NEW_TOKEN))
                return await self.show(lambda user: "")
            if text_data != "ping":
                self.checked_at = 0
                return await self.show(lambda user: self.answer(user, text_data or ""), RECEIVING)
            await self.send("pong")
            is_old = time.monotonic() - self.refreshed_at > self.refresh_seconds
            if is_old or self.refreshed_at < publisher.listening_since:
                await self.bring_up_to_date()

    def notice(self, event: Event) -> None:
        self.pending.append(event)
        if event.get("text"):
            self.is_due.set()
        elif not self.gathering:
            loop = asyncio.get_running_loop()
            self.gathering = loop.call_later(self.gather_seconds, self.is_due.set)

    async def follow(self) -> None:
        """Apply all pending events at once, so that a page that falls behind does less work."""
        try:
            while await self.is_due.wait():
                async with self.busy:
                    if self.gathering:
                        self.gathering.cancel()
                    batch, self.pending, self.gathering = self.pending, [], None
                    self.is_due.clear()
                    if any(event["type"] == "access_changed" for event in batch):
                        self.checked_at = 0
                        await self.show(lambda user: "")
                    await self.apply(batch)
        except Exception:
            logger.exception("A page could not be updated, and will reconnect")
            await self.close(TRY_AGAIN)
