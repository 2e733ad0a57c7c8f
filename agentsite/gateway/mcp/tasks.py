"""The protocol's extension for tasks. A task is a call under its own id, with no state besides."""

from contextlib import suppress
from typing import Any

from mcp import MCPError, Method, types
from mcp.server import Server
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ConfigDict

from agentsite.gateway.mcp import results
from agentsite.gateway.mcp.results import Context
from agentsite.server.api_handler import in_thread
from chat.actions import approvals, gateway
from chat.exceptions import Conflict
from chat.models import Call

EXTENSION = "io.modelcontextprotocol/tasks"
# How soon a client should ask again: while a person decides, and while a tool runs.
POLL_MS, BUSY_POLL_MS = 2000, 500


class TaskParams(types.RequestParams):
    task_id: str


class Answer(types.Result):
    """The SDK has no types for this extension."""

    model_config = ConfigDict(extra="allow")


def are_wanted(context: Context) -> bool:
    able = context.session.client_capabilities
    return bool(able and able.extensions and EXTENSION in able.extensions)


def created(context: Context, call: Call) -> dict[str, Any]:
    return {"resultType": "task"} | as_task(context, call)


def as_task(context: Context, call: Call) -> dict[str, Any]:
    outcome = gateway.outcome(call)
    task = {
        "taskId": str(call.pk),
        "createdAt": call.created_at.isoformat(),
        "lastUpdatedAt": (call.ended_at or call.created_at).isoformat(),
        "ttlMs": None,
        "pollIntervalMs": POLL_MS if gateway.is_at_rest(call) else BUSY_POLL_MS,
    }
    if outcome.is_over and outcome.status != Call.Status.CANCELLED:
        return task | {"status": "completed"}
    if outcome.is_over:
        status = "cancelled"
    else:
        status = "input_required" if outcome.link and results.can_open_links(context) else "working"
    message = f"{outcome.result['error']} {outcome.link}".strip()
    return task | {"status": status, "statusMessage": message}


async def named(context: Context, params: TaskParams) -> Call:
    if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
        raise MCPError(types.METHOD_NOT_FOUND, "Method not found", context.method)
    if not are_wanted(context):
        needed: dict[str, Any] = {"requiredCapabilities": {"extensions": {EXTENSION: {}}}}
        message = f"The client has not declared {EXTENSION}."
        raise MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, message, needed)
    return await in_thread(results.visit_of(context).get, params.task_id)


async def get(context: Context, params: TaskParams) -> Answer:
    call = await named(context, params)
    task = as_task(context, call)
    if task["status"] == "completed":
        task["result"] = as_data(await results.of_call(context, call))
    elif task["status"] == "input_required":
        task["inputRequests"] = {results.step_of(call): as_data(results.invitation(call))}
    return Answer(**task)


async def update(context: Context, params: TaskParams) -> Answer:
    """The client can only say whether its user opened the link, which decides nothing."""
    await named(context, params)
    return Answer()


async def cancel(context: Context, params: TaskParams) -> Answer:
    """Withdraws a call that waits for a person. Any other goes on."""
    call = await named(context, params)
    with suppress(Conflict):
        await in_thread(approvals.withdraw, results.visit_of(context).user, call.pk)
    return Answer()


def as_data(model: types.CallToolResult | types.ElicitRequest) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def add_to(server: Server[Any]) -> None:
    server.extensions[EXTENSION] = {}
    for handler in [get, update, cancel]:
        method = Method(f"tasks/{handler.__name__}", TaskParams, Answer, name_param="taskId")
        server.add_method(method, handler)
