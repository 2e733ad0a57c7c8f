"""Letting the websites' pages, and no others, call the API. Cookies play no part in it."""

import re
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.cache import patch_vary_headers
from django.utils.translation import gettext as _

from audit import log
from audit.lib import sql
from audit.lib.text import from_json, storable
from chat.exceptions import Forbidden
from tools_admin.models import User, Website

View = Callable[[HttpRequest], HttpResponse]
LONGEST_ORIGIN = 300
PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, PUT, PATCH, DELETE",
    "Access-Control-Allow-Headers": "Authorization, Cache-Control, Content-Type, Last-Event-ID",
    "Access-Control-Max-Age": "600",
}


def foreign_origin(request: HttpRequest) -> str:
    """Nothing for a request from one of our own pages, such as the frame, or from no browser."""
    origin = storable(request.headers.get("Origin", ""))[:LONGEST_ORIGIN]
    if not origin or origin in (settings.AGENTSITE_URL, f"{request.scheme}://{request.get_host()}"):
        return ""
    return origin


def why_not(request: HttpRequest, website: Website) -> str:
    origin = foreign_origin(request)
    return not_listed(origin) if origin and origin not in website.settings.origins else ""


def not_listed(origin: str) -> str:
    return _("The origin %s is not one of the website's origins.") % origin


def check_session(request: HttpRequest, user: User) -> None:
    """One website's pages cannot use another's session."""
    origin = foreign_origin(request)
    if origin and user.website_id and user.website_id not in websites_at(request, origin):
        log.record_denial(user, request.path, "another origin")
        raise Forbidden(not_listed(origin))


def websites_at(request: HttpRequest, origin: str) -> list[int]:
    """Their ids. Those that are switched off count, so that their pages can read the refusal."""
    if "websites" not in vars(request):
        # The search only saves reading every website's logo.
        rows = sql.rows(
            "SELECT id, config FROM tools_admin_website WHERE config LIKE %s", like(origin)
        )
        vars(request)["websites"] = [
            key for key, text in rows if origin in from_json(text)["origins"]
        ]
    return vars(request)["websites"]


def like(origin: str) -> str:
    """A pattern for at least every text that holds it, whatever a database escapes with."""
    return "%" + re.sub(r"[%\\]", "_", origin) + "%"


def preflight(origin: str, is_allowed: bool) -> HttpResponse:
    if is_allowed:
        return HttpResponse(status=204, headers=PREFLIGHT)
    # The browser shows this answer to nobody, so the log is where an integrator finds the reason.
    log.record_denial(log.VISITOR, origin, "not an origin of any website")
    return JsonResponse({"detail": not_listed(origin)}, status=403)


def middleware(respond: View) -> View:
    def with_cors(request: HttpRequest) -> HttpResponse:
        if not request.path.startswith("/api/"):
            return respond(request)
        origin = foreign_origin(request)
        is_allowed = False
        with suppress(OperationalError):  # The view reports that.
            is_allowed = bool(origin and websites_at(request, origin))
        is_preflight = origin and request.method == "OPTIONS"
        response = preflight(origin, is_allowed) if is_preflight else respond(request)
        patch_vary_headers(response, ["Origin"])
        if is_allowed:
            response["Access-Control-Allow-Origin"] = origin
            response["Access-Control-Expose-Headers"] = "Retry-After, Content-Disposition"
        return response

    return with_cors
