"""To the provider and back, or to a form for a personal token.

A user of the site does this in the chat's own tab, and a website's person in a new one, where our
cookies are not a third party's.
"""

import secrets
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import translation
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_GET, require_http_methods

from agentsite.connecting import attempts
from agentsite.connecting.attempts import Attempt
from chat.actions import connections
from chat.exceptions import Invalid, Refused
from tools_admin.definitions.auth import UserToken
from tools_admin.models import Source, User

LONGEST_WAY_BACK = 300


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@csrf_exempt  # A website's person has no cookie, and everyone else is checked below.
def start(request: Any, id: int) -> HttpResponse:
    if "session" not in request.POST:
        return start_on_the_site(request, id)
    if (language := request.POST.get("language")) in dict(settings.LANGUAGES):
        translation.activate(language)
    try:
        return begin(request, attempts.person_of_session(request), id, back="")
    except Refused as refusal:
        return refused(request, refusal)


@csrf_protect
def start_on_the_site(request: Any, id: int) -> HttpResponse:
    """A GET only offers the button, to whoever is signed in."""
    if not request.user.is_authenticated:
        return redirect_to_login(request.get_full_path())
    back = way_back(request)
    try:
        if request.method == "POST":
            return begin(request, request.user, id, back)
        source = connections.connectable(request.user, source_of(id))
    except Refused as refusal:
        return refused(request, refusal, back)
    return render(request, "connecting/start.html", {"name": source.name, "back": back})


def source_of(id: int) -> Source | None:
    return Source.objects.filter(pk=id).first()


def way_back(request: Any) -> str:
    wanted = request.POST.get("next") or request.GET.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
    is_plain = wanted.isascii() and wanted.isprintable() and len(wanted) <= LONGEST_WAY_BACK
    return wanted if is_ours and is_plain else reverse("account") + "#connections"


def begin(request: Any, person: User, id: int, back: str) -> HttpResponse:
    language = translation.get_language() or settings.LANGUAGE_CODE
    source = connections.connectable(person, source_of(id))
    response: HttpResponse
    if isinstance(source.connection.auth, UserToken):
        state, response = secrets.token_urlsafe(), redirect("connect_token", id)
    else:
        site = settings.AGENTSITE_URL or f"{request.scheme}://{request.get_host()}"
        address, state = connections.begin(person, source, site + reverse("connect_callback"))
        response = leave_for(request, address, source.name)
    Attempt(person.pk, id, state, back, language).remember(response)
    return response


def leave_for(request: Any, address: str, name: str) -> HttpResponse:
    """A page that moves on at once: under `form-action 'self'` a POST may not redirect there."""
    if urlsplit(address).scheme not in {"http", "https"}:
        raise Invalid(_("This service's sign-in page is not a web address."))
    return render(request, "connecting/leaving.html", {"name": name, "address": address})


@never_cache
@require_GET
def callback(request: Any) -> HttpResponse:
    if not (attempt := attempts.with_state(request, request.GET.get("state", ""))):
        return not_begun_here(request)
    translation.activate(attempt.language)
    try:
        person = attempts.person_behind(request, attempt)
        connections.finish(person, attempt.state, request.GET.dict())
        response = go_back(attempt.back, attempt.language)
    except Refused as refusal:
        return refused(request, refusal, attempt.back, attempt.source)
    attempt.forget(response)
    return response


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def enter_token(request: Any, id: int) -> HttpResponse:
    """The form holds the state, so that an older tab cannot give its token to a later attempt."""
    attempt = next((one for one in attempts.of_browser(request) if one.source == id), None)
    if not attempt or (request.method == "POST" and request.POST.get("state") != attempt.state):
        return not_begun_here(request)
    translation.activate(attempt.language)
    try:
        person = attempts.person_behind(request, attempt)
        source = connections.connectable(person, source_of(id))
    except Refused as refusal:
        return refused(request, refusal, attempt.back)
    context = {"name": source.name, "source": source, "person": person, "attempt": attempt}
    if request.method != "POST":
        return render(request, "connecting/token.html", context)
    try:
        connections.give_token(person, source, request.POST.get("token", ""))
    except Refused as refusal:
        context |= {"why": refusal}
        return render(request, "connecting/token.html", context, status=refusal.status)
    response = go_back(attempt.back, attempt.language)
    attempt.forget(response)
    return response


def go_back(back: str, language: str) -> HttpResponse:
    return redirect(back or reverse("connect_done", query={"language": language}))


@require_GET
def done(request: Any) -> HttpResponse:
    if (language := request.GET.get("language")) in dict(settings.LANGUAGES):
        translation.activate(language)
    return render(request, "connecting/done.html")


def not_begun_here(request: Any) -> HttpResponse:
    why = _("This attempt to connect is over, or began in another browser. Press Connect again.")
    return refused(request, Refused(why), "/" if request.user.is_authenticated else "")


def refused(request: Any, refusal: Refused, back: str = "", source: int = 0) -> HttpResponse:
    """With a `source`, a user of the site can try again from here."""
    context = {"why": refusal, "back": back, "source": source}
    return render(request, "connecting/refused.html", context, status=refusal.status)
