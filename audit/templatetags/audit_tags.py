import re
from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from audit.text import to_json

register = template.Library()


@register.filter
def as_block(value: Any) -> SafeString:
    return format_html('<pre class="json">{}</pre>', to_json(value, indent=2))


@register.filter
def values_only(opening: str | None) -> str:
    """The start of a JSON text, which may be cut anywhere, without its keys and punctuation."""
    tokens = re.findall(r'"((?:[^"\\]|\\.)*)(?:"(:?)|\\?$)|(-?[\d.]+)', opening or "")
    values = [text or number for text, is_key, number in tokens if not is_key]
    return " · ".join(filter(None, values)).replace('\\"', '"').replace("\\n", " ")
