"""A conversation as a file for its user to keep."""

from collections.abc import Iterator
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from audit.lib.text import to_json
from chat.calls import citations, decided, display
from chat.models import Call, Conversation, Message
from chat.rendering.timeline import with_authors


def said_in(conversation: Conversation) -> Iterator[tuple[Message, list[Call]]]:
    made: dict[int | None, list[Call]] = {}
    for call in conversation.calls.select_related("version").defer("result", "later_result"):
        made.setdefault(call.message_id, []).append(call)
    said = conversation.messages.filter(superseded_at=None).defer("reasoning", "replay")
    for message in with_authors(said):
        yield message, made.get(message.pk, [])


def as_json(conversation: Conversation) -> str:
    messages: list[dict[str, Any]] = [
        {
            "role": "notice" if message.role == "outcome" else message.role,
            "text": message.text,
            "at": message.created_at.isoformat(),
            "calls": [
                {"tool": one.name, "arguments": one.arguments, "status": one.public_status}
                | decided.as_data(one)
                for one in calls
            ],
        }
        | ({"page": message.page} if message.page else {})
        | ({"citations": message.citations} if message.citations else {})
        | ({"author": message.author_name} if message.author_id else {})
        for message, calls in said_in(conversation)
    ]
    content = {"title": conversation.title, "agent": conversation.agent.name, "messages": messages}
    return to_json(content, indent=2) + "\n"


def as_markdown(conversation: Conversation) -> str:
    speakers = {"user": _("You"), "assistant": _("Assistant"), "staff": _("Staff")}
    parts = [f"# {conversation.title}"]
    for message, calls in said_in(conversation):
        if message.text and message.role in speakers:
            when = f"{timezone.localtime(message.created_at):%Y-%m-%d %H:%M %Z}"
            who = " · ".join(filter(None, [message.author_name, speakers[message.role]]))
            parts += [f"## {who} · {when}", text_of(message)]
            for line, one in zip(
                citations.as_lines(message.citations), message.citations, strict=True
            ):
                parts.append(quoted(f"{line}\n\n{one['text']}"))
            parts += [quoted(_("Page: %s") % message.page)] if message.page else []
        elif message.text:
            parts.append(quoted(message.text))
        parts += [quoted(in_words(call)) for call in calls]
    return "\n\n".join(parts) + "\n"


def text_of(message: Message) -> str:
    is_answer = message.role == "assistant"
    return citations.numbered(message.text, message.citations) if is_answer else message.text


def in_words(call: Call) -> str:
    return "\n".join([f"{display.label(call)}: {call.status_label}", *decided.as_lines(call)])


def quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


FORMATS = {"md": (as_markdown, "text/markdown"), "json": (as_json, "application/json")}
