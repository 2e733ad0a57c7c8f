"""The HTTP API's frame: token authentication, exact JSON and error responses."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI, Swagger
from ninja.errors import ValidationError
from ninja.parser import Parser
from ninja.renderers import BaseRenderer
from ninja.security import HttpBearer

from agentsite.accounts import api as users
from agentsite.accounts import tokens
from agentsite.gateway import api as gateway
from agentsite.gateway import visits
from agentsite.server import admission
from agentsite.websites import cors
from agentsite.websites.api import router as sessions
from audit.lib.text import to_json
from chat.api import attachments, connections, handoffs
from chat.api.routes import router
from chat.api.stream import Bearer
from chat.exceptions import Refused, TooFast
from tools_admin.lib import json_input


class TokenAuth(HttpBearer):
    def authenticate(self, request: Any, token: str) -> Any:
        if not (row := tokens.find(token)):
            return None
        cors.check_session(request, row.user)
        request.bearer = Bearer(lambda: bool(tokens.find(token)), row.expires_at)
        return row.user


def refusing_unknown_parameters(operation: Callable[..., Any]) -> Callable[..., Any]:
    """Refuse those that the operation's `query` lacks: an ignored filter would look applied."""

    @wraps(operation)
    def checked(request: HttpRequest, **arguments: Any) -> Any:
        problem = {"type": "extra_forbidden", "msg": "Extra inputs are not permitted"}
        known = type(arguments["query"]).model_fields if "query" in arguments else ()
        if unknown := [name for name in request.GET if name not in known]:
            raise ValidationError([problem | {"loc": ["query", name]} for name in unknown])
        return operation(request, **arguments)

    return checked


class ExactParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return json_input.parse(request.body)


class ExactRenderer(BaseRenderer):
    """Writes JSON in which numbers keep their digits."""

    media_type = "application/json"

    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> str:
        return to_json(data)


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Any) -> str:
        """Generated clients name their methods by these, so they do not follow a module's name."""
        return super().get_openapi_operation_id(operation).replace("_routes_", "_")


class LocalSwagger(Swagger):
    """The API's own page, with nothing from a CDN although Ninja is not an installed app."""

    template_cdn = str(settings.NINJA / "templates" / Swagger.template)


api = Api(
    title="Agentsite",
    version="1",
    description="Get a token with `agentsite adduser NAME --token`.",
    auth=TokenAuth(),
    parser=ExactParser(),
    renderer=ExactRenderer(),
    # By default the page would send our address to an online validator.
    docs=LocalSwagger(settings={"validatorUrl": None}),
)
api.add_decorator(refusing_unknown_parameters)
api.add_router("", router)
api.add_router("", gateway.router)
api.add_router("", attachments.router)
api.add_router("", handoffs.router)
api.add_router("", connections.router)
api.add_router("", sessions)
api.add_router("", users.router)


@api.exception_handler(Refused)
def refused(request: HttpRequest, refusal: Any) -> HttpResponse:
    headers = {"Retry-After": refusal.retry_after} if isinstance(refusal, TooFast) else {}
    return JsonResponse({"detail": str(refusal)}, status=refusal.status, headers=headers)


@api.exception_handler(gateway.NoToolsToken)
def no_tools_token(request: HttpRequest, error: Any) -> HttpResponse:
    return visits.unauthorized(request, None)


@api.exception_handler(OperationalError)
def unavailable(request: HttpRequest, error: Any) -> HttpResponse:
    return admission.unavailable(error)


@api.exception_handler(RequestDataTooBig)
def too_big(request: HttpRequest, error: Any) -> HttpResponse:
    return admission.too_big()


@csrf_exempt
def not_found(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"detail": "There is nothing at this address."}, status=404)
