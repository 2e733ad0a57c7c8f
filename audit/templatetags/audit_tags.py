import re
from datetime import datetime
from typing import Any

from django import template
from django.utils import dateformat
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from audit import labels
from audit.lib.invisible_chars import plainly
from audit.lib.text import as_text, to_json
from audit.models import Event

register = template.Library()
register.filter("as_text", as_text)

DIGEST = re.compile("[0-9a-f]{32,64}")


@register.filter
def as_block(value: Any) -> SafeString:
    return format_html('<pre class="json" tabindex="0">{}</pre>', to_json(value, indent=2))


@register.filter
def status_label(status: str) -> str:
    return str(labels.STATUSES.get(status, status))


@register.filter
def actor_label(actor: str) -> str:
    return str(labels.ACTORS.get(actor, actor))


@register.filter
def client_among(event: Event, clients: dict[Any, dict[str, str]]) -> SafeString | str:
    """A label for an event of the gateway's, given `audit.clients.of`."""
    if not (found := clients.get(event.conversation)):
        return ""
    name = found["client"] and plainly(found["client"])
    return format_html("{} ({}) <bdi>{}</bdi>", _("Gateway"), found["via"], name)


@register.filter(expects_localtime=True)
def moment(when: datetime | None) -> str:
    # Translators: a date and a time, in the letters of Django's date filter.
    return dateformat.format(when, _("M j, Y, H:i")) if when else ""


@register.filter(expects_localtime=True)
def moment_with_seconds(when: datetime) -> str:
    return f"{moment(when)}:{when:%S}"


@register.filter(expects_localtime=True)
def exact_moment(when: datetime) -> str:
    return f"{moment(when)}:{when:%S.%f} (UTC{dateformat.format(when, 'O')})"


@register.filter
def values_only(opening: str | None) -> str:
    """The start of a JSON text, which may be cut anywhere, without its keys and punctuation."""
    tokens = re.findall(r'"((?:[^"\\]|\\.)*)(?:"(:?)|\\?$)|(-?[\d.]+)', opening or "")
    values = [text or number for text, is_key, number in tokens if not is_key]
    readable = [value for value in values if value and not DIGEST.fullmatch(value)]
    return " · ".join(readable).replace('\\"', '"').replace("\\n", " ")
