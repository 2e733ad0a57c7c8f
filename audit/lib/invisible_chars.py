"""Showing people the characters that they could not otherwise see."""

import unicodedata
from typing import Any

from django.utils.functional import Promise
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from audit.lib.text import to_json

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


def plainly(value: Any) -> SafeString:
    """A value for someone about to approve it: all of it, with nothing invisible."""
    text = str(value) if isinstance(value, str | Promise) and value else to_json(value)
    if text.isascii() and text.isprintable():
        return escape(text)
    marks = {
        ord(character): format_html('<mark class="unseen">U+{}</mark>', f"{ord(character):04X}")
        for character in set(text)
        if is_unseen(character)
    }
    return mark_safe(escape(text).translate(marks))
