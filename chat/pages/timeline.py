"""A conversation as HTML. A fresh page and a live one are rendered by the same code."""

from typing import Any

from django.db.models import Q, QuerySet
from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

from chat.models import OPEN_CALL, Call, Conversation, Message, Turn, status_after
from chat.pages.patches import Fragments, Patcher, swap
from chat.pages.writing import Writing

MESSAGES_A_PAGE = 30


def fragment(template: str, **context: Any) -> SafeString:
    return mark_safe(render_to_string(template, context).strip())


def page_before(conversation: Conversation, message_id: int | None = None) -> tuple[int, bool]:
    """The id that a page of messages starts from, and whether there are earlier ones."""
    messages = conversation.messages.filter(superseded_at=None).order_by("-pk")
    messages = messages.filter(pk__lt=message_id) if message_id else messages
    ids = list(messages.values_list("pk", flat=True)[: MESSAGES_A_PAGE + 1])
    return (ids[-2], True) if len(ids) > MESSAGES_A_PAGE else (0, False)


def items(conversation: Conversation, messages: QuerySet[Message]) -> Fragments:
    shown = list(messages.filter(superseded_at=None).defer("reasoning", "replay", "news"))
    cards: dict[int, list[Call]] = {}
    if any(message.role == "assistant" for message in shown):
        for call in conversation.calls.filter(
            message__gte=shown[0].pk, message__lte=shown[-1].pk
        ).select_related("version"):
            cards.setdefault(call.message_id, []).append(call)
    found = {}
    for message in shown:
        if message.text:
            found[f"message-{message.pk}"] = fragment(
                "chat/message.html", message=message, is_answer=message.pk not in cards
            )
        for call in cards.get(message.pk, []):
            found[f"call-{call.pk}"] = fragment("chat/call.html", call=call)
    return found


class Timeline:
    """What one page shows from the message `first` on, and how to bring it up to date."""

    def __init__(self, first: int) -> None:
        self.first = first
        self.patcher = Patcher()
        self.rewinds: int | None = None
        self.since_turn = 0
        self.open_calls: set[Any] = set()
        self.is_running = False
        self.draft_key, self.draft = "", Writing()

    def read(self, conversation: Conversation) -> tuple[Fragments, Fragments]:
        """Return the items that may be new, and the parts that can only be replaced."""
        # In this order, whatever happens between the queries is read again next time.
        turn = conversation.last_turn()
        since, self.since_turn = self.since_turn, turn.pk if turn else 0
        earlier = conversation.calls.filter(
            Q(status__in=OPEN_CALL) | Q(pk__in=self.open_calls), turn__lt=self.since_turn
        )
        lingering = list(earlier.select_related("version"))
        self.open_calls = {call.pk for call in lingering if call.status in OPEN_CALL}
        found = items(
            conversation, conversation.messages.filter(pk__gte=self.first, turn__gte=since)
        )
        self.catch_up(turn)
        context = {"conversation": conversation, "turn": turn, "status": status_after(turn)}
        self.is_running = context["status"] == "running"
        parts = {
            name: fragment(f"chat/{name}.html", **context) for name in ["title", "state", "buttons"]
        }
        cards = {f"call-{call.pk}": call for call in lingering}
        parts |= {
            key: fragment("chat/call.html", call=call)
            for key, call in cards.items()
            if since and key not in found
        }
        return found, parts

    def catch_up(self, turn: Turn | None) -> None:
        key, saved = (turn.draft_key, turn.draft) if turn else ("", "")
        if key != self.draft_key:
            self.draft_key, self.draft = key, Writing()
        self.draft.add(saved[self.draft.length :])

    def draft_html(self) -> SafeString:
        return fragment(
            "chat/draft.html",
            finished=mark_safe("".join(self.draft.finished)),
            last=self.draft.last_html(),
        )

    def refresh(self, conversation: Conversation) -> str:
        is_afresh, self.rewinds = conversation.rewinds != self.rewinds, conversation.rewinds
        if is_afresh:
            self.patcher, self.since_turn = Patcher(), 0
        found, parts = self.read(conversation)
        patch = (
            self.patcher.fill("items", found) if is_afresh else self.patcher.update(found, "items")
        )
        return patch + self.patcher.update(parts | {"draft": self.draft_html()})

    def follows(self, key: str, offset: int) -> bool:
        return key == self.draft_key and offset <= self.draft.length

    def write(self, offset: int, text: str) -> str:
        if not (new := text[self.draft.length - offset :]):
            return ""
        self.patcher.sent.pop("draft", None)
        finished = self.draft.add(new)
        patch = swap("beforeend", "draft-finished", finished) if finished else ""
        return patch + swap("innerHTML", "draft-last", self.draft.last_html())
