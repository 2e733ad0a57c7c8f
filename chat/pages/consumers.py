"""The sockets. They render from the database, so a page that reconnects has missed nothing."""

import asyncio
import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib import auth
from django.http import QueryDict
from django.utils import timezone, translation
from pydantic import BaseModel, field_validator

from chat import actions, events, keeping, time_zones
from chat.approvals import queue
from chat.models import Conversation, Message
from chat.pages import queue_page, sidebar
from chat.pages.buttons import message_in
from chat.pages.patches import Patcher, swap
from chat.pages.timeline import Timeline, fragment
from chat.refusals import Forbidden, Refused
from tools_admin.models import User

NO_LONGER_ALLOWED = 4403
# A command run beside a one-process server cannot reach its sockets, so the queue also looks.
QUEUE_LOOK_SECONDS = 5
# An event can be lost, so a page that asks whether we are there is also looked over now and then.
LOOK_AGAIN_SECONDS, LOOK_AGAIN_WHILE_RUNNING_SECONDS = 60, 5


class Frame(BaseModel):
    text: Any = None
    key: str = ""
    replaces: int | None = None
    seen: bool = False

    @field_validator("text")
    @classmethod
    def is_text(cls, text: Any) -> Any:
        """Not as `str`, which would refuse the whole message for half an emoji."""
        if not isinstance(text, str):
            raise ValueError
        return text


class LivePage(AsyncWebsocketConsumer, ABC):
    joined: Sequence[str] = ()

    @abstractmethod
    def admit(self, user: User) -> str:
        """Return the group to listen to, or raise `Refused`."""

    @abstractmethod
    def refresh(self, user: User) -> str:
        """Return the HTML that brings the page up to date."""

    async def as_user(self, work: Callable[[User], str]) -> str:
        """Sign-in is checked every time: a socket can outlive its session by hours."""

        def checked() -> str:
            key = self.scope["cookies"].get(settings.SESSION_COOKIE_NAME)
            session = import_module(settings.SESSION_ENGINE).SessionStore(key)
            user = auth.get_user(SimpleNamespace(session=session))  # type: ignore[arg-type]
            if not isinstance(user, User):
                raise Forbidden
            self.user_id, self.looked_at = user.pk, time.monotonic()
            zone = time_zones.chosen_in(self.scope["cookies"])
            with translation.override(self.language()), timezone.override(zone):
                return work(user)

        return await database_sync_to_async(checked, thread_sensitive=False)()

    def language(self) -> str:
        accepted = dict(self.scope["headers"]).get(b"accept-language", b"").decode("latin-1")
        request = SimpleNamespace(
            COOKIES=self.scope["cookies"], META={"HTTP_ACCEPT_LANGUAGE": accepted}
        )
        return translation.get_language_from_request(request)  # type: ignore[arg-type]

    async def show(self, work: Callable[[User], str]) -> None:
        try:
            if html := await self.as_user(work):
                await self.send(html)
        except Refused:
            await self.close(NO_LONGER_ALLOWED)

    async def connect(self) -> None:
        try:
            group = await self.as_user(self.admit)
        except Refused:
            return await self.close()
        # Joined before the first read, so that nothing falls between the two.
        self.joined = list({group, events.group_of_user(self.user_id)})
        for name in self.joined:
            await self.channel_layer.group_add(name, self.channel_name)
        await self.accept()
        await self.show(self.refresh)

    async def disconnect(self, code: int) -> None:
        for name in self.joined:
            await self.channel_layer.group_discard(name, self.channel_name)

    async def recheck(self, event: dict[str, Any]) -> None:
        await self.show(lambda user: "")

    async def changed(self, event: dict[str, Any]) -> None:
        await self.show(self.refresh)

    async def listed(self, event: dict[str, Any]) -> None:
        """Only the chat's pages have a list of conversations."""

    @property
    def patience(self) -> float:
        return LOOK_AGAIN_SECONDS

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if text_data != "ping":
            return await self.show(lambda user: self.hear(user, text_data or ""))
        await self.send("pong")
        if time.monotonic() - self.looked_at > self.patience:
            await self.show(self.refresh)

    def hear(self, user: User, frame: str) -> str:
        return ""


