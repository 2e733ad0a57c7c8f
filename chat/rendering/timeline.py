"""A conversation as HTML. A fresh page and a live one are rendered by the same code."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.safestring import SafeString, mark_safe

from audit.lib import prepared
from chat.calls import repeats
from chat.models import OPEN_CALL, Call, Conversation, Message, Turn, status_after
from chat.rendering.markdown_stream import Writing
from chat.rendering.patches import Fragments, joined, swap

MESSAGES_A_PAGE = 30
NO_END = 2**62
# How long a page may have been away, and how far apart the clocks of two machines may be.
LONGEST_ABSENCE, CLOCK_SKEW = timedelta(days=7), timedelta(seconds=30)


def fragment(template: str, **context: Any) -> SafeString:
    return mark_safe(render_to_string(template, context).strip())


def page_before(conversation: Conversation, message_id: int = NO_END) -> tuple[int, bool]:
    """The id that a page of messages starts from, and whether there are earlier ones."""
    messages = conversation.messages.filter(superseded_at=None, pk__lt=message_id).order_by("-pk")
    ids = list(messages.values_list("pk", flat=True)[: MESSAGES_A_PAGE + 1])
    return (ids[-2], True) if len(ids) > MESSAGES_A_PAGE else (0, False)


@prepared.query
def messages_between(conversation: UUID, first: int, end: int) -> QuerySet[Message]:
    said = Message.objects.filter(conversation=conversation, pk__gte=first, pk__lt=end)
    return said.filter(superseded_at=None).defer("reasoning", "replay", "news")


@prepared.query
def calls_between(conversation: UUID, first: int, end: int) -> QuerySet[Call]:
    made = Call.objects.filter(conversation=conversation, message__gte=first, message__lt=end)
    return made.select_related("version")


@prepared.query
def lingering(conversation: UUID, before: int, since: datetime) -> QuerySet[Call]:
    """Earlier calls that are open, or that outlived their turn and have ended lately."""
    is_news = Q(status__in=OPEN_CALL) | (Q(ended_at__gte=since) & ~Q(later_result=""))
    made = Call.objects.filter(is_news, conversation=conversation, message__lt=before)
    return made.select_related("version")


def items(messages: list[Message], calls: list[Call]) -> Fragments:
    cards = defaultdict(list)
    for call in calls:
        cards[call.message_id].append(call)
    found = {}
    for message in messages:
        if message.text:
            is_answer = message.pk not in cards
            found[f"message-{message.pk}"] = fragment(
                "chat/message.html", message=message, is_answer=is_answer
            )
        found |= cards_of(cards[message.pk])
    return found


def cards_of(calls: list[Call]) -> Fragments:
    return {f"call-{call.pk}": fragment("chat/call.html", call=call) for call in calls}


def warned_of(call: Call) -> tuple[UUID, str] | None:
    """The earlier call that a waiting card warns of, and its status."""
    earlier = repeats.earlier_change(call) if call.status == "waiting" else None
    return (earlier.pk, earlier.status) if earlier else None


def items_between(conversation: Conversation, first: int, end: int) -> Fragments:
    return items(
        messages_between(conversation.pk, first, end), calls_between(conversation.pk, first, end)
    )


class Timeline:
    """What one page shows from the message `first` on, and how to bring it up to date.

    A message never changes, so only new ones are read. A card is rendered again when its call does.
    """

    def __init__(self, first: int) -> None:
        self.first = first
        self.rewinds: int | None = None
        self.is_running = False
        self.draft_key, self.draft = "", Writing()
        self.start_afresh()

    def start_afresh(self) -> None:
        # Calls are read from the first one that was open, and messages from the first not yet read.
        self.calls_from = self.messages_from = self.first
        self.read_at = timezone.now() - LONGEST_ABSENCE
        self.seen: dict[Any, Any] = {}

    def has_changed(self, key: Any, *facts: Any) -> bool:
        was, self.seen[key] = self.seen.get(key), facts
        return was != facts

    def read(self, conversation: Conversation) -> tuple[Fragments, Fragments]:
        """Return the items that are new, and the parts that replace those of the same id."""
        # In this order, whatever happens between the queries is read again next time.
        since, self.read_at = self.read_at - CLOCK_SKEW, timezone.now()
        turn, start = conversation.last_turn(), self.messages_from
        messages = messages_between(conversation.pk, start, NO_END)
        self.messages_from = messages[-1].pk + 1 if messages else start
        earlier = lingering(conversation.pk, self.calls_from, since)
        calls = calls_between(conversation.pk, self.calls_from, self.messages_from)
        in_this_turn = (call.message_id for call in calls if not call.result)
        self.calls_from = min(in_this_turn, default=self.messages_from)

        changed = [
            one
            for one in earlier + calls
            if self.has_changed(one.pk, one.status, one.awaiting, one.digest, warned_of(one))
        ]
        parts = cards_of([call for call in changed if call.message_id < start])
        parts |= self.frame(
            conversation, turn, [one for one in earlier if one.message_id < self.first]
        )
        self.catch_up(turn)
        return items(messages, [call for call in calls if call.message_id >= start]), parts

    def frame(
        self, conversation: Conversation, turn: Turn | None, further_up: list[Call]
    ) -> Fragments:
        status = status_after(turn)
        self.is_running = status == "running"
        out_of_sight = [call for call in further_up if call.status in OPEN_CALL]
        state = [
            turn and (turn.status, turn.progress),
            conversation.is_unread,
            [(one.pk, one.status) for one in out_of_sight],
        ]
        facts = {"title": conversation.title, "state": state, "buttons": self.is_running}
        context = {
            "conversation": conversation,
            "turn": turn,
            "status": status,
            "out_of_sight": out_of_sight,
        }
        return {
            name: fragment(f"chat/{name}.html", **context)
            for name in facts
            if self.has_changed(name, facts[name])
        }

    def catch_up(self, turn: Turn | None) -> None:
        key, saved = (turn.draft_key, turn.draft) if turn else ("", "")
        if key != self.draft_key:
            self.draft_key, self.draft = key, Writing()
        if unread := saved[self.draft.length :]:
            self.draft.add(unread)

    def draft_html(self) -> SafeString:
        finished = mark_safe("".join(self.draft.finished))
        return fragment("chat/draft.html", finished=finished, last=self.draft.html)

    def refresh(self, conversation: Conversation) -> str:
        is_afresh, self.rewinds = conversation.rewinds != self.rewinds, conversation.rewinds
        if is_afresh:
            self.start_afresh()
        written = self.draft.length and (self.draft_key, self.draft.length)
        found, parts = self.read(conversation)
        if is_afresh or written != (self.draft.length and (self.draft_key, self.draft.length)):
            parts["draft"] = self.draft_html()
        added = swap("innerHTML" if is_afresh else "beforeend", "items", joined(found))
        return "".join([added if found or is_afresh else "", *parts.values()])

    def follows(self, key: str, offset: int) -> bool:
        return key == self.draft_key and offset <= self.draft.length

    def write(self, offset: int, text: str) -> str:
        if not (new := text[self.draft.length - offset :]):
            return ""
        finished = self.draft.add(new)
        patch = swap("beforeend", "draft-finished", finished) if finished else ""
        return patch + swap("innerHTML", "draft-last", self.draft.html)
