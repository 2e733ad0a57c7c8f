"""The templates in `templates/fragments/`, which take a fraction of the time of Django's."""

import jinja2
from django.conf import settings
from django.utils.safestring import SafeString, mark_safe

JINJA = jinja2.Environment(
    loader=jinja2.FileSystemLoader(settings.ASSETS / "templates" / "fragments"),
    autoescape=True,
    auto_reload=False,
)


def render(name: str, context: dict[str, object]) -> SafeString:
    return mark_safe(JINJA.get_template(f"{name}.html").render(context).strip())
