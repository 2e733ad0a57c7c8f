"""The sockets of the chat and of the approval queue."""

import asyncio
import json
from typing import Any

from django.http import QueryDict
from pydantic import BaseModel, field_validator

from chat.actions import conversations, messaging
from chat.exceptions import Forbidden, Refused, TooFast
from chat.live.base_consumer import REFRESH_SECONDS, LivePage
from chat.models import Conversation, approval_queue
from chat.rendering import sidebar
from chat.rendering.fragments import fragment
from chat.rendering.patches import Patcher, swap
from chat.rendering.timeline import CHANGES, LONGEST_QUICK_TEXT, Timeline, is_quick
from chat.runtime import events
from chat.runtime.events import Event, TextWritten
from chat.views import approvals
from chat.views.buttons import message_in
from tools_admin.models import User

# A command run beside a one-process server cannot reach its sockets, so the queue also looks.
QUEUE_LOOK_SECONDS = 5
REFRESH_IN_DOUBT_SECONDS = 5
NOT_A_FRAME = 'Send JSON such as {"text": "Hello"}.'  # Only a script can see this.


class Frame(BaseModel):
    text: Any = None
    key: str = ""
    page: Any = ""
    replaces: int | None = None
    to: messaging.Addressee = None
    attachments: list[str] = []
    seen: bool = False

    @field_validator("text", "page")
    @classmethod
    def is_text(cls, text: Any) -> Any:
        """Not as `str`, which would refuse the whole message for half an emoji."""
        if not isinstance(text, str):
            raise ValueError
        return text


class HomePage(LivePage):
    conversation: Conversation | None = None
    trust_seconds = 5
    list_sent: int | None = None
    on_top = ""

    def admit(self, user: User) -> str:
        return events.topic_of_user(user.pk)

    def refresh(self, user: User) -> str:
        return self.list_for(user)

    def list_for(self, user: User) -> str:
        context = sidebar.listed(user)
        self.on_top = next((str(one.pk) for one in context["past"]), "")
        html = fragment("past", **context, conversation=self.conversation)
        has_changed, self.list_sent = hash(html) != self.list_sent, hash(html)
        return swap("innerHTML", "past", html) if has_changed else ""

    async def apply(self, batch: list[Event]) -> None:
        if any(one["type"] == "list_changed" and one["on_top"] != self.on_top for one in batch):
            await self.show(self.list_for)


class ChatPage(HomePage):
    def admit(self, user: User) -> str:
        self.id = self.scope["url_route"]["kwargs"]["id"]
        self.conversation = messaging.conversation_of(user, self.id)
        self.timeline = Timeline(message_in(self.request.GET))
        return events.topic_of(self.id)

    @property
    def refresh_seconds(self) -> float:
        return REFRESH_IN_DOUBT_SECONDS if self.timeline.may_be_behind else REFRESH_SECONDS

    def refresh(self, user: User) -> str:
        patch = self.timeline.refresh(messaging.conversation_of(user, self.id))
        return patch + ("" if self.list_sent else self.list_for(user))

    async def apply(self, batch: list[Event]) -> None:
        timeline = self.timeline
        timeline.has_gap |= any(event["type"] == "conversation_changed" for event in batch)
        changes = [event for event in batch if event["type"] in CHANGES]
        if changes and not timeline.has_gap:
            if not (self.is_trusted and all(map(is_quick, changes))):
                await self.show(lambda user: timeline.apply(changes))
            elif html := self.localised(lambda user: timeline.apply(changes)):
                await self.send(html)
        # Text from before a reply is of the draft that the reply replaces.
        texts: list[TextWritten] = []
        for event in batch:
            if event["type"] == "text_written":
                texts.append(event)
            elif event["type"] == "message_added" and event["role"] == "assistant":
                texts.clear()
        if timeline.has_gap or not timeline.draft.can_follow(texts):
            await self.bring_up_to_date()
        if timeline.draft.lacks(texts) > LONGEST_QUICK_TEXT:
            await self.show(lambda user: timeline.draft.write(texts))
        elif html := timeline.draft.write(texts):
            await self.send(html)
        await super().apply(batch)

    def answer(self, user: User, frame: str) -> str:
        """Take a message. A frame without text asks whether the message of its key has arrived."""
        try:
            said = Frame.model_validate(json.loads(frame))
        except (ValueError, RecursionError):
            return fragment("alert", alert=NOT_A_FRAME, receipt="refused")
        if said.seen:
            conversations.mark_read(user, self.id)
            return ""
        is_limit = False
        try:
            if said.text is not None:
                messaging.send_message(
                    user,
                    self.id,
                    said.text,
                    key=said.key,
                    replaces=said.replaces,
                    page=said.page,
                    to=said.to,
                    attachments=said.attachments,
                )
            has_it, alert = (
                said.text is not None or messaging.has_arrived(user, self.id, said.key),
                "",
            )
        except Refused as refusal:
            has_it, alert, is_limit = False, str(refusal), isinstance(refusal, TooFast)
        return fragment(
            "alert",
            alert=alert,
            is_limit=is_limit,
            key=said.key,
            receipt="accepted" if has_it else "refused",
        )


class QueuePage(LivePage):
    cards: Patcher
    regions: Patcher
    filters: dict[str, str]
    seen: set[tuple[Any, ...]] | None = None

    def admit(self, user: User) -> str:
        if not approval_queue.may_open(user):
            raise Forbidden
        return events.QUEUE_TOPIC

    def refresh(self, user: User) -> str:
        self.admit(user)
        self.seen = self.summary(user)
        cards, regions = approvals.read(user, self.filters)
        return self.cards.follow("cards", cards) + self.regions.update(regions)

    def summary(self, user: User) -> set[tuple[Any, ...]]:
        columns = ["pk", "status", "digest", "expires_at", "tool__published"]
        waiting = approval_queue.open_to(user).values_list(*columns)
        return {*waiting, *((one.pk, one.state) for one in approval_queue.recently_decided(user))}

    async def apply(self, batch: list[Event]) -> None:
        if any(event["type"] == "queue_changed" for event in batch):
            await self.bring_up_to_date()

    async def connect(self) -> None:
        self.cards, self.regions = Patcher(), Patcher()
        self.filters = approvals.filters_in(
            QueryDict(self.scope["query_string"]), self.scope["url_route"]["kwargs"].get("id")
        )
        await super().connect()
        self.on_exit.callback(asyncio.create_task(self.keep_looking()).cancel)

    async def keep_looking(self) -> None:
        while self.seen is not None:
            await asyncio.sleep(QUEUE_LOOK_SECONDS)
            async with self.busy:
                await self.show(
                    lambda user: "" if self.summary(user) == self.seen else self.refresh(user)
                )
