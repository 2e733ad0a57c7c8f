"""Names and descriptions that a model can read and every provider accepts."""

import html
import re
import unicodedata
from functools import lru_cache

import nh3
from markdown_it import MarkdownIt

from tools_admin.definitions.names import snake_case

LONGEST_SOURCE = 5000
TAG_START = re.compile(r"<(/?)([A-Za-z][\w-]*)")
BLOCK_TAG = re.compile(r"<(?=/?(?:br|p|div|li|td|th|h\d)\b)", re.IGNORECASE)
# Persian spelling and some emoji need these.
JOINERS = "\u200c\u200d"
MARKDOWN = MarkdownIt("commonmark").enable("table")


def tool_name(operation_id: str, method: str, path: str) -> str:
    name = snake_case(operation_id)
    if not name:
        return snake_case(f"{method} {path.replace('{', ' by ')}")
    return name if name[0].isalpha() else f"{method.lower()}_{name}"


@lru_cache(maxsize=4096)
def plain(markup: str) -> str:
    """One line of text from Markdown or HTML."""

    def keep_placeholder(found: re.Match[str]) -> str:
        # The <id> of "Give order-<id>" is not a tag.
        is_tag = found[2].lower() in {*nh3.ALLOWED_TAGS, "script", "style", "tfoot", "font"}
        return found[0] if is_tag else f"&lt;{found[1]}{found[2]}"

    page = TAG_START.sub(keep_placeholder, MARKDOWN.render(markup))
    text = html.unescape(nh3.clean(BLOCK_TAG.sub(" <", page), tags=set()))
    # Invisible characters could tell the model what the reviewing admin cannot see.
    visible = "".join(c for c in text if c.isprintable() or c.isspace() or c in JOINERS)
    return " ".join(unicodedata.normalize("NFC", visible).split())


def prose(markup: object, length: int) -> str:
    """Plain text of at most `length` characters, cut at the end of a sentence if one is near."""
    if not isinstance(markup, str) or not length:
        return ""
    text = plain(markup[:LONGEST_SOURCE])
    if len(text) <= length:
        return text
    sentences = text[: length + 1].rpartition(". ")[0]
    if len(sentences) > length / 4:
        return sentences + "."
    return text[: length - 1].rsplit(" ", 1)[0] + "…"


def sentence(text: str) -> str:
    return text + "." if text[-1:].isalnum() else text
