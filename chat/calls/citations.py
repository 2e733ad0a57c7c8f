"""Which retrieved passages an answer cites.

They are looked up once, as the answer is saved, and kept with it as they were retrieved.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils.translation import gettext as _

from chat.calls import results
from chat.models import Call, CallStatus, Message
from tools_admin.definitions.document_search import MARK_DIGITS, MARK_PREFIX, is_search

# `number`, `mark`, `source`, `document`, `heading`, `page` and `text`.
Citation = dict[str, Any]

MOST_MARKS = 30
MARK = re.compile(rf"\b{MARK_PREFIX} ?([0-9a-fA-F]{{{MARK_DIGITS}}})\b")
# Models also group marks, use other brackets or none, and make up marks of other lengths.
IN_BRACKETS = rf"{MARK_PREFIX} ?[0-9a-fA-F]{{1,12}}"
MARKS = re.compile(
    rf" ?(?:[\[(【]{IN_BRACKETS}(?:[,;]? ?{IN_BRACKETS}){{0,{MOST_MARKS}}}[\])】]"
    rf"|(?P<bare>{MARK.pattern}))"
)


def marks_in(text: str) -> list[str]:
    found = (f"[{MARK_PREFIX}{digits.lower()}]" for digits in MARK.findall(text))
    return list(dict.fromkeys(found))


def find(conversation: UUID, text: str) -> list[Citation]:
    """In the order of their first mention. A text with no mark costs no query."""
    if MARK_PREFIX not in text or not (marks := marks_in(text)[:MOST_MARKS]):
        return []
    with_any = Q(*(Q(result__contains=mark) for mark in marks), _connector=Q.OR)
    with_any |= ~Q(later_result="")
    calls = Call.objects.filter(with_any, conversation=conversation, status=CallStatus.DONE)
    retrieved = {
        passage["cite"]: {
            "source": call.definition.source,
            "document": passage.get("document", ""),
            "heading": passage.get("heading", ""),
            "page": passage.get("page"),
            "text": passage.get("text", ""),
        }
        for call in calls.filter(is_read=True).select_related("version")
        for passage in passages_of(call)
        if "cite" in passage
    }
    known = (mark for mark in marks if mark in retrieved)
    return [{"number": n, "mark": mark} | retrieved[mark] for n, mark in enumerate(known, 1)]


def is_a_search(call: Call) -> bool:
    return bool(call.version and is_search(call.definition))


def passages_of(call: Call) -> list[dict[str, Any]]:
    """Only a search of documents has any, whatever another tool's result looks like."""
    value = results.value_of(call) if is_a_search(call) else None
    return value.get("passages", []) if isinstance(value, dict) else []


def replaced(text: str, citations: list[Citation], write: Callable[[Citation], str]) -> str:
    """The text with each mark as `write` has it, and without those that cite nothing."""
    if MARK_PREFIX not in text:
        return text
    by_mark = {one["mark"]: one for one in citations}

    def replace(found: re.Match[str]) -> str:
        written = [write(by_mark[mark]) for mark in marks_in(found[0]) if mark in by_mark]
        if written:
            return " " * found[0].startswith(" ") + "".join(written)
        return found[0] if found["bare"] else ""

    return MARKS.sub(replace, text)


def numbered(text: str, citations: list[Citation]) -> str:
    return replaced(text, citations, lambda one: f"[{one['number']}]")


def text_of(message: Message) -> str:
    """Only in an answer are marks taken for citations."""
    is_answer = message.role == "assistant"
    return numbered(message.text, message.citations) if is_answer else message.text


def place_of(citation: Citation) -> str:
    page = citation["page"] and _("page %(page)s") % {"page": citation["page"]}
    return " · ".join(filter(None, [citation["heading"], citation["document"], page]))


def as_lines(citations: list[Citation]) -> Iterator[str]:
    return (f"[{one['number']}] {place_of(one)}" for one in citations)


def as_plain_text(message: Message) -> str:
    """With numbers for marks, and a list of what they stand for."""
    return "\n\n".join(filter(None, [text_of(message), "\n".join(as_lines(message.citations))]))
