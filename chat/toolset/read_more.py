"""Splitting a long result into pages that are each valid JSON, and giving them out."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.utils.translation import gettext_noop

from audit.lib.text import from_json, to_json
from chat.models import Call, ResultPage
from tools_admin import error_texts
from tools_admin.definitions.tool_and_agent import READ_MORE, Definition
from tools_admin.execute import TRY_DIFFERENTLY, Result

PAGE_LENGTH = 16_000
ROOM_FOR_NOTES = 300
SMALLEST_PIECE = 100

DEFINITION = Definition(
    name=READ_MORE,
    description="Reads another page of a long result, without running its tool again.",
    effect="read",
    parameters={
        "type": "object",
        "properties": {
            "result_id": {"type": "string", "description": "The result_id of the long result."},
            "page": {"type": "integer", "minimum": 1, "description": "Which page to read."},
        },
        "required": ["result_id", "page"],
    },
)


def split(value: Any, room: int) -> Iterator[Any]:
    """Pieces shaped like `value`, cut between items, or failing that between lines or words."""
    if len(to_json(value)) <= room:
        yield value
    elif isinstance(value, dict | list) and room >= SMALLEST_PIECE:
        yield from split_container(value, room)
    else:
        yield from split_text(value if isinstance(value, str) else to_json(value), room)


def split_container(value: dict[str, Any] | list[Any], room: int) -> Iterator[Any]:
    def holding(pairs: list[tuple[Any, Any]]) -> Any:
        return dict(pairs) if isinstance(value, dict) else [item for _, item in pairs]

    page: list[tuple[Any, Any]] = []
    used = 0
    pairs = list(value.items() if isinstance(value, dict) else enumerate(value))
    start, step = 0, 1
    while start < len(pairs):
        # Small items are measured many at a time, since a list can have a million of them.
        batch = pairs[start : start + step]
        size = len(to_json(holding(batch)))
        if len(batch) > 1 and used + size > room:
            step = len(batch) // 2
            continue
        start += len(batch)
        if used + size <= room:
            page += batch
            used, step = used + size, step * 2
            continue
        ((key, item),) = batch
        if size > room:
            # What came before shares the first piece, unless it would crowd the item out.
            if used > room // 4:
                yield holding(page)
                page, used = [], 0
            inner_room = room - used - len(to_json(holding([(key, 0)])))
            if inner_room < SMALLEST_PIECE // 2:
                yield from split_text(to_json(holding([*page, (key, item)])), room)
                page, used = [], 0
                continue
            *whole, item = split(item, inner_room)
            for piece in whole:
                yield holding([*page, (key, piece)])
                page, used = [], 0
            size = len(to_json(holding([(key, item)])))
        if used + size > room:
            yield holding(page)
            page, used = [], 0
        page.append((key, item))
        used += size
    if page:
        yield holding(page)


def split_text(text: str, room: int) -> Iterator[str]:
    start = 0
    while start < len(text):
        piece = text[start : start + room]
        while (length := len(to_json(piece))) > room:
            piece = piece[: len(piece) * room // length]
        if start + len(piece) < len(text):
            cuts = (piece.rfind(gap, len(piece) // 2) + len(gap) for gap in ["\n", ". ", " "])
            piece = piece[: next((cut for cut in cuts if cut > len(piece) // 2), len(piece))]
        yield piece
        start += len(piece)


def first_page(call: Call, value: Any) -> tuple[str, list[ResultPage]]:
    """The value as JSON if it fits. Otherwise its first page, and all of its pages, unsaved."""
    if len(text := to_json(value)) <= PAGE_LENGTH:
        return text, []
    pages = [
        ResultPage(call=call, key=call.pk.hex[:8], number=number, content=piece)
        for number, piece in enumerate(split(value, PAGE_LENGTH - ROOM_FOR_NOTES), 1)
    ]
    return to_json(shown(pages[0], len(pages))), pages


def shown(page: ResultPage, total: int) -> dict[str, Any]:
    content = {"result": page.content, "result_id": page.key, "page": page.number, "pages": total}
    if page.number < total:
        content["next"] = (
            f"The result was too long and was cut here. For more, call {READ_MORE} "
            f"with result_id {page.key} and page {page.number + 1}."
        )
    return content


def is_page(value: Any) -> bool:
    """Whether `shown` made this."""
    keys = {"result", "result_id", "page", "pages"}
    return isinstance(value, dict) and value.keys() - {"next"} == keys


def has_more(result: str) -> bool:
    """Whether a stored result is a page that others follow."""
    return '"result_id"' in result and is_page(page := from_json(result)) and "next" in page


def read_more(call: Call, pages: Sequence[ResultPage]) -> Result:
    number, total = call.arguments["page"], len(pages)
    if number <= total:
        return Result("done", shown(pages[number - 1], total))
    no_result = gettext_noop("No long result has that result_id.")
    error = error_texts.RESULT_PAGES % {"total": total} if total else no_result
    return Result("failed", error=error, advice=TRY_DIFFERENTLY)
