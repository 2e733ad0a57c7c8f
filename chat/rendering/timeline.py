"""A conversation as HTML. A fresh page and a live one are rendered by the same code."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Any
from uuid import UUID

from django.db.models import Q, prefetch_related_objects
from django.utils import timezone
from django.utils.safestring import SafeString

from audit.lib import instances, sql
from chat.calls import repeats
from chat.engine import staff_questions
from chat.models import OPEN_CALL, Call, Conversation, Message, Turn, status_after
from chat.rendering import files
from chat.rendering.draft import ShownDraft
from chat.rendering.fragments import django_template, fragment
from chat.rendering.patches import Fragments, joined, swap
from chat.rendering.waiting import Standing, standing_of
from chat.runtime.events import Event, MessageAdded, TurnChanged
from tools_admin.models import ToolVersion

MESSAGES_A_PAGE, FEWEST_MESSAGES_A_PAGE = 30, 4
# A page of long messages has fewer. A card takes about as long to draw as so much Markdown.
BYTES_A_PAGE, BYTES_A_CARD = 60_000, 300
NO_END = 2**62
# How long a page may have been away, and how far apart the clocks of two machines may be.
LONGEST_ABSENCE, CLOCK_SKEW = timedelta(days=7), timedelta(seconds=30)
# The events that `Timeline.apply` takes.
CHANGES = {"message_added", "message_rated", "call_changed", "turn_changed", "title_changed"}
LONGEST_QUICK_TEXT = 2000

Item = Message | Call


def page_before(conversation: Conversation, message_id: int = NO_END) -> tuple[int, bool]:
    """The id that a page of messages starts from, and whether there are earlier ones."""
    cards = "(SELECT COUNT(*) FROM chat_call WHERE message_id = said.id)"
    query = f"""
        SELECT id, {sql.size_of("text")} + {BYTES_A_CARD} * {cards} FROM chat_message said
        WHERE conversation_id = %s AND id < %s AND superseded_at IS NULL ORDER BY id DESC LIMIT %s
    """
    rows = sql.rows(query, conversation.pk.hex, message_id, MESSAGES_A_PAGE + 1)
    fitting = sum(size <= BYTES_A_PAGE for size in accumulate(size for _, size in rows))
    count = min(max(fitting, FEWEST_MESSAGES_A_PAGE), MESSAGES_A_PAGE)
    return (rows[count - 1][0], True) if len(rows) > count else (0, False)


def messages_between(conversation: UUID, first: int, end: int = NO_END) -> list[Message]:
    said = Message.objects.filter(conversation=conversation, pk__gte=first, pk__lt=end)
    return with_authors(said.filter(superseded_at=None).defer("reasoning", "replay", "news"))


def with_authors(messages: Iterable[Message]) -> list[Message]:
    """One query for all those from staff, and none if there are none."""
    found = list(messages)
    prefetch_related_objects([one for one in found if one.author_id], "author")
    return found


def with_decisions(calls: Iterable[Call]) -> list[Call]:
    """One query for all those that were declined, and none if there are none."""
    found = list(calls)
    prefetch_related_objects([one for one in found if one.status == "rejected"], "decisions")
    return found


def calls_where(conversation: UUID, condition: Q) -> list[Call]:
    made = Call.objects.filter(condition, conversation=conversation)
    return with_decisions(made.select_related("version"))


def calls_of(conversation: UUID, messages: set[int]) -> list[Call]:
    """The calls of these messages. It is SQL because every page asks at every change of a call."""
    query = f"""
        SELECT (SELECT has_attachments FROM chat_conversation WHERE id = conversation_id),
            {instances.columns(Call, "made")}, {instances.columns(ToolVersion, "version")}
        FROM chat_call made LEFT JOIN tools_admin_toolversion version ON version.id = version_id
        WHERE conversation_id = %s AND message_id IN ({", ".join(["%s"] * len(messages))})
        ORDER BY message_id, position
    """
    calls, rows = [], sql.rows(query, conversation.hex, *messages)
    for row in rows:
        call, call.version = instances.load_each([Call, ToolVersion], row[1:])
        calls.append(call)
    if rows and rows[0][0]:
        files.load(conversation, [], calls)
    return with_decisions(calls)


def in_order(messages: list[Message], calls: list[Call]) -> Iterator[tuple[Item, Any]]:
    """Each message that is shown and then its calls, with the facts that its HTML can change by."""
    cards = defaultdict(list)
    for call in calls:
        cards[call.message_id].append(call)
    for message in messages:
        if message.is_shown:
            yield message, (message.pk not in cards, len(message.shown_files))
        yield from ((call, facts_of(call)) for call in cards[message.pk])


def facts_of(call: Call) -> Any:
    warned_of = repeats.earlier_change(call) if call.status == "waiting" else None
    warning = warned_of and (warned_of.pk, warned_of.status)
    return call.state, call.expires_at, warning, len(call.shown_files)


def key_of(item: Item) -> str:
    return f"call-{item.pk}" if isinstance(item, Call) else f"message-{item.pk}"


def html_of(item: Item, facts: Any) -> SafeString:
    if isinstance(item, Call):
        return fragment("call", call=item)
    return fragment("message", message=item, is_answer=facts[0])


def items_between(conversation: Conversation, first: int, end: int) -> Fragments:
    calls = calls_where(conversation.pk, Q(message__gte=first, message__lt=end))
    messages = messages_between(conversation.pk, first, end)
    if conversation.has_attachments:
        files.load(conversation.pk, messages, calls)
    return {key_of(item): html_of(item, facts) for item, facts in in_order(messages, calls)}


def is_quick(event: Event) -> bool:
    """Whether showing it takes no query and little time, so that it needs no thread."""
    is_short = event["type"] == "message_added" and len(event["text"]) <= LONGEST_QUICK_TEXT
    return is_short or event["type"] in {"turn_changed", "title_changed"}


class Timeline:
    """What one page shows from the message `first` on, and how to bring it up to date.

    `apply` follows events. `refresh` reads the database from where it last stopped, so
    it also checks what the events have added since, and mends whatever a lost one left out.
    """

    conversation: Conversation

    def __init__(self, first: int) -> None:
        self.first = first
        # Its rewinds, and whether it has files. When either changes, it is drawn afresh.
        self.drawn_for: tuple[int, bool] | None = None
        self.turn: Turn | None = None
        self.turn_at = 0.0
        self.standing: Standing | None = None
        self.out_of_sight: list[Call] = []
        self.question: Message | None = None
        self.draft = ShownDraft()
        # Whether an event did not fit what the page has, and whether one may have been lost.
        self.has_gap = self.may_be_behind = False
        self.start_afresh()

    def start_afresh(self) -> None:
        # Calls are read from the first one that was open, and messages from the first not yet read.
        self.calls_from = self.messages_from = self.next_message = self.first
        self.read_at = timezone.now() - LONGEST_ABSENCE
        self.shown: dict[str, Any] = {}
        self.added_by_events: list[str] = []

    def changed(self, items: Sequence[tuple[Item, Any]]) -> tuple[Fragments, Fragments]:
        """Render the items that the page lacks, and those that it shows as they no longer are."""
        new: Fragments = {}
        altered: Fragments = {}
        for item, facts in items:
            if self.shown.get(key := key_of(item)) != facts:
                (altered if key in self.shown else new)[key] = html_of(item, facts)
                self.shown[key] = facts
        return new, altered

    def read(self, conversation: Conversation) -> tuple[Fragments, Fragments]:
        """Return the items that are new, and the parts that replace those of the same id."""
        # In this order, whatever happens between the queries is read again next time.
        since, self.read_at = self.read_at - CLOCK_SKEW, timezone.now()
        self.conversation, self.turn = conversation, conversation.last_turn()
        self.standing = standing_of(conversation)
        self.question = staff_questions.open_in(conversation)
        self.turn_at, start = time.time(), self.messages_from
        messages = messages_between(conversation.pk, start)
        end = self.messages_from = self.next_message = messages[-1].pk + 1 if messages else start
        # Earlier calls count if they are open, or outlived their turn and have ended lately.
        lingers = Q(status__in=OPEN_CALL) | (Q(ended_at__gte=since) & ~Q(later_result=""))
        calls = calls_where(
            conversation.pk, Q(message__lt=end) & (Q(message__gte=self.calls_from) | lingers)
        )
        if conversation.has_attachments:
            files.load(conversation.pk, messages, calls)
        placed = [(call.message_id or 0, call) for call in calls]
        self.calls_from = min((place for place, call in placed if not call.result), default=end)
        self.out_of_sight = [call for place, call in placed if place < self.first and call.is_open]

        items, added = list(in_order(messages, calls)), self.added_by_events
        self.has_gap = [key_of(item) for item, _ in items[: len(added)]] != added
        self.may_be_behind, self.added_by_events = status_after(self.turn) == "running", []
        earlier = self.changed([(one, facts_of(one)) for place, one in placed if place < start])
        new, altered = self.changed(items)
        key, saved = (self.turn.draft_key, self.turn.draft) if self.turn else ("", "")
        return new, earlier[0] | earlier[1] | altered | self.frame() | self.draft.move_to(
            key, saved
        )

    def refresh(self, conversation: Conversation) -> str:
        if (drawn_for := (conversation.rewinds, conversation.has_attachments)) == self.drawn_for:
            new, parts = self.read(conversation)
            if not self.has_gap:
                return patch(new, parts)
        self.drawn_for = drawn_for
        earlier = self.move_back(conversation) if conversation.rewinds and self.first else ""
        self.start_afresh()
        new, parts = self.read(conversation)
        parts["draft"] = self.draft.html()
        return earlier + swap("innerHTML", "items", joined(new)) + joined(parts)

    def move_back(self, conversation: Conversation) -> str:
        """Start from an earlier message, if an edit has replaced those that the page began with.

        What the user has scrolled up to may be gone as well, so that is loaded again.
        """
        replaceable = conversation.messages.filter(about=None).exclude(role="outcome")
        if (
            not replaceable.filter(pk__gte=self.first)
            .values_list("superseded_at", flat=True)
            .first()
        ):
            return ""
        self.first, has_earlier = page_before(conversation)
        context = {"conversation": conversation, "first": self.first, "has_earlier": has_earlier}
        return swap("innerHTML", "earlier", django_template("chat/earlier.html", **context))

    def apply(self, changes: list[Event]) -> str:
        """Return the HTML for these `CHANGES`, or set `has_gap` if they do not fit the page."""
        key = self.conversation.pk
        said = [self.message_in(one) for one in changes if one["type"] == "message_added"]
        turns = [one for one in changes if one["type"] == "turn_changed"]
        turns = [] if turns and self.shows(turns[-1]) else turns
        named = {one["message"] for one in changes if one["type"] == "call_changed"}
        calls = calls_of(key, named) if named else []
        ids, times = [one.pk for one in said], [self.turn_at, *(one["at"] for one in turns)]
        earlier = [call for call in calls if call.message_id not in ids]
        if (
            [self.next_message, *ids] != sorted([self.next_message, *ids])
            or times != sorted(times)
            or any(key_of(call) not in self.shown or call in self.out_of_sight for call in earlier)
        ):
            self.has_gap = True
            return ""
        new, parts = self.changed(
            [*((call, facts_of(call)) for call in earlier), *in_order(said, calls)]
        )
        self.added_by_events += new
        if calls:  # An approver's question ends with its request.
            self.question = staff_questions.open_in(self.conversation)
        self.may_be_behind, self.next_message = True, ids[-1] + 1 if ids else self.next_message
        for event in changes:
            if event["type"] == "turn_changed" and turns:
                parts |= self.move_turn(event)
            elif event["type"] == "title_changed":
                self.conversation.title = event["title"]
            elif event["type"] == "message_rated":
                for message in Message.objects.filter(pk=event["id"]):
                    parts[f"rating-{message.pk}"] = fragment("rating", message=message)
            elif event["type"] == "message_added" and event["role"] == "assistant":
                parts |= self.draft.clear()
        return patch(new, parts | self.frame())

    def message_in(self, event: MessageAdded) -> Message:
        message = instances.new(
            Message,
            id=event["id"],
            conversation_id=self.conversation.pk,
            role=event["role"],
            text=event["text"],
            is_edit=event["is_edit"],
            citations=event.get("citations", []),
            created_at=datetime.fromisoformat(event["created_at"]),
        )
        message.author_name = event["author"]
        return message

    def shows(self, event: TurnChanged) -> bool:
        turn = self.turn and (self.turn.pk, self.turn.status, self.turn.progress, self.draft.key)
        return turn == (event["id"], event["status"], event["progress"], event["draft_key"])

    def move_turn(self, event: TurnChanged) -> Fragments:
        if self.turn and event["id"] < self.turn.pk:
            return {}
        self.turn = instances.new(
            Turn, id=event["id"], status=event["status"], progress=event["progress"]
        )
        self.turn_at = event["at"]
        return self.draft.move_to(event["draft_key"])

    def frame(self) -> Fragments:
        """Render those of the title, the state, the buttons and the hand-off that have changed."""
        turn, conversation, status = self.turn, self.conversation, status_after(self.turn)
        open_calls = [(one.pk, one.status) for one in self.out_of_sight]
        state = [turn and (turn.status, turn.progress), conversation.is_unread, open_calls]
        facts: dict[str, Any] = {"title": conversation.title, "state": state}
        facts["buttons"] = [status == "running", bool(self.question)]
        facts["handoff"] = [self.standing]
        facts["addressee"] = [self.question and (self.question, conversation.is_with_staff)]
        context: dict[str, Any] = {"conversation": conversation, "turn": turn}
        context |= {"out_of_sight": self.out_of_sight, "question": self.question}
        names = [name for name in facts if self.shown.get(name) != facts[name]]
        self.shown |= facts
        return {
            name: fragment(name, status=status, standing=self.standing, **context) for name in names
        }


def patch(new: Fragments, parts: Fragments) -> str:
    return (swap("beforeend", "items", joined(new)) if new else "") + joined(parts)
