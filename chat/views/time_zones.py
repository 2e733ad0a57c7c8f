"""Showing times in the time zone that the browser sends in a cookie, or else in the site's."""

from collections.abc import Callable, Mapping
from functools import cache
from zoneinfo import available_timezones

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

COOKIE = "agentsite_zone"

known_zones = cache(available_timezones)


def chosen_in(cookies: Mapping[str, str]) -> str:
    name = cookies.get(COOKIE, "")
    return name if name in known_zones() else settings.TIME_ZONE


def middleware(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[..., HttpResponse]:
    def in_users_zone(request: HttpRequest) -> HttpResponse:
        with timezone.override(chosen_in(request.COOKIES)):
            return respond(request)

    return in_users_zone
