"""Binding an attempt to connect to the browser that began it.

No address ever says who is connecting, since an address can be sent to someone else. A POST from
one of our pages or the person's website says so, and a signed cookie remembers it.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from django.conf import settings
from django.core import signing
from django.http import HttpResponse
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext as _

from agentsite.websites import cors, widget_sign_in
from audit import log
from chat.exceptions import Forbidden, Invalid
from tools_admin.models import User

COOKIE, PATH, SECONDS = "agentsite_connecting_", "/connect/", 30 * 60


@dataclass(frozen=True)
class Attempt:
    """`back` is the page that a user of the site came from. A website's person has none."""

    user: int
    source: int
    state: str
    back: str
    language: str

    @property
    def cookie(self) -> str:
        """One for each source, so that two can be under way and they do not pile up."""
        return f"{COOKIE}{self.source}"

    def remember(self, response: HttpResponse) -> None:
        response.set_cookie(
            self.cookie,
            signing.dumps(asdict(self), salt=COOKIE),
            max_age=SECONDS,
            path=PATH,
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Lax",
        )

    def forget(self, response: HttpResponse) -> None:
        response.delete_cookie(self.cookie, PATH, samesite="Lax")


def of_browser(request: Any) -> Iterator[Attempt]:
    for name, value in request.COOKIES.items():
        if name.startswith(COOKIE):
            with suppress(signing.BadSignature):
                yield Attempt(**signing.loads(value, salt=COOKIE, max_age=SECONDS))


def with_state(request: Any, state: str) -> Attempt | None:
    same = (one for one in of_browser(request) if constant_time_compare(one.state, state))
    return next(same, None)


def person_behind(request: Any, attempt: Attempt) -> User:
    """They must still be signed in: here, or with some session of their website."""
    person = User.objects.filter(pk=attempt.user, is_active=True).first()
    if person and (person.tokens.exists() if person.website_id else person == request.user):
        return person
    raise Invalid(_("You had been signed out, so that was not done."))


def person_of_session(request: Any) -> User:
    """A website's person, whose session's token is in the form.

    Any page could post its owner's token from someone else's browser, so the origin must be known.
    """
    if not (person := widget_sign_in.person_of(request.POST["session"])):
        raise Invalid(_("You had been signed out, so that was not done."))
    assert person.website
    if not request.headers.get("Origin") or cors.why_not(request, person.website):
        log.record_denial(person, request.path, "another origin")
        raise Forbidden(_("Connecting has to begin on one of the website's own pages."))
    return person
