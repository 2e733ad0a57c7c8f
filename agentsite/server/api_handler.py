"""Serving the API under ASGI, with one visit to a thread for each request.

Django's own handler starts a thread for a request, goes back and forth between it and the event
loop, and keeps it until the response ends. For an event stream that is hours.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler, get_script_prefix
from django.http import HttpResponse, HttpResponseBase
from django.urls import set_script_prefix

from tools_admin.lib import threads

T = TypeVar("T")


class HandOver(HttpResponse):
    """A view's way to leave a request to an ASGI application, which is given the body again."""

    def __init__(self, application: Callable[..., Awaitable[None]], body: bytes) -> None:
        super().__init__()
        self.application = application
        self.unread = [{"type": "http.request", "body": body}]

    async def run(self, scope: Any, receive: Any, send: Any) -> None:
        async def again() -> Any:
            return self.unread.pop() if self.unread else await receive()

        await self.application(scope, again, send)


class ApiHandler(ASGIHandler):
    """The same middleware and views, called as a WSGI server would call them."""

    def __init__(self) -> None:
        self.load_middleware(is_async=False)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            body = await self.read_body(receive)
        except RequestAborted:
            return
        response = await in_thread(self.respond, scope, body)
        if isinstance(response, HandOver):
            return await response.run(scope, receive, send)
        if not response.streaming:
            return await self.send_response(response, send)
        sending = asyncio.create_task(self.send_response(response, send))
        leaving = asyncio.create_task(receive())  # Only `http.disconnect` is left to come.
        try:
            await asyncio.wait([sending, leaving], return_when=asyncio.FIRST_COMPLETED)
            if sending.done():
                sending.result()
        finally:
            sending.cancel()
            leaving.cancel()
            threads.in_background(response.close)

    def respond(self, scope: Any, body: Any) -> HttpResponseBase:
        with body:
            set_script_prefix(get_script_prefix(scope))
            request, refusal = self.create_request(scope, body)
            response = self.get_response(request) if request else refusal
            assert response
            if not response.streaming:
                response.close()
            return response


async def in_thread(work: Callable[..., T], *arguments: Any) -> T:
    """The work goes on, and gives back its database connection, even if the caller leaves."""
    return await asyncio.wrap_future(threads.in_background(work, *arguments))
