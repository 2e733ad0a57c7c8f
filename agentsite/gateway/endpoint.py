"""`/mcp/{agent}`: deciding whether a request is let in. The SDK then answers it."""

from functools import partial

import msgspec
from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt

from agentsite.accounts import tokens
from agentsite.gateway import visits
from agentsite.server import admission
from agentsite.server.api_handler import HandOver
from agentsite.websites import cors
from audit import log
from chat.actions import gateway
from chat.exceptions import Forbidden, Refused


class Params(msgspec.Struct):
    arguments: msgspec.Raw = msgspec.Raw()


class Message(msgspec.Struct):
    method: str = ""
    params: Params | None = None


def arguments_in(body: bytes) -> str | None:
    """A tool call's arguments just as they were written, since the SDK would round numbers.

    None for any other message, and for whatever is not standard JSON.
    """
    try:
        message = msgspec.json.decode(body, type=Message)
        if message.method != "tools/call" or not message.params:
            return None
        written = bytes(message.params.arguments).decode()
    except (ValueError, RecursionError):
        return None
    return "{}" if written in ("", "null") else written


@csrf_exempt
def view(request: HttpRequest, agent_name: str) -> HttpResponse:
    """The middleware has checked the Host header."""
    try:
        return admit(request, agent_name)
    except Refused as refusal:
        return JsonResponse({"detail": str(refusal)}, status=refusal.status)
    except RequestDataTooBig:
        return admission.too_big()
    except OperationalError as error:
        return admission.unavailable(error)


def admit(request: HttpRequest, agent_name: str) -> HttpResponse:
    origin = cors.foreign_origin(request)
    if origin and origin not in settings.AGENTSITE_GATEWAY_ORIGINS:
        log.record_denial(log.VISITOR, request.path, f"from a page of {origin}")
        raise Forbidden(_("Another site's pages cannot use this address."))
    token = visits.token_in(request)
    if not (token and (caller := tokens.caller_of(token, agent_name))):
        return visits.unauthorized(request, agent_name)
    arguments = arguments_in(request.body)
    if arguments is None:  # Making a call checks this by itself.
        gateway.agent_for(caller.user, agent_name)

    # The SDK takes a while to load, and this thread holds up nobody else.
    from agentsite.gateway.mcp import server

    visit = visits.Visit(caller, "mcp", agent_name)
    return HandOver(partial(server.answer, visit, arguments), request.body)
