"""What a client calls by itself: the discovery documents, registration, tokens and revocation."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods
from pydantic import ValidationError

from agentsite.accounts.models import Scope
from agentsite.accounts.oauth import addresses, clients
from audit import log

View = Callable[..., HttpResponse]
GRANT_TYPES = ["authorization_code", "refresh_token"]
HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Headers": "Authorization, *",
    "Access-Control-Max-Age": "600",
    "Cache-Control": "no-store",
}


def for_any_origin(method: str) -> Callable[[View], View]:
    """A client in a browser may call it from any page, since cookies play no part."""

    def decorate(view: View) -> View:
        @csrf_exempt
        @require_http_methods([method, "OPTIONS"])
        @wraps(view)
        def opened(request: HttpRequest, **arguments: Any) -> HttpResponse:
            is_preflight = request.method == "OPTIONS"
            response = HttpResponse(status=204) if is_preflight else view(request, **arguments)
            for name, value in HEADERS.items():
                response[name] = value
            return response

        return opened

    return decorate


@for_any_origin("GET")
def resource_metadata(request: HttpRequest, agent_name: str) -> HttpResponse:
    """RFC 9728. It answers for any name, so that it tells nobody which agents exist."""
    issuer = addresses.issuer(request.get_host())
    return JsonResponse(
        {
            "resource": issuer + addresses.path_of(agent_name),
            "resource_name": settings.AGENTSITE_NAME,
            "authorization_servers": [issuer],
            "scopes_supported": [Scope.TOOLS],
            "bearer_methods_supported": ["header"],
        }
    )


@for_any_origin("GET")
def server_metadata(request: HttpRequest) -> HttpResponse:
    """RFC 8414."""
    issuer = addresses.issuer(request.get_host())
    return JsonResponse(
        {
            "issuer": issuer,
            "authorization_endpoint": issuer + reverse("oauth_authorize"),
            "token_endpoint": issuer + reverse("oauth_token"),
            "registration_endpoint": issuer + reverse("oauth_register"),
            "revocation_endpoint": issuer + reverse("oauth_revoke"),
            "scopes_supported": [Scope.TOOLS],
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": GRANT_TYPES,
            "token_endpoint_auth_methods_supported": ["none"],
            "revocation_endpoint_auth_methods_supported": ["none"],
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": True,
            "client_id_metadata_document_supported": settings.AGENTSITE_FETCH_CLIENTS,
        }
    )


def refusal(error: str, why: str) -> HttpResponse:
    return JsonResponse({"error": error, "error_description": why}, status=400)


@for_any_origin("POST")
def register(request: HttpRequest) -> HttpResponse:
    """RFC 7591. It stores nothing: see `clients`."""
    try:
        client = clients.Client.model_validate_json(request.body)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "body"
        return refusal("invalid_client_metadata", f"{field}: {first['msg']}")
    if not all(map(clients.is_usable, client.redirect_uris)):
        why = "Each must be https, http on loopback, or an app's own scheme, with no fragment."
        return refusal("invalid_redirect_uri", why)
    if len(client.registered_id) > clients.LONGEST_ID:
        return refusal("invalid_client_metadata", "The redirect_uris are too long in all.")
    fixed = {
        "client_id": client.registered_id,
        "token_endpoint_auth_method": "none",
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
        "scope": Scope.TOOLS,
    }
    return JsonResponse(client.model_dump(exclude_none=True) | fixed, status=201)


def exchange(request: HttpRequest) -> Any:
    from agentsite.accounts.oauth.protocol import Exchange

    return Exchange(addresses.issuer(request.get_host()))


@for_any_origin("POST")
def token(request: HttpRequest) -> HttpResponse:
    status, body = exchange(request).give_tokens(request.POST.urlencode())
    if status == 400:
        log.record_denial(log.VISITOR, request.path, json.loads(body)["error"])
    return HttpResponse(body, "application/json", status)


@for_any_origin("POST")
def revoke(request: HttpRequest) -> HttpResponse:
    status, body = exchange(request).revoke(request.POST.urlencode())
    return HttpResponse(body, "application/json", status)
