"""Markdown, read as the page that it makes."""

import re
from dataclasses import replace
from html import escape

from markdown_it import MarkdownIt

from tools_admin.readers import formats
from tools_admin.readers.parsers import webpage
from tools_admin.readers.parsers.outline import check_characters, tidy
from tools_admin.readers.results import Read

FRONT_MATTER = re.compile(
    r"---\n([\w-]+:.*?)\n(---|\.\.\.)(\n|$)|\+\+\+\n(.*?)\n\+\+\+\n", re.DOTALL
)
TITLE = re.compile(r"""^title *[:=] *["']?(.*?)["']?$""", re.MULTILINE)
RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def parse(text: str) -> Read:
    check_characters(len(text))
    text, head = tidy(text), ""
    if settings := FRONT_MATTER.match(text):
        text = text[settings.end() :]
        if title := TITLE.search(settings[0]):
            head = f"<title>{escape(title[1])}</title>"
    return replace(webpage.parse(head + RENDERER.render(text)), media_type=formats.MARKDOWN)
