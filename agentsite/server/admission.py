"""Saying whether a request's body is wanted, before it has come: see `request_bodies`."""

import logging
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpResponse, JsonResponse
from django.urls import is_valid_path

from chat.views import uploads

logger = logging.getLogger(__name__)

# The names of the views that answer for themselves, through `uploads.receive`.
UPLOADS = {"attach", "add_attachment"}


def too_big() -> HttpResponse:
    return JsonResponse({"detail": "The request's body is too large."}, status=413)


def unavailable(error: Exception) -> HttpResponse:
    logger.error("The database did not answer: %s", error)
    detail = "The database is busy or cannot be reached."
    return JsonResponse({"detail": detail}, status=503, headers={"Retry-After": "5"})


def middleware(respond: Callable[[Any], HttpResponse]) -> Callable[[Any], HttpResponse]:
    """Put it last. Any other view would take the question for the request itself."""

    def admitting(request: Any) -> HttpResponse:
        if (length := uploads.expected_length(request)) is None:
            return respond(request)
        match = is_valid_path(request.path_info)
        if match and match.url_name in UPLOADS and request.method == "POST":
            return respond(request)
        if length <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            return uploads.go_on()
        if not request.path_info.startswith("/admin/"):
            return too_big()
        if not request.user.is_staff:
            return redirect_to_login(request.get_full_path(), "admin:login")
        return uploads.go_on()

    return admitting
