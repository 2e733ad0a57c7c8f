"""The API's operations for outside agents. They alone take a token of scope `tools`."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, Literal
from uuid import UUID

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from ninja import Field, Query, Router, Schema
from ninja.security import HttpBearer

from agentsite.accounts import tokens
from agentsite.gateway import visits
from agentsite.gateway.visits import Visit
from agentsite.server.api_handler import in_thread
from audit.lib.text import to_json
from chat.actions import gateway
from chat.api import content
from chat.api.attachments import DOWNLOAD
from chat.api.shapes import AttachmentView, Body, PublicStatus
from chat.exceptions import Refused
from chat.models import Call
from chat.views import files

JSON = "application/json; charset=utf-8"


class NoToolsToken(Exception):
    """Answered with `visits.unauthorized`."""


class ToolsToken(HttpBearer):
    openapi_description = "Get one with `agentsite adduser NAME --token --scope tools`."

    def __call__(self, request: HttpRequest) -> Visit:
        return self.authenticate(request, visits.token_in(request))

    def authenticate(self, request: HttpRequest, token: str) -> Visit:
        if not (token and (caller := tokens.caller_of(token))):
            raise NoToolsToken
        return Visit(caller, "api", caller.agent_name)


router = Router(auth=ToolsToken(), tags=["Gateway"])


class ToolView(Schema):
    name: str
    description: str
    parameters: dict[str, Any]


class Tools(Schema):
    items: list[ToolView]


class NewCall(Body):
    agent: str
    tool: str
    arguments: dict[str, Any] = {}
    key: str = ""


class Waiting(Schema):
    wait: float = Field(0, ge=0, le=visits.LONGEST_WAIT_SECONDS)


class GatewayCall(Schema):
    id: UUID
    tool: str
    arguments: dict[str, Any]
    status: PublicStatus
    result: Any = None
    error: str | None = None
    advice: str | None = None
    awaiting: Literal["user", "staff", "auth", "answer"] | None = None
    link: str | None = None
    warning: str | None = None
    attachments: list[AttachmentView] | None = None


@router.get("/agents/{name}/tools", response=Tools)
def list_tools(request: Any, name: str) -> Any:
    """The caller's tools, as a model would see them. 404 unless the agent has `gateway` on."""
    request.auth.check_agent(name)
    return {
        "items": [
            {"name": one.name, "description": one.description, "parameters": one.model_parameters}
            for one in gateway.tools(request.auth.user, name)
        ]
    }


@router.post("/calls", response={202: GatewayCall})
def make_call(request: Any, body: NewCall) -> Any:
    """A read comes back done, and a call that needs a person comes back waiting.

    The same `key` gives the same call; with other arguments, 409. 429 past the rate limit.
    """
    visit: Visit = request.auth
    call = visit.call(body.agent, body.tool, to_json(body.arguments), body.key)
    if gateway.is_at_rest(call):
        return HttpResponse(as_json(call), JSON, status=202)
    return after(partial(visit.wait, call, visits.USUAL_WAIT_SECONDS), call, status=202)


@router.get("/calls/{uuid:id}", response=GatewayCall)
def read_call(request: Any, id: UUID, query: Query[Waiting]) -> Any:
    """With `wait`, it answers within that many seconds, once the call ends or has a new `link`."""
    visit: Visit = request.auth
    call = visit.get(id)
    if gateway.is_over(call) or not query.wait:
        return HttpResponse(as_json(call), JSON)
    return after(partial(visit.wait_for_news, call, query.wait), call, status=200)


@router.get("/calls/{uuid:id}/attachments/{uuid:file_id}", openapi_extra=DOWNLOAD)
def fetch_returned_file(request: Any, id: UUID, file_id: UUID) -> Any:
    """A file that the call's tool has returned."""
    file = request.auth.file(id, file_id)
    return files.served(request.auth.user, file.conversation_id, file.pk, is_preview=False)


def as_json(call: Call) -> str:
    outcome = gateway.outcome(call)
    told = outcome.result
    shown = {
        "id": call.pk,
        "tool": call.name,
        "arguments": call.arguments,
        "status": outcome.status,
    }
    if outcome.status == Call.Status.DONE:
        return to_json(shown | {"result": told} | content.of_files(visits.files_of(call)))
    more = {key: told.get(key) for key in ["error", "advice"]}
    more |= {"awaiting": outcome.awaiting, "link": outcome.link} | visits.warning_for(call)
    return to_json(shown | {key: value for key, value in more.items() if value})


def after(wait: Callable[[], Awaitable[Call]], call: Call, status: int) -> HttpResponseBase:
    """Answer once the wait is over. It is a stream of one piece, so that no thread waits."""
    before = as_json(call)

    async def body() -> AsyncIterator[str]:
        text = before
        # The status line has left. The caller's next request will be told what is wrong.
        with suppress(Refused, DatabaseError):
            text = await in_thread(as_json, await wait())
        yield text

    return StreamingHttpResponse(body(), JSON, status=status)
