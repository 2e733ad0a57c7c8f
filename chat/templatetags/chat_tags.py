import json
import unicodedata
from typing import Any

from django import template
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from audit.text import to_json
from chat.models import in_words
from chat.pages import markdown

register = template.Library()
register.filter("markdown", markdown.render)
register.filter("in_words", in_words)

# Control, format (direction marks among them), private, unassigned and line-separating characters.
UNSEEN_CATEGORIES = {"Cc", "Cf", "Co", "Cn", "Zl", "Zp"}
UNSEEN_NAMES = ("VARIATION SELECTOR", "FILLER", "GRAPHEME JOINER", "BRAILLE PATTERN BLANK")


def is_unseen(character: str) -> bool:
    if character.isascii():
        return not character.isprintable() and character not in "\n\t"
    name = unicodedata.name(character, "")
    return unicodedata.category(character) in UNSEEN_CATEGORIES or any(
        part in name for part in UNSEEN_NAMES
    )


@register.filter
def plainly(value: Any) -> SafeString:
    """A value for someone about to approve it: all of it, with nothing invisible."""
    text = value if isinstance(value, str) and value else to_json(value)
    marks = {
        ord(character): format_html('<mark class="unseen">U+{}</mark>', f"{ord(character):04X}")
        for character in set(text)
        if is_unseen(character)
    }
    return mark_safe(escape(text).translate(marks))


@register.filter
def pairs(mapping: dict[str, Any]) -> list[tuple[str, Any]]:
    """`mapping.items` in a template would find an argument called "items" instead."""
    return list(mapping.items())


@register.filter
def indented(json_text: str) -> str:
    return to_json(json.loads(json_text), indent=2)
