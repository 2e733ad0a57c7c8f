"""A conversation as HTML. A fresh page and a live one are rendered by the same code."""

from typing import Any

from django.db.models import Q
from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

from chat.models import OPEN_CALL, Call, Conversation, Turn, status_after
from chat.pages import markdown
from chat.pages.patches import Fragments, Patcher, swap


def fragment(template: str, **context: Any) -> SafeString:
    return mark_safe(render_to_string(template, context).strip())


def items(conversation: Conversation, which_turns: Q) -> Fragments:
    messages = list(conversation.messages.filter(which_turns, superseded_at=None))
    cards: dict[int, list[Call]] = {}
    for call in conversation.calls.filter(which_turns):
        cards.setdefault(call.message_id, []).append(call)
    found = {}
    for message in messages:
        if message.text:
            found[f"message-{message.pk}"] = fragment("chat/message.html", message=message)
        for call in cards.get(message.pk, []):
            found[f"call-{call.pk}"] = fragment("chat/call.html", call=call)
    return found


class Timeline:
    """What one page of a conversation shows, and how to bring it up to date."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.patcher = Patcher()
        self.may_change: Q | None = None
        self.draft_key = ""
        self.draft = ""
        self.finished = 0

    def read(self) -> tuple[Fragments, Fragments]:
        """Return the items that may have changed since the last read, and the fixed regions."""
        # In this order, whatever happens between the queries is read again next time.
        turn = self.conversation.last_turn()
        with_open_calls = self.conversation.calls.filter(status__in=OPEN_CALL).values_list("turn")
        may_change = Q(turn__gte=turn.pk if turn else 0) | Q(
            turn__in=[t for (t,) in with_open_calls]
        )
        found = items(self.conversation, self.may_change or Q())
        self.may_change = may_change
        self.catch_up(turn)
        context = {"conversation": self.conversation, "turn": turn, "status": status_after(turn)}
        regions = {name: fragment(f"chat/{name}.html", **context) for name in ["state", "buttons"]}
        return found, regions

    def catch_up(self, turn: Turn | None) -> None:
        key, saved = (turn.draft_key, turn.draft) if turn else ("", "")
        if key != self.draft_key or len(saved) > len(self.draft):
            self.draft_key, self.draft = key, saved
        self.finished = markdown.finished_length(self.draft)

    def draft_html(self) -> SafeString:
        finished, last = self.draft[: self.finished], self.draft[self.finished :]
        return fragment("chat/draft.html", finished=finished, last=last)

    def refresh(self) -> str:
        is_first = self.may_change is None
        found, regions = self.read()
        patch = (
            self.patcher.fill("items", found) if is_first else self.patcher.update(found, "items")
        )
        return patch + self.patcher.update(regions) + self.draft_html()

    def follows(self, key: str, offset: int) -> bool:
        return key == self.draft_key and offset <= len(self.draft)

    def write(self, offset: int, text: str) -> str:
        """Add streamed text. Only the last block is rendered again, not the whole answer."""
        if offset + len(text) <= len(self.draft):
            return ""
        self.draft = self.draft[:offset] + text
        rest = self.draft[self.finished :]
        length = markdown.finished_length(rest)
        self.finished += length
        patch = (
            swap("beforeend", "draft-finished", markdown.render(rest[:length])) if length else ""
        )
        return patch + swap("innerHTML", "draft-last", markdown.render(rest[length:]))
