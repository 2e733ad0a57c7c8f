import json
from typing import Any

from django import template
from django.utils.text import Truncator

from audit.text import as_text, to_json
from audit.unseen import plainly
from chat.approvals import origins
from chat.models import in_words
from chat.pages import markdown

register = template.Library()
register.filter("markdown", markdown.render)
register.filter("in_words", in_words)
register.filter("plainly", plainly)
register.filter("origins", origins.of)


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
