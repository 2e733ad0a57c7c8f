"""Answering MCP's requests. Nothing is kept between two, so any web process can take the next."""

import asyncio
import logging
from functools import cache
from importlib import metadata
from typing import Any

from django.db import OperationalError
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.context import CallNext, HandlerResult
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import ValidationError

from agentsite.gateway import visits
from agentsite.gateway.mcp import files, listing, results, tasks
from agentsite.gateway.mcp.results import Context, visit_of
from agentsite.server.api_handler import in_thread
from chat.actions import gateway
from chat.exceptions import NotFound, Refused
from chat.models import Call
from tools_admin.definitions import arguments
from tools_admin.definitions.tool_and_agent import WAIT

logger = logging.getLogger(__name__)

INSTRUCTIONS = (
    "Some calls need a person. Such a call returns at once with the status `waiting`, and has not "
    f"been done. If it has a link, give that to the user. Then call {WAIT} for the outcome, and "
    "do not send the call again."
)
# The name of the one question that a client is ever asked.
LINK = "link"


class Manager(StreamableHTTPSessionManager):
    """It runs in a task of its own, since Daphne has no lifespan in which to run it."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(server, stateless=True, json_response=True)
        self.has_started = asyncio.Event()
        self.task = loop.create_task(self.run_forever())

    async def run_forever(self) -> None:
        try:
            async with self.run():
                self.has_started.set()
                await asyncio.Future()
        finally:
            manager_on.cache_clear()  # The next request starts another.


manager_on = cache(Manager)


async def answer(
    visit: visits.Visit, written: str | None, scope: Any, receive: Any, send: Any
) -> None:
    """An ASGI application, given who has come and a tool call's arguments as they were written."""
    manager = manager_on(asyncio.get_running_loop())
    await manager.has_started.wait()
    await manager.handle_request(scope | {"visit": visit, "arguments": written}, receive, send)


async def explaining(ctx: Context, call_next: CallNext) -> HandlerResult:
    """Say why a request was refused. The text of any other error stays in the server's log."""
    try:
        return await call_next(ctx)
    except (MCPError, ValidationError):
        raise
    except Refused as refusal:
        code = types.INVALID_PARAMS if refusal.status < 500 else types.INTERNAL_ERROR
        uri = (ctx.params or {}).get("uri")
        raise MCPError(code, str(refusal), uri and {"uri": uri}) from None
    except OperationalError as error:
        logger.error("The database did not answer: %s", error)
        raise MCPError(types.INTERNAL_ERROR, "The database is busy or cannot be reached.") from None
    except Exception:
        logger.exception("An MCP request failed")
        raise MCPError(types.INTERNAL_ERROR, "The cause is in the server's log.") from None


async def list_tools(context: Context, params: Any) -> types.ListToolsResult:
    visit = visit_of(context)
    tools = await in_thread(listing.tools_of, visit.user, visit.agent_name)
    return types.ListToolsResult(tools=tools)


async def call_tool(context: Context, params: types.CallToolRequestParams) -> Any:
    assert context.request
    if (written := context.request.scope["arguments"]) is None:
        raise MCPError(types.INVALID_PARAMS, "The request is not standard JSON.")
    if params.name == WAIT:
        return await wait(context, written)
    if params.request_state:
        return await carry_on(context, params)
    visit = visit_of(context)
    try:
        call = await in_thread(visit.call, visit.agent_name, params.name, written)
    except NotFound:
        raise
    except Refused as refusal:  # A model can act on this one, so it is a result.
        return results.of_refusal(str(refusal))
    if not tasks.are_wanted(context):
        call = await visit.wait(call, visits.USUAL_WAIT_SECONDS)
    return await reply(context, call)


async def reply(context: Context, call: Call, asked: str = "") -> Any:
    """Tell of a call in the best way that the client has. `asked` is a step that it knows of."""
    link = gateway.outcome(call).link
    # A task would keep the link from a user whose client cannot open one.
    if gateway.is_over(call) or (link and not results.can_open_links(context)):
        return await results.of_call(context, call)
    # Only a result can tell the model that it may already have what it asks for.
    warning = {} if asked else await in_thread(visits.warning_for, call)
    if warning:
        return await results.of_call(context, call)
    if tasks.are_wanted(context):
        return tasks.created(context, call)
    if link and (step := results.step_of(call)) != asked:
        return types.InputRequiredResult(
            input_requests={LINK: results.invitation(call)}, request_state=f"{call.pk} {step}"
        )
    return await results.of_call(context, call)


async def carry_on(context: Context, params: types.CallToolRequestParams) -> Any:
    """The client is back from showing the link.

    Its state needs no signature: it only names a call, which must be the caller's own.
    """
    visit = visit_of(context)
    call_id, _, step = (params.request_state or "").partition(" ")
    call = await in_thread(visit.get, call_id)
    if call.name != params.name:
        raise MCPError(types.INVALID_PARAMS, "The requestState is that of another tool's call.")
    response = (params.input_responses or {}).get(LINK)
    if isinstance(response, types.ElicitResult) and response.action == "accept":
        call = await visit.wait(
            call,
            visits.USUAL_WAIT_SECONDS,
            lambda now: gateway.is_at_rest(now) and results.step_of(now) != step,
        )
    return await reply(context, call, asked=step)


async def wait(context: Context, written: str) -> types.CallToolResult:
    visit = visit_of(context)
    try:
        given = arguments.validated(listing.WAIT_TOOL, arguments.parse(written))
        call = await in_thread(visit.get, given["call_id"])
    except (arguments.BadArguments, NotFound) as error:
        return results.of_refusal(str(error))
    call = await visit.wait_for_news(call, given.get("seconds", visits.USUAL_WAIT_SECONDS))
    return await results.of_call(context, call)


async def list_resources(context: Context, params: Any) -> types.ListResourcesResult:
    """The only resources are files that tools return, and results link to those."""
    return types.ListResourcesResult(resources=[])


async def list_templates(context: Context, params: Any) -> types.ListResourceTemplatesResult:
    return types.ListResourceTemplatesResult(resource_templates=[])


async def read_resource(
    context: Context, params: types.ReadResourceRequestParams
) -> types.ReadResourceResult:
    file = await in_thread(files.read, visit_of(context), params.uri)
    return types.ReadResourceResult(contents=[file])


server: Server[Any] = Server(
    "agentsite",
    title="Agentsite",
    version=metadata.version("django-agentsite"),
    instructions=INSTRUCTIONS,
    # No tool has arguments in headers. Without this, every call would list the tools to find out.
    get_tool_input_schema=lambda name: None,
    on_list_tools=list_tools,
    on_call_tool=call_tool,
    on_list_resources=list_resources,
    on_list_resource_templates=list_templates,
    on_read_resource=read_resource,
)
server.middleware[:] = [explaining]
tasks.add_to(server)
