"""The ASGI application: pages, and WebSockets from the site's own origin."""

import asyncio
import os
from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.security.websocket import WebsocketDenier
from channels.sessions import CookieMiddleware
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.http.request import split_domain_port, validate_host
from django.template import engines
from django.urls import re_path, reverse

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agentsite.settings")
pages = get_asgi_application()

# These need the apps that the line above loads.
import agentsite.celery  # noqa: E402, F401
from agentsite.gateway.browsers import with_cors  # noqa: E402
from agentsite.server.api_handler import ApiHandler  # noqa: E402
from agentsite.websites.widget_sign_in import with_token  # noqa: E402
from chat.urls import socket_patterns  # noqa: E402

# Commands leave these unloaded, but no visitor should wait for them.
reverse("landing")
engines.all()

api = ApiHandler()
refuse = WebsocketDenier.as_asgi()
sockets = CookieMiddleware(URLRouter([*socket_patterns, re_path("", refuse)]))


async def same_origin_sockets(scope: dict[str, Any], receive: Any, send: Any) -> None:
    """Refuse sockets from any other origin, even another port, which gets the same cookies."""
    headers = dict(scope["headers"])
    origin, host = (headers.get(name, b"").decode("latin-1") for name in [b"origin", b"host"])
    is_ours = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
    own_origins = [f"http://{host}", f"https://{host}", settings.AGENTSITE_URL]
    allowed = is_ours and origin and origin in own_origins
    await (sockets if allowed else refuse)(with_token(scope), receive, send)


def heedless_of_leaving(receive: Any) -> Any:
    """Once a request is whole, do not tell Django that its caller has left.

    It would drop the answer to what was done, which a second click waits for: see `submit_once`.
    """
    is_whole = False

    async def receive_body() -> Any:
        nonlocal is_whole
        if is_whole:
            await asyncio.Future()  # Django cancels this when it has answered.
        message = await receive()
        is_whole = not message.get("more_body")
        return message

    return receive_body


async def pages_behind_proxy(scope: Any, receive: Any, send: Any) -> None:
    """Serve pages, taking an https site's requests as secure unless the proxy says otherwise.

    So a proxy that says nothing causes no endless redirect, and probes can use plain loopback.
    """
    if settings.SECURE_SSL_REDIRECT:
        scope = scope | {"scheme": "https"}
    if scope["path"].startswith("/mcp/"):
        return await with_cors(api)(scope, receive, send)
    if scope["path"].startswith("/api/"):
        return await api(scope, receive, send)
    if scope["method"] == "POST":
        receive = heedless_of_leaving(receive)
    # Daphne cancels a request whose caller has left, and Django would then never give its
    # database connection back to the pool.
    await asyncio.shield(pages(scope, receive, send))


application = ProtocolTypeRouter({"http": pages_behind_proxy, "websocket": same_origin_sockets})
