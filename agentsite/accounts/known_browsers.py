"""Knowing a browser again in which a user has been signed in, by a cookie that outlasts sessions.

The cookie lets nobody in. It only keeps the owner's tries apart from those of strangers.
"""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.utils.crypto import constant_time_compare, salted_hmac

from tools_admin.models import User

COOKIE = "agentsite_browser"
COOKIE_SECONDS = 365 * 24 * 3600
MOST_USERS = 10


def digest(text: str) -> str:
    return salted_hmac(COOKIE, text, algorithm="sha256").hexdigest()[:32]


def mark_for(user: User, browser: str) -> str:
    """A new password makes strangers of all who knew the old one."""
    return f"{browser}.{digest(f'{browser} {user.pk} {user.password}')}"


def is_of(user: User, mark: str) -> bool:
    return constant_time_compare(mark, mark_for(user, mark.partition(".")[0]))


def marks_in(request: Any) -> list[str]:
    return list(filter(None, request.COOKIES.get(COOKIE, "").split("|")[:MOST_USERS]))


def known_mark(request: Any, user: User) -> str | None:
    return next((mark for mark in marks_in(request) if is_of(user, mark)), None)


def middleware(get_response: Callable[[Any], HttpResponse]) -> Callable[[Any], HttpResponse]:
    def remember(request: Any) -> HttpResponse:
        response, session = get_response(request), request.session
        if not (session.accessed and session.session_key and request.user.is_authenticated):
            return response
        # One mark for a session, so that whoever steals one cannot collect fresh allowances.
        mark, marks = mark_for(request.user, digest(session.session_key)), marks_in(request)
        if mark not in marks:
            others = [one for one in marks if not is_of(request.user, one)]
            response.set_cookie(
                COOKIE,
                "|".join([mark, *others][:MOST_USERS]),
                max_age=COOKIE_SECONDS,
                secure=settings.SESSION_COOKIE_SECURE,
                httponly=True,
                samesite="Lax",
            )
        return response

    return remember
