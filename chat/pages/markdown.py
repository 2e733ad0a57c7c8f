"""A model's Markdown as HTML that can do nothing but be read."""

import re

import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

# No images: fetching one would send whatever the model put in its address, with no click.
PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True})
PARSER.enable(["table", "strikethrough"]).disable("image")
CLEANER = nh3.Cleaner(
    tags={"p", "br", "hr", "a", "em", "strong", "s", "code", "pre", "blockquote", "ul", "ol", "li"}
    | {"h1", "h2", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"},
    attributes={"a": {"href"}, "ol": {"start"}},
    set_tag_attribute_values={"a": {"target": "_blank"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)


def render(text: str) -> SafeString:
    return mark_safe(CLEANER.clean(PARSER.render(text)))


def finished_length(text: str) -> int:
    """Where the last block starts. More text cannot change how what precedes it is rendered."""
    line_starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", text))]
    # An unfinished line can still turn out to belong to the block before it.
    whole_lines = text[: line_starts[-1]]
    blocks = [token.map for token in PARSER.parse(whole_lines) if token.level == 0 and token.map]
    return line_starts[blocks[-1][0]] if blocks else 0
