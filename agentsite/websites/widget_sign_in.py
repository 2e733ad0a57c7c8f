"""Signing a website's person in to the chat's own pages and sockets, with no cookies.

A frame on another site may get none. So each request carries the session's token, and the
language and time zone that cookies would have held.
"""

from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl, quote

from django.conf import settings
from django.http import HttpResponse

from agentsite.accounts import tokens
from chat.exceptions import Forbidden
from chat.views import time_zones
from tools_admin.models import User

TOKEN_HEADER, ZONE_HEADER, SUBPROTOCOL = "Agentsite-Session", "Agentsite-Zone", "agentsite"
# The names of the only pages that such a token opens.
PAGES = {"home", "conversation", "conversation_list", "abilities", "earlier", "export"}
PAGES |= {"stop", "retry", "regenerate", "rate", "rename", "delete"}
PAGES |= {"approve", "reject", "withdraw", "answer"}
PAGES |= {"ask_for_a_person", "stop_waiting"}
PAGES |= {"connections", "disconnect"}
PAGES |= {"prepare_for_files", "attach", "file", "file_preview"}


def person_of(token: str) -> User | None:
    owner = tokens.owner_of(token)
    return owner if owner and owner.website_id else None


class Middleware:
    """Put it before the middleware that reads cookies."""

    def __init__(self, respond: Callable[[Any], HttpResponse]) -> None:
        self.respond = respond

    def __call__(self, request: Any) -> HttpResponse:
        if TOKEN_HEADER not in request.headers:
            return self.respond(request)
        # The same browser may be signed in to the site itself, which must play no part.
        request.COOKIES = {time_zones.COOKIE: request.headers.get(ZONE_HEADER, "")}
        response = self.respond(request)
        response.cookies.clear()
        return response

    def process_view(
        self, request: Any, view: Any, arguments: Any, options: Any
    ) -> HttpResponse | None:
        """Call the view here, before the CSRF check: no other site can have this header sent."""
        if TOKEN_HEADER not in request.headers:
            return None
        if request.resolver_match.view_name not in PAGES:
            return HttpResponse(status=404)
        if not (person := person_of(request.headers[TOKEN_HEADER])):
            return HttpResponse(status=401)
        request.user = person
        return view(request, *arguments, **options)


class SocketSignIn:
    """A socket's token. The page sends a new one before this one expires."""

    def __init__(self, token: str) -> None:
        self.token = token
        self.user_id: int | None = None

    def user(self) -> User:
        person = person_of(self.token)
        if not person or self.user_id not in {None, person.pk}:
            raise Forbidden
        self.user_id = person.pk
        return person

    def renew(self, token: str) -> None:
        self.token = token


def with_token(scope: dict[str, Any]) -> dict[str, Any]:
    """The scope of a socket, signed in by its token if it has one.

    That comes as a subprotocol, since a browser can set no header, and addresses get logged.
    """
    match scope.get("subprotocols"):
        case [first, token] if first == SUBPROTOCOL:
            query = dict(parse_qsl(scope["query_string"].decode("latin-1")))
            names = {settings.LANGUAGE_COOKIE_NAME: "language", time_zones.COOKIE: "zone"}
            cookies = (f"{name}={quote(query.get(key, ''), '/+')}" for name, key in names.items())
            headers = [pair for pair in scope["headers"] if pair[0] != b"cookie"]
            headers.append((b"cookie", "; ".join(cookies).encode()))
            return scope | {"headers": headers, "sign_in": SocketSignIn(token)}
    return scope
