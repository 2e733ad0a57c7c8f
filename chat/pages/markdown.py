"""A model's Markdown as HTML that can do nothing but be read."""

import re

import nh3
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.token import STANDARD_TYPES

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
MOST_HIGHLIGHTED, LONGEST_LINE = 20_000, 300
FORMATTER = HtmlFormatter(nowrap=True, classprefix="t-")


def highlighted(code: str, language: str, _attributes: str) -> str:
    is_small = len(code) <= MOST_HIGHLIGHTED and max(map(len, code.split("\n"))) <= LONGEST_LINE
    if not (is_small and language.lower() in LANGUAGES):
        return ""
    return highlight(code, get_lexer_by_name(language, stripnl=False), FORMATTER)


# No images: fetching one would send whatever the model put in its address, with no click.
PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True, "highlight": highlighted})
PARSER.enable(["table", "strikethrough"]).disable("image")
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


def render(text: str) -> SafeString:
    return mark_safe(CLEANER.clean(PARSER.render(text)))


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
    blocks = [token.map for token in PARSER.parse(whole_lines) if token.level == 0 and token.map]
    return line_starts[blocks[-1][0]] if blocks else 0
