import re
from difflib import SequenceMatcher
from typing import Any

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from audit.lib.invisible_chars import plainly
from audit.lib.text import as_text

register = template.Library()

# Comparing takes time that grows with the square of the length.
MOST_WORDS_COMPARED = 3000


def shown(value: Any) -> str:
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        return ", ".join(map(as_text, value))
    return "" if value is None else as_text(value)


@register.simple_tag
def word_diff(old: Any, new: Any) -> SafeString:
    before, after = (re.findall(r"\w+|\W", shown(value)) for value in (old, new))
    steps: Any = [("replace", 0, len(before), 0, len(after))]
    if len(before) + len(after) <= MOST_WORDS_COMPARED:
        steps = SequenceMatcher(str.isspace, before, after, autojunk=False).get_opcodes()
    parts = []
    for step, start, end, new_start, new_end in steps:
        gone, added = "".join(before[start:end]), "".join(after[new_start:new_end])
        pieces = [("span", gone)] if step == "equal" else [("del", gone), ("ins", added)]
        parts += [format_html("<{0}>{1}</{0}>", tag, plainly(text)) for tag, text in pieces if text]
    return format_html_join("", "{}", zip(parts))


@register.filter
def about(findings: Any, field: str) -> list[Any]:
    return findings.get(field, []) if findings else []


@register.filter
def breakable(name: str) -> SafeString:
    return format_html_join("", "{}<wbr>", zip(re.findall("[^_]*_?", name)))
