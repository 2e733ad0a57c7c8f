import json
import unicodedata
from typing import Any

from django import template
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import Truncator

from audit.text import as_text, to_json
from chat.approvals import origins
from chat.models import in_words
from chat.pages import markdown

register = template.Library()
register.filter("markdown", markdown.render)
register.filter("in_words", in_words)
register.filter("origins", origins.of)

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
def get(mapping: Any, key: str) -> Any:
    return mapping.get(key) if isinstance(mapping, dict) else None


@register.filter
def briefly(value: Any) -> str:
    """For results, which can be megabytes long. Never for what is being approved."""
    is_flat = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return Truncator((", ".join(value) if is_flat else as_text(value))[:2001]).chars(2000)


@register.filter
def is_mapping(value: Any) -> bool:
    return isinstance(value, dict)


@register.filter
def indented(json_text: str) -> str:
    return to_json(json.loads(json_text), indent=2)
