import re
from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from audit.text import as_text, to_json

register = template.Library()
register.filter("as_text", as_text)

DIGEST = re.compile("[0-9a-f]{32,64}")


@register.filter
def as_block(value: Any) -> SafeString:
    return format_html('<pre class="json">{}</pre>', to_json(value, indent=2))


@register.filter
def values_only(opening: str | None) -> str:
    """The start of a JSON text, which may be cut anywhere, without its keys and punctuation."""
    tokens = re.findall(r'"((?:[^"\\]|\\.)*)(?:"(:?)|\\?$)|(-?[\d.]+)', opening or "")
    values = [text or number for text, is_key, number in tokens if not is_key]
    readable = [value for value in values if value and not DIGEST.fullmatch(value)]
    return " · ".join(readable).replace('\\"', '"').replace("\\n", " ")
