"""Template filters for showing messages and calls."""

from typing import Any

from django import template
from django.utils.text import Truncator

from audit.lib.invisible_chars import plainly
from audit.lib.text import as_text
from chat.calls import citations, display, files, provenance, repeats, restored
from chat.models import in_words
from chat.rendering import fragments, markdown, question_form
from tools_admin import error_texts
from tools_admin.forms import argument_fields

register = template.Library()
register.filter("agent_title", display.agent_title)
register.filter("starters", display.starters)
register.filter("as_plain_text", citations.as_plain_text)
register.filter("with_links", markdown.with_links)
register.filter("in_words", in_words)
register.filter("in_readers_language", error_texts.translated)
register.filter("answer_rows", question_form.answer_rows)
register.filter("plainly", plainly)
register.filter("origins", provenance.of)
register.filter("with_file_names", files.with_names)
register.filter("call_title", display.title_of_call)
register.filter("phrase", display.phrase)
register.filter("argument_name", display.argument_name)
register.filter("argument_label", display.argument_label)
register.filter("earlier_change", repeats.earlier_change)
register.filter("restore_warning", restored.warning)
register.filter("differences", repeats.differences)


@register.simple_tag(takes_context=True)
def fragment(context: Any, name: str) -> str:
    return fragments.fragment(name, **context.flatten())


@register.simple_tag
def files_for_staff(shown: Any, marked: Any = ()) -> str:
    return fragments.file_list(shown, marked, for_staff=True)


@register.filter
def rows(shown: tuple[display.Row, ...]) -> str:
    return fragments.fragment("rows", shown=shown)


@register.filter
def options(field: argument_fields.Field) -> str:
    """There can be thousands, on each card of the queue."""
    return fragments.fragment("options", field=field)


@register.filter
def pairs(mapping: dict[str, Any]) -> list[tuple[str, Any]]:
    """A mapping's items. In a template, `mapping.items` could find an argument called "items"."""
    return list(mapping.items())


@register.filter
def get(mapping: Any, key: str) -> Any:
    return mapping.get(key) if isinstance(mapping, dict) else None


@register.filter
def briefly(value: Any) -> str:
    """Shorten a result, which can be megabytes long. Never use it on what is being approved."""
    is_flat = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return Truncator((", ".join(value) if is_flat else as_text(value))[:2001]).chars(2000)


@register.filter
def is_mapping(value: Any) -> bool:
    return isinstance(value, dict)
