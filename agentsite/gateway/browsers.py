"""Letting MCP clients that are web pages, at the origins that the settings list, call `/mcp/`."""

from typing import Any

from django.conf import settings


def with_cors(application: Any) -> Any:
    """It goes around the ASGI application, since the SDK's answers pass no Django middleware."""
    if not settings.AGENTSITE_GATEWAY_ORIGINS:
        return application
    from starlette.middleware.cors import CORSMiddleware

    return CORSMiddleware(
        application,
        allow_origins=settings.AGENTSITE_GATEWAY_ORIGINS,
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["*"],
        expose_headers=["WWW-Authenticate", "Retry-After"],
    )
