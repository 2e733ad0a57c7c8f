"""The two addresses of the widget: the loader that a website includes, and the frame it opens."""

import re
from functools import cache
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.middleware.gzip import GZipMiddleware
from django.shortcuts import get_object_or_404, render
from django.utils import translation
from django.utils.decorators import decorator_from_middleware
from django.utils.translation import gettext as _
from django.views.decorators.cache import cache_control
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from audit.lib.text import storable, to_json
from tools_admin.definitions.website import WebsiteSettings
from tools_admin.models import Website

LOADER_SECONDS = 300
BLANK = "const { looks, words, languages } = {};"


class UnpaddedGzip(GZipMiddleware):
    """Django adds random bytes to protect a page's secrets, and the loader holds none."""

    max_random_bytes = 0


@cache
def loader_source() -> str:
    """Without indentation and comments, which every visitor of a website would download."""
    text = Path(settings.ASSETS, "static/agentsite/embed.js").read_text(encoding="utf-8")
    return re.sub(r"^ *(// .*\n|\n)?| // .*$", "", text, flags=re.MULTILINE)


def words() -> dict[str, str]:
    """In the browser's language alone, so that the loader does not grow with each language."""
    return {
        "language": translation.get_language() or settings.LANGUAGE_CODE,
        "chat": _("Chat"),
        "unread": _("Unread"),
        "loading": _("Loading…"),
        "retry": _("Retry"),
        "signIn": _("Sign in to chat."),
        "signInAgain": _("Reload the page to go on chatting."),
        "unavailable": _("The chat cannot be reached."),
    }


def look_of(website: WebsiteSettings) -> dict[str, str]:
    return {"title": website.title, "color": website.color, "ink": website.ink}


@require_safe
@decorator_from_middleware(UnpaddedGzip)
@cache_control(max_age=LOADER_SECONDS)
@vary_on_headers("Referer")
def loader(request: HttpRequest) -> HttpResponse:
    """It holds the colours of the websites at the asking page's origin, to save a request."""
    origin = re.match(r"[^/]*//[^/]*|", request.headers.get("Referer", ""))
    looks = {"": look_of(WebsiteSettings.model_construct(origins=[]))}
    for website in Website.objects.filter(enabled=True):
        if origin and origin[0] in website.config["origins"]:
            looks[website.name] = look_of(website.settings)
    facts = {"looks": looks, "words": words(), "languages": list(dict(settings.LANGUAGES))}
    filled = BLANK.replace("{};", to_json(facts) + ";")
    source = loader_source().replace(BLANK, filled)
    return HttpResponse(source, content_type="text/javascript; charset=utf-8")


@require_safe
@xframe_options_exempt
@cache_control(no_cache=True)
def frame(request: HttpRequest, name: str) -> HttpResponse:
    """An empty page that only the website's origins may show. It knows nobody until it is told."""
    website = get_object_or_404(Website, name=storable(name), enabled=True).settings
    language = request.GET.get("language", "")
    context = {
        "website": website,
        "theme": request.GET.get("theme") or "auto",
        "agent": request.GET.get("agent", ""),
        "is_inline": bool(request.GET.get("inline")),
    }
    with translation.override(language if language in dict(settings.LANGUAGES) else "en"):
        response = render(request, "websites/frame.html", context)
    vars(response)["frame_ancestors"] = website.origins  # For the policy's middleware.
    return response
