"""An answer's citations as buttons, each of which opens its passage."""

import re
from collections.abc import Callable
from functools import partial

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from chat.calls import citations
from chat.models import Message
from tools_admin.definitions.document_search import MARK_PREFIX

TAG = re.compile(r"(<[^>]*>)")


def with_buttons(html: SafeString, message: Message) -> SafeString:
    return marks_replaced(html, message.citations, partial(button, message))


def without_marks(html: SafeString) -> SafeString:
    """For an answer that is still being written, whose marks have not been checked."""
    return marks_replaced(html, [], str)


def marks_replaced(
    html: SafeString, cited: list[citations.Citation], write: Callable[[citations.Citation], str]
) -> SafeString:
    """`html` has been cleaned, so its only tags are ours. What is inside a tag is left alone."""
    if MARK_PREFIX not in html:
        return html
    parts = TAG.split(html)
    parts[::2] = [citations.replaced(text, cited, write) for text in parts[::2]]
    return mark_safe("".join(parts))


def button(message: Message, citation: citations.Citation) -> SafeString:
    return format_html(
        '<button type="button" class="cite" popovertarget="passage-{0}-{1}" aria-label="{2}" '
        'title="{3}">{1}</button>',
        str(message.pk),
        str(citation["number"]),
        _("Source %d") % citation["number"],
        citations.place_of(citation),
    )
