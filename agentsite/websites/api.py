"""The API's operations for sessions."""

from datetime import datetime
from typing import Any

from django.http import HttpResponse
from django.utils.translation import gettext as _
from ninja import Router, Schema, Status

from agentsite.accounts import throttle
from agentsite.websites import cors, identity, sessions
from audit.lib.text import storable
from chat.api.shapes import Body
from tools_admin.models import Website

router = Router(tags=["Sessions"])


class NewSession(Body):
    website: str
    token: str | None = None
    visitor: str | None = None


class SessionView(Schema):
    token: str
    expires_at: datetime
    expires_in: int
    person: str


@router.post("/sessions", response={201: SessionView}, auth=None)
def open_session(request: Any, response: HttpResponse, body: NewSession) -> Any:
    """Exchanges a website's JWT for a bearer token. 401 with the reason for any flaw.

    With no `token` it is a visitor's session. With a visitor's bearer token as `visitor` beside a
    `token`, that visitor's conversations are carried over.
    """
    response["Cache-Control"] = "no-store"
    try:
        return Status(201, session_for(request, body))
    except identity.Refusal as refusal:
        request.why_refused = str(refusal)
        raise


def session_for(request: Any, body: NewSession) -> sessions.Session:
    if not (website := Website.objects.filter(name=storable(body.website)).first()):
        raise identity.Refusal(_("There is no website of that name."))
    if why := cors.why_not(request, website):
        raise identity.Refusal(why)
    if body.token is None:
        return sessions.visit(website, throttle.network_of(request))
    return sessions.sign_in(website, body.token, storable(body.visitor or ""))


@router.delete("/sessions/current", response={204: None})
def end_session(request: Any) -> Any:
    """Ends the caller's session, and closes its sockets."""
    sessions.end(request.auth, request.headers["Authorization"].partition(" ")[2])
    return Status(204, None)
