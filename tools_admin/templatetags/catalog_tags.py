import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from audit.lib.invisible_chars import plainly
from audit.lib.text import as_text

register = template.Library()

# Comparing takes time that grows with the square of the length.
MOST_COMPARED = 3000
CLAUSE, WORD = re.compile(r"[^.,!?\n]*[.,!?\n]|[^.,!?\n]+"), re.compile(r"\w+|\W")


def shown(value: Any) -> str:
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        return ", ".join(map(as_text, value))
    return "" if value is None else as_text(value)


def compared(before: list[str], after: list[str], most: int) -> Iterator[tuple[str, str]]:
    """Stretches of two texts, side by side. With more than `most` pieces, there is only one."""
    steps: Any = [("replace", 0, len(before), 0, len(after))]
    if len(before) + len(after) <= most:
        steps = SequenceMatcher(str.isspace, before, after, autojunk=False).get_opcodes()
    for _step, start, end, new_start, new_end in steps:
        yield "".join(before[start:end]), "".join(after[new_start:new_end])


def stretches(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Clauses are compared first, so that only the words of those that differ have to be."""
    words_left = MOST_COMPARED
    for gone, added in compared(CLAUSE.findall(old), CLAUSE.findall(new), MOST_COMPARED):
        if gone == added or not (gone and added):
            yield gone, added
        else:
            before, after = WORD.findall(gone), WORD.findall(added)
            yield from compared(before, after, words_left)
            words_left -= len(before) + len(after)


@register.simple_tag
def word_diff(old: Any, new: Any) -> SafeString:
    parts = []
    for gone, added in stretches(shown(old), shown(new)):
        pieces = [("span", gone)] if gone == added else [("del", gone), ("ins", added)]
        parts += [format_html("<{0}>{1}</{0}>", tag, plainly(text)) for tag, text in pieces if text]
    return format_html_join("", "{}", zip(parts))


@register.filter
def about(findings: Any, field: str) -> list[Any]:
    return findings.get(field, []) if findings else []


@register.filter
def breakable(name: str) -> SafeString:
    return format_html_join("", "{}<wbr>", zip(re.findall("[^_]*_?", name)))