class HomePage(LivePage):
    conversation: Conversation | None = None
    list_sent = ""

    def admit(self, user: User) -> str:
        return events.group_of_user(user.pk)

    def refresh(self, user: User) -> str:
        return self.list_for(user)

    def list_for(self, user: User) -> str:
        html = fragment("chat/past.html", **sidebar.listed(user), conversation=self.conversation)
        is_news, self.list_sent = html != self.list_sent, html
        return swap("innerHTML", "past", html) if is_news else ""

    async def listed(self, event: dict[str, Any]) -> None:
        await self.show(self.list_for)


class ChatPage(HomePage):
    def admit(self, user: User) -> str:
        self.id = self.scope["url_route"]["kwargs"]["id"]
        self.conversation = actions.conversation_of(user, self.id)
        self.timeline = Timeline(message_in(QueryDict(self.scope["query_string"])))
        return events.group_of(self.id)

    @property
    def patience(self) -> float:
        return LOOK_AGAIN_WHILE_RUNNING_SECONDS if self.timeline.is_running else LOOK_AGAIN_SECONDS

    def refresh(self, user: User) -> str:
        patch = self.timeline.refresh(actions.conversation_of(user, self.id))
        return patch + ("" if self.list_sent else self.list_for(user))

    async def text(self, event: dict[str, Any]) -> None:
        if not self.timeline.follows(event["key"], event["offset"]):
            await self.show(self.refresh)
        if self.timeline.follows(event["key"], event["offset"]) and (
            html := self.timeline.write(event["offset"], event["text"])
        ):
            await self.send(html)

    async def rated(self, event: dict[str, Any]) -> None:
        found = Message.objects.filter(pk=event["message"])
        await self.show(
            lambda user: "".join(fragment("chat/rating.html", message=one) for one in found)
        )

    def hear(self, user: User, frame: str) -> str:
        """A frame without text only asks whether the message of its key has arrived."""
        try:
            said = Frame.model_validate(json.loads(frame))
            if said.seen:
                keeping.mark_read(user, self.id)
                return ""
            if said.text is not None:
                actions.send_message(user, self.id, said.text, key=said.key, replaces=said.replaces)
            elif not actions.sent_under(user, said.key):
                return fragment("chat/alert.html", receipt="refused")
        except (ValueError, RecursionError):
            return fragment(
                "chat/alert.html", alert='Send JSON such as {"text": "Hello"}.', receipt="refused"
            )
        except Refused as refusal:
            return fragment("chat/alert.html", alert=str(refusal), receipt="refused")
        return fragment("chat/alert.html", receipt="accepted")


class QueuePage(LivePage):
    cards: Patcher
    regions: Patcher
    filters: dict[str, str]

    def admit(self, user: User) -> str:
        if not queue.may_open(user):
            raise Forbidden
        return events.QUEUE_GROUP

    def refresh(self, user: User) -> str:
        self.admit(user)
        self.seen = self.summary(user)
        cards, regions = queue_page.read(user, self.filters)
        staying = [key for key in self.cards.sent if key in cards]
        if not self.regions.sent or staying != list(cards)[: len(staying)]:
            self.cards = Patcher()
            return self.cards.fill("cards", cards) + self.regions.update(regions)
        patch = self.cards.remove_all_but(cards) + self.cards.update(cards, "cards")
        return patch + self.regions.update(regions)

    def summary(self, user: User) -> set[tuple[Any, ...]]:
        return set(queue.open_to(user).values_list("pk", "status", "digest"))

    async def look(self, event: dict[str, Any]) -> None:
        await self.show(lambda user: "" if self.summary(user) == self.seen else self.refresh(user))

    async def connect(self) -> None:
        self.cards, self.regions = Patcher(), Patcher()
        self.filters = queue_page.filters_in(
            QueryDict(self.scope["query_string"]), self.scope["url_route"]["kwargs"].get("id")
        )
        self.looking = asyncio.create_task(self.keep_looking())
        await super().connect()

    async def keep_looking(self) -> None:
        while True:
            await asyncio.sleep(QUEUE_LOOK_SECONDS)
            await self.channel_layer.send(self.channel_name, {"type": "look"})

    async def disconnect(self, code: int) -> None:
        self.looking.cancel()
        await super().disconnect(code)
