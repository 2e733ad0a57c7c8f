"""The parts of a chat that are drawn again while it is open, from `templates/fragments/`.

They are Jinja templates. Whole pages are Django's, and include these with the tag `fragment`.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.template.defaultfilters import filesizeformat
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import dateformat, timezone
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext

from audit.lib.invisible_chars import plainly
from audit.lib.jinja import JINJA, render
from chat.calls import citations, decided, display, provenance
from chat.models import Attachment
from chat.rendering import markdown, sources
from chat.rendering.question_form import QuestionForm, answer_rows
from tools_admin.definitions.connection import parse_address


def fragment(name: str, /, **context: Any) -> SafeString:
    return render(name, context)


def django_template(path: str, /, **context: Any) -> SafeString:
    return mark_safe(render_to_string(path, context).strip())


def file_list(
    files: Sequence[Attachment], marked: Sequence[Attachment] = (), for_staff: bool = False
) -> SafeString:
    """`marked` are those that a request sends."""
    return fragment("files", files=files, marked=marked, for_staff=for_staff)


def url(name: str, *arguments: object) -> str:
    return reverse(name, args=arguments)


def date(moment: datetime, pattern: str) -> str:
    return dateformat.format(timezone.localtime(moment), pattern)


JINJA.globals = {
    "_": gettext,
    "url": url,
    "django_template": django_template,
    "file_list": file_list,
}
JINJA.filters.update(
    date=date,
    filesizeformat=filesizeformat,
    plainly=plainly,
    markdown=markdown.with_copy_buttons,
    with_links=markdown.with_links,
    with_citations=sources.with_buttons,
    as_plain_text=citations.as_plain_text,
    place=citations.place_of,
    phrase=display.phrase,
    call_title=display.title_of_call,
    why_not=display.why_not,
    changes=decided.changes,
    comments=decided.comments,
    why_back_with_user=decided.why_back_with_user,
    argument_rows=display.argument_rows,
    result_rows=display.result_rows,
    origins=provenance.for_its_user,
    question_form=QuestionForm,
    answer_rows=answer_rows,
    host=lambda address: parse_address(address).raw_host.decode(),
)
