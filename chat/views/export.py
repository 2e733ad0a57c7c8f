"""A conversation as a file for its user to keep."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from django.utils import timezone
from django.utils.text import get_valid_filename
from django.utils.translation import gettext as _

from audit.lib.text import to_json
from chat.calls import citations, decided, display
from chat.models import Attachment, Call, CallStatus, Conversation, Message
from chat.rendering.timeline import with_authors, with_decisions

# At four bytes a letter, a name still fits the 255 bytes that most file systems allow.
STEM_LENGTH, ENDING_LENGTH = 50, 10


def files_in(conversation: Conversation) -> list[Attachment]:
    return list(conversation.attachments.shown()) if conversation.has_attachments else []


def path_of(file: Attachment) -> str:
    """In the archive. Its number keeps it apart from its namesakes, and from names such as CON."""
    name = PurePosixPath(file.name)
    short = f"{file.number}-{name.stem[:STEM_LENGTH]}{name.suffix[:ENDING_LENGTH]}"
    return f"files/{get_valid_filename(short).rstrip('.')}"


def as_data(files: list[Attachment]) -> dict[str, Any]:
    described = [
        {
            "name": one.name,
            "path": path_of(one),
            "type": one.media_type,
            "size": one.size,
            "sha256": one.sha256,
        }
        for one in files
    ]
    return {"files": described} if files else {}


def said_in(conversation: Conversation) -> Iterator[tuple[Message, list[Call], list[Attachment]]]:
    """Each message, its calls, and the files that came with either."""
    files = files_in(conversation)
    made: dict[int | None, list[Call]] = {}
    for call in with_decisions(
        conversation.calls.select_related("version").prefetch_related("pages")
    ):
        made.setdefault(call.message_id, []).append(call)
    said = conversation.messages.filter(superseded_at=None).defer("reasoning", "replay")
    for message in with_authors(said):
        calls = made.get(message.pk, [])
        keys = {call.pk for call in calls}
        own = [one for one in files if one.message_id == message.pk or one.call_id in keys]
        yield message, calls, own


def outcome_of(call: Call) -> dict[str, Any]:
    """What its card shows, uncut. A result too long for the model is in the pages made of it."""
    if call.status != CallStatus.DONE:
        return {"error": why} if (why := display.why_not(call)) else {}
    if pages := sorted(call.pages.all(), key=lambda page: page.number):
        return {"result_pages": [display.without_file_facts(page.content) for page in pages]}
    return {"result": display.shown_result(call)}


def as_json(conversation: Conversation) -> str:
    messages: list[dict[str, Any]] = [
        {
            "role": message.public_role,
            "text": message.text,
            "at": message.created_at.isoformat(),
            "calls": [
                {"tool": one.name, "arguments": one.arguments, "status": one.public_status}
                | outcome_of(one)
                | decided.as_data(one)
                for one in calls
            ],
        }
        | ({"page": message.page} if message.page else {})
        | ({"citations": message.citations} if message.citations else {})
        | ({"author": message.author_name} if message.author_id else {})
        | as_data(files)
        for message, calls, files in said_in(conversation)
    ]
    content = {"title": conversation.title, "agent": conversation.agent.name, "messages": messages}
    return to_json(content, indent=2) + "\n"


def as_markdown(conversation: Conversation) -> str:
    speakers = {"user": _("You"), "assistant": _("Assistant"), "staff": _("Staff")}
    parts = [f"# {conversation.title}"]
    for message, calls, files in said_in(conversation):
        is_sent = any(one.message_id for one in files)
        if (message.text or is_sent) and message.public_role in speakers:
            when = f"{timezone.localtime(message.created_at):%Y-%m-%d %H:%M %Z}"
            who = " · ".join(filter(None, [message.author_name, speakers[message.public_role]]))
            parts += [f"## {who} · {when}", citations.text_of(message)]
            for line, one in zip(
                citations.as_lines(message.citations), message.citations, strict=True
            ):
                parts.append(quoted(f"{line}\n\n{one['text']}"))
            parts += [quoted(_("Page: %s") % message.page)] if message.page else []
        elif message.text:
            parts.append(quoted(message.text))
        parts += [quoted(in_words(call)) for call in calls]
        parts += [quoted(_("File: %s") % f"`{path_of(one)}`") for one in files]
    return "\n\n".join(filter(None, parts)) + "\n"


def in_words(call: Call) -> str:
    outcome = outcome_of(call)
    values = [outcome["result"]] if "result" in outcome else outcome.get("result_pages", [])
    lines = [line for one in values for line in lines_of(display.rows_of_result(call, one, None))]
    # Who declined, and why, is among the comments.
    if "error" in outcome and call.status != CallStatus.REJECTED:
        lines.append(outcome["error"])
    heading = f"{display.label(call)}: {call.status_label}"
    return "\n".join([heading, *decided.as_lines(call), *as_code(lines)])


def lines_of(rows: Sequence[display.Row], indent: str = "") -> Iterator[str]:
    for row in rows:
        opening = f"{row.label}:" if row.label else "-"
        first, *rest = row.value.splitlines() or [""]
        inner = [*(f"{indent}  {line}" for line in rest), *lines_of(row.rows, f"{indent}  ")]
        if row.rows and not row.label:
            first = inner.pop(0).lstrip()
        yield f"{indent}{opening} {first}".rstrip()
        yield from inner


def as_code(lines: list[str]) -> list[str]:
    """A tool's text must not become a link or a picture in whatever shows the file."""
    longest = max(map(len, re.findall("`+", "\n".join(lines))), default=0)
    fence = "`" * max(longest + 1, 3)
    return [fence, *lines, fence] if lines else []


def quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


FORMATS = {"md": (as_markdown, "text/markdown"), "json": (as_json, "application/json")}
