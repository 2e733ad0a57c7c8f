"""A page's socket. It renders from the database, so a page that reconnects has missed nothing."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from channels.consumer import get_handler_name
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib import auth
from django.db import DatabaseError
from django.utils import timezone, translation
from redis import RedisError

from chat.exceptions import Forbidden, Refused
from chat.runtime import events
from chat.views import time_zones
from tools_admin.models import User

logger = logging.getLogger(__name__)

NO_LONGER_ALLOWED, TRY_AGAIN = 4403, 4503
# Changes come in bursts, and are shown together. After a quiet spell the wait is short, so that
# a page has a new message before the first token of its answer comes.
GATHER_SECONDS, SHORTEST_GATHER_SECONDS = 0.04, 0.008
QUIET_SECONDS = 0.1
# An event can be lost, so a page that asks whether we are there is also looked over now and then.
LOOK_AGAIN_SECONDS = 60

# What pages send may wait for locks. With threads of its own, it holds up no page's update.
HEARING, READING = ThreadPoolExecutor(4, "hearing"), ThreadPoolExecutor(4, "reading")

Work = Callable[[User], str]


class LivePage(AsyncWebsocketConsumer, ABC):
    joined: Sequence[str] = ()
    # For how long after checking the sign-in the page may be updated without checking it again.
    trust_seconds = 0
    checked_at = looked_at = refreshed_at = 0.0
    is_stale = False

    def __init__(self) -> None:
        super().__init__()
        self.busy = asyncio.Lock()

    @abstractmethod
    def admit(self, user: User) -> str:
        """Return the group to listen to, or raise `Refused`."""

    @abstractmethod
    def refresh(self, user: User) -> str:
        """Return the HTML that brings the page up to date."""

    def hear(self, user: User, frame: str) -> str:
        return ""

    @property
    def patience(self) -> float:
        return LOOK_AGAIN_SECONDS

    async def __call__(self, *arguments: Any) -> None:
        """Unlike `disconnect`, this tidies up after an error too."""
        try:
            await super().__call__(*arguments)
        finally:
            self.is_stale = False
            for name in self.joined:
                with suppress(RedisError):  # The layer has forgotten this page all the same.
                    await self.channel_layer.group_discard(name, self.channel_name)

    async def dispatch(self, message: dict[str, Any]) -> None:
        """Channels would first visit a thread to tidy database connections, for every token."""
        async with self.busy:
            await getattr(self, get_handler_name(message))(message)

    async def as_user(self, work: Work, trust_seconds: float = 0, on: Executor = READING) -> str:
        """A socket can outlive its session by hours."""

        def checked() -> str:
            self.looked_at = time.monotonic()
            if self.looked_at - self.checked_at >= trust_seconds:
                key = self.scope["cookies"].get(settings.SESSION_COOKIE_NAME)
                session = import_module(settings.SESSION_ENGINE).SessionStore(key)
                user = auth.get_user(SimpleNamespace(session=session))  # type: ignore[arg-type]
                if not isinstance(user, User):
                    raise Forbidden
                self.user, self.checked_at = user, self.looked_at
            with translation.override(self.language), timezone.override(self.zone):
                return work(self.user)

        return await database_sync_to_async(checked, thread_sensitive=False, executor=on)()

    async def show(self, work: Work, trust_seconds: float = 0, on: Executor = READING) -> None:
        try:
            if html := await self.as_user(work, trust_seconds, on):
                await self.send(html)
        except Refused:
            await self.close(NO_LONGER_ALLOWED)
        except DatabaseError as error:
            logger.warning("A page lost the database, and will reconnect: %s", type(error).__name__)
            await self.close(TRY_AGAIN)

    async def bring_up_to_date(self) -> None:
        self.is_stale = False
        await self.show(self.refresh, self.trust_seconds)
        self.refreshed_at = time.monotonic()

    async def connect(self) -> None:
        cookies = self.scope["cookies"]
        accepted = dict(self.scope["headers"]).get(b"accept-language", b"").decode("latin-1")
        request: Any = SimpleNamespace(COOKIES=cookies, META={"HTTP_ACCEPT_LANGUAGE": accepted})
        self.language, self.zone = (
            translation.get_language_from_request(request),
            time_zones.chosen_in(cookies),
        )
        try:
            group = await self.as_user(self.admit)
        except (Refused, DatabaseError):
            return await self.close()
        # Joined before the first read, so that nothing falls between the two.
        self.joined = list({group, events.group_of_user(self.user.pk)})
        for name in self.joined:
            await self.channel_layer.group_add(name, self.channel_name)
        await self.accept()
        await self.bring_up_to_date()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if text_data != "ping":
            return await self.show(lambda user: self.hear(user, text_data or ""), on=HEARING)
        await self.send("pong")
        if time.monotonic() - self.looked_at > self.patience:
            await self.show(self.refresh)

    async def changed(self, event: dict[str, Any]) -> None:
        if not self.is_stale:
            self.is_stale, self.gathering = True, asyncio.create_task(self.gather())

    async def gather(self) -> None:
        was_quiet = time.monotonic() - self.refreshed_at > QUIET_SECONDS
        await asyncio.sleep(SHORTEST_GATHER_SECONDS if was_quiet else GATHER_SECONDS)
        async with self.busy:
            if self.is_stale:
                await self.bring_up_to_date()

    async def recheck(self, event: dict[str, Any]) -> None:
        await self.show(lambda user: "")

    async def listed(self, event: dict[str, Any]) -> None:
        """Only the chat's pages have a list of conversations."""
