"""What the model is told of a file, and a document's text in pages for `read_more`.

Each page ends near a multiple of `PAGE_LENGTH`, so none has to be stored, and the first is known
from the text's beginning and its length.
"""

from typing import Any

from django.utils.translation import gettext_noop

from chat.models import Attachment
from tools_admin import error_texts
from tools_admin.definitions.tool_and_agent import READ_MORE
from tools_admin.execute import TRY_DIFFERENTLY, Result

PAGE_LENGTH = 12_000
LONGEST_LINE = 1000


def named(file: Attachment) -> dict[str, Any]:
    return {"file": file.ref, "name": file.name, "type": file.media_type, "bytes": file.size}


def end_of(number: int, text: str) -> int:
    """Between lines, or failing that between words."""
    end = number * PAGE_LENGTH
    if not 0 < end < len(text):
        return end
    gaps = (text.rfind(gap, end - LONGEST_LINE, end) + 1 for gap in "\n ")
    return next(filter(None, gaps), end)


def count(length: int) -> int:
    return -(-length // PAGE_LENGTH)


def page(file: Attachment, text: str, number: int = 1, length: int = 0) -> dict[str, Any]:
    """With the `length` of the whole, `text` need only reach past the page."""
    facts: dict[str, Any] = {"text": text[end_of(number - 1, text) : end_of(number, text)]}
    if (total := count(length or len(text))) > 1:
        facts |= {"page": number, "pages": total}
    if number < total:
        facts["next"] = f"The text is cut here. For more, {how_to_read(file.ref, number + 1)}"
    return facts


def how_to_read(ref: str, number: int) -> str:
    return f"call {READ_MORE} with result_id {ref} and page {number}."


def read_more(file: Attachment, number: int) -> Result:
    if number <= (total := count(len(file.text))):
        return Result("done", named(file) | page(file, file.text, number))
    no_text = gettext_noop("That file has no text to read.")
    error = error_texts.FILE_PAGES % {"total": total} if total else no_text
    return Result("failed", error=error, advice=TRY_DIFFERENTLY)
