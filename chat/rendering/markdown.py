"""A model's Markdown as HTML that can do nothing but be read."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import nh3
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.token import STANDARD_TYPES

from chat.llm.reply_filter import LONGEST_ANSWER
from chat.rendering import addresses

# Parsing costs by the mark, not by the letter: line ends, cells, emphasis, links, list items.
MARK = re.compile(r"[\r\n|*_`~<>&\[\\]|[-+.)][ \t]")
MOST_MARKS, MARKS_AN_ADDRESS = 20_000, 5
MOST_ADDRESSES_IN_A_MESSAGE = 100
# Short rows are filled out to a table's width, and a reference repeats its address at each use.
TOKENS_A_MARK, ADDRESS_GROWTH = 6, 10

# Only common ones, and only so much: some of the rest can take minutes on the wrong text.
LANGUAGES = {"python", "py", "javascript", "js", "typescript", "ts", "json", "yaml", "yml", "toml"}
LANGUAGES |= {
    "bash",
    "sh",
    "shell",
    "sql",
    "html",
    "xml",
    "css",
    "java",
    "c",
    "cpp",
    "csharp",
    "go",
}
LANGUAGES |= {"rust", "php", "kotlin", "swift", "diff", "ini", "dockerfile"}
MOST_HIGHLIGHTED, LONGEST_LINE = 40_000, 300
FORMATTER = HtmlFormatter(nowrap=True, classprefix="t-")
LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


class TooHeavy(Exception):
    """Formatting this text would take time and memory out of all proportion."""


def limit_tokens(state: StateBlock, *_arguments: object) -> bool:
    """A block rule that matches nothing. It is tried before each block and each row of a table."""
    if len(state.tokens) > state.env["most_tokens"]:
        raise TooHeavy
    return False


def highlighted(code: str, language: str, _attributes: str) -> str:
    if language.lower() not in LANGUAGES or max(map(len, code.split("\n"))) > LONGEST_LINE:
        return ""
    return highlight(code, get_lexer_by_name(language, stripnl=False), FORMATTER)


def break_lines_in_cells(state: StateCore) -> None:
    """A table's cell has no other way to break a line. Anywhere else, <br> stays text."""
    for opening, content in pairwise(state.tokens):
        if opening.type in {"th_open", "td_open"} and LINE_BREAK.search(content.content):
            content.children = [part for one in content.children or [] for part in lines_of(one)]


def lines_of(token: Token) -> Iterator[Token]:
    if token.type != "text":
        yield token
        return
    for number, line in enumerate(LINE_BREAK.split(token.content)):
        if number:
            yield Token("hardbreak", "br", 0, level=token.level)
        yield token.copy(content=line)


class Parser(MarkdownIt):
    def normalizeLinkText(self, link: str) -> str:
        """An address is shown as it was written. Decoded, it could pass for another."""
        return link


# No images: fetching one would send whatever the model put in its address, with no click.
PARSER = Parser(
    "commonmark", {"html": False, "breaks": True, "linkify": True, "highlight": highlighted}
)
PARSER.linkify = addresses.FINDER
PARSER.enable(["table", "strikethrough", "linkify"]).disable("image")
PARSER.core.ruler.after("inline", "break_lines_in_cells", break_lines_in_cells)
PARSER.block.ruler.before("table", "limit_tokens", limit_tokens, {"alt": ["blockquote"]})
CLEANER = nh3.Cleaner(
    tags={"p", "br", "hr", "a", "em", "strong", "s", "code", "pre", "blockquote", "ul", "ol", "li"}
    | {"h1", "h2", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td", "span"},
    allowed_classes={"span": {f"t-{name}" for name in STANDARD_TYPES.values()}},
    attributes={"a": {"href"}, "ol": {"start"}},
    set_tag_attribute_values={
        "a": {"target": "_blank"},
        "pre": {"tabindex": "0"},
        "table": {"tabindex": "0"},
    },
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)


def marks_in(text: str) -> int:
    return len(MARK.findall(text)) + MARKS_AN_ADDRESS * len(addresses.SIGN.findall(text))


def parse(text: str) -> list[Token]:
    """Raises `TooHeavy`."""
    if len(text) > LONGEST_ANSWER or (marks := marks_in(text)) > MOST_MARKS:
        raise TooHeavy
    tokens = PARSER.parse(text, {"most_tokens": TOKENS_A_MARK * (marks + 1)})
    linked = (
        str(value) for one in tokens for part in one.children or [] for value in part.attrs.values()
    )
    if sum(map(len, linked)) > ADDRESS_GROWTH * len(text):
        raise TooHeavy
    return tokens


def limit_highlighting(tokens: Sequence[Token]) -> None:
    """Code that does not fit in what is left of the allowance loses its language."""
    left = MOST_HIGHLIGHTED
    for code in (one for one in tokens if one.type == "fence"):
        if len(code.content) > left:
            code.info = ""
        else:
            left -= len(code.content)


def render(text: str) -> SafeString:
    """Text that is too heavy to format is shown whole, as it was written."""
    with suppress(TooHeavy):
        limit_highlighting(tokens := parse(text))
        return mark_safe(CLEANER.clean(PARSER.renderer.render(tokens, PARSER.options, {})))
    return unformatted(text)


def unformatted(text: str) -> SafeString:
    return format_html('<span class="verbatim">{}</span>', text)


def with_links(text: str) -> SafeString:
    """For what a person wrote, which is not Markdown. Its addresses are links by the same rules."""
    parts, end = [], 0
    for found in addresses.first_in(text, MOST_ADDRESSES_IN_A_MESSAGE):
        link = format_html('<a href="{}">{}</a>', PARSER.normalizeLink(found.url), found.raw)
        parts += [escape(text[end : found.index]), CLEANER.clean(link)]
        end = found.last_index
    return mark_safe("".join([*parts, escape(text[end:])]))


def with_copy_buttons(text: str) -> SafeString:
    """After cleaning, the only tags are ours."""
    button = format_html(
        '<button class="icon" data-copy="code" aria-label="{0}" title="{0}">'
        '<svg><use href="#copy"/></svg></button>',
        _("Copy the code"),
    )
    return mark_safe(
        render(text)
        .replace("<pre", f'<div class="code">{button}<pre')
        .replace("</pre>", "</pre></div>")
    )


def finished_length(text: str) -> int:
    """Where the last block starts. More text cannot change how what precedes it is rendered."""
    line_starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", text))]
    # An unfinished line can still turn out to belong to the block before it.
    whole_lines = text[: line_starts[-1]]
    blocks = [token.map for token in parse(whole_lines) if token.level == 0 and token.map]
    return line_starts[blocks[-1][0]] if blocks else 0
