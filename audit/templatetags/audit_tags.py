from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from audit.text import to_json

register = template.Library()


@register.filter
def as_block(value: Any) -> SafeString:
    return format_html('<pre class="json">{}</pre>', to_json(value, indent=2))
