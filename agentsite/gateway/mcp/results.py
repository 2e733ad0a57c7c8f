"""A call's outcome as a tool's result, and its link as a question that the client asks."""

from typing import Any

from django.utils.translation import gettext_lazy
from mcp import types
from mcp.server.context import ServerRequestContext

from agentsite.gateway import visits
from agentsite.gateway.mcp import files
from agentsite.server.api_handler import in_thread
from audit.lib.text import to_json
from chat.actions import gateway
from chat.calls import display
from chat.models import Call
from tools_admin.definitions.tool_and_agent import WAIT, digest

Context = ServerRequestContext[Any, Any]

# The key in a result's `_meta` under which a program finds the call.
ABOUT_THE_CALL = "agentsite/call"
HOW_TO_WAIT = f"To learn how it ends, call {WAIT} with this call_id."
NO_ERROR = {Call.Status.DONE, Call.Status.WAITING, Call.Status.QUEUED, Call.Status.RUNNING}
TO_DO = {
    "user": gettext_lazy("“%s” needs your confirmation."),
    "auth": gettext_lazy("“%s” needs you to connect your account."),
    "answer": gettext_lazy("“%s” has a question for you."),
}


def visit_of(context: Context) -> visits.Visit:
    assert context.request
    return context.request.scope["visit"]


async def of_call(context: Context, call: Call) -> types.CallToolResult:
    """It has no `structuredContent`, in which the SDK would round numbers."""
    outcome = gateway.outcome(call)
    text = outcome.text
    if not outcome.is_over:
        warning = await in_thread(visits.warning_for, call)
        text = to_json(outcome.result | warning | {"next": HOW_TO_WAIT})
    elif text.startswith('"'):
        text = outcome.result
    content: list[types.ContentBlock] = [types.TextContent(text=text)]
    if visits.may_have_files(call):
        content += await in_thread(files.blocks_of, call, context.protocol_version)
    about = {"id": str(call.pk), "status": outcome.status}
    if outcome.link:
        about["link"] = outcome.link
    return types.CallToolResult(
        content=content, is_error=outcome.status not in NO_ERROR, _meta={ABOUT_THE_CALL: about}
    )


def of_refusal(why: str) -> types.CallToolResult:
    text = to_json({"status": "refused", "error": why})
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


def can_open_links(context: Context) -> bool:
    """Before 2026-07-28 a client says so only once, to a session, and none is kept."""
    able = context.session.client_capabilities
    return bool(able and able.elicitation and able.elicitation.url is not None)


def step_of(call: Call) -> str:
    """Names what the call waits for now, so that its user is sent to the link once for each."""
    return digest(list(map(str, call.state)))[:16]


def invitation(call: Call) -> types.ElicitRequest:
    """Whatever the client answers decides nothing. Only the page behind the link does."""
    outcome = gateway.outcome(call)
    message = TO_DO[outcome.awaiting] % display.title_of_call(call)
    return types.ElicitRequest(
        params=types.ElicitRequestURLParams(message=message, url=outcome.link)
    )
