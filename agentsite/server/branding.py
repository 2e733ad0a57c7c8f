"""The site's own name and logo, for every page."""

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseServerError
from django.template.loader import render_to_string
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from agentsite.environment import IMAGE_TYPES


def context(request: HttpRequest) -> dict[str, str]:
    return {"site_name": settings.AGENTSITE_NAME, "site_logo": settings.AGENTSITE_LOGO_URL}


@require_safe
@cache_control(public=True, max_age=3600)
def logo(request: HttpRequest) -> HttpResponse:
    if not (file := settings.AGENTSITE_LOGO):
        raise Http404
    # An SVG file that is opened by itself could run scripts.
    policy = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox"}
    return HttpResponse(file.read_bytes(), IMAGE_TYPES[file.suffix.lower()], headers=policy)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django draws this page without context processors, since one of them may be what failed."""
    return HttpResponseServerError(render_to_string("500.html", context(request)))
