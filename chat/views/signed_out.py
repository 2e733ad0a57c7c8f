"""Telling someone whose sign-in has ended that what they just sent was not done."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _


def say_not_done(request: Any) -> None:
    """Leave a message for the sign-in page to show."""
    messages.error(request, _("You had been signed out, so that was not done."))


def middleware(respond: Callable[[Any], HttpResponse]) -> Callable[[Any], HttpResponse]:
    """Warn when a console form is sent after sign-out, or it would seem to have been saved."""

    def with_notice(request: Any) -> HttpResponse:
        response = respond(request)
        sent_to = request.method == "POST" and response.get("Location")
        if sent_to and sent_to.startswith(reverse("admin:login")):
            say_not_done(request)
        return response

    return with_notice
