"""Telling someone whose sign-in has ended that what they just sent was not done."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _


def say_not_done(request: Any) -> None:
    """The sign-in page shows it."""
    messages.error(request, _("You had been signed out, so that was not done."))


def middleware(respond: Callable[[Any], HttpResponse]) -> Callable[[Any], HttpResponse]:
    """For the console's forms, which would otherwise come back after sign-in as if saved."""

    def with_notice(request: Any) -> HttpResponse:
        response = respond(request)
        if request.method == "POST" and response.get("Location", "").startswith(
            reverse("admin:login")
        ):
            say_not_done(request)
        return response

    return with_notice
