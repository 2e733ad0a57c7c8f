"""Calls that take more than one request: those that stop for input, and those run as tasks."""

from typing import Any

from django.utils.translation import gettext_noop
from mcp import MCPError, types
from mcp.shared import inbound

from tools_admin import error_texts
from tools_admin.exceptions import InDoubt
from tools_admin.sources.mcp.exchange import MAX_QUESTIONS, Exchange

KEY_HEADER = "Idempotency-Key"
SHORTEST_PAUSE, USUAL_PAUSE, LONGEST_PAUSE = 0.05, 0.5, 5
NOT_GIVEN = gettext_noop("The tool stopped to ask for input that this application does not give.")
TOO_MANY = error_texts.TOO_MANY_QUESTIONS % {"most": MAX_QUESTIONS}


def result_of(
    exchange: Exchange, method: str, params: dict[str, Any], headers: dict[str, str]
) -> dict[str, Any]:
    """Send the call, and see it through to its result."""
    more: dict[str, Any] = {}
    for number in range(MAX_QUESTIONS + 1):
        own = dict(headers)
        if number and KEY_HEADER in own:
            # Under the same key, a gateway would give the question again.
            own[KEY_HEADER] += f"-{number}"
        result = send(exchange, method, params | more, own)
        match result:
            case {"resultType": "input_required"}:
                more = continuation(exchange, result)
            case {"resultType": "task", "taskId": str()}:
                return polled(exchange, result)
            case {"task": {"taskId": str(task)}} if "task" in params:
                return exchange.request("tasks/result", {"taskId": task})
            case _:
                return result
    raise InDoubt(TOO_MANY)


def send(
    exchange: Exchange, method: str, params: dict[str, Any], headers: dict[str, str]
) -> dict[str, Any]:
    try:
        return exchange.request(method, params, headers=headers, is_call=True)
    except MCPError as error:
        # An earlier revision's way to say that the user must visit a page first.
        match error.code, error.data:
            case types.URL_ELICITATION_REQUIRED, {"elicitations": [_, *_] as pages}:
                if all(exchange.ask(page)["action"] == "accept" for page in pages):
                    said = "The user had to visit a page first, and says that this is now done."
                    raise MCPError(error.code, said) from None
        raise


def continuation(exchange: Exchange, result: dict[str, Any]) -> dict[str, Any]:
    """What to add to the call for the server to go on with it."""
    state = {"requestState": result["requestState"]} if "requestState" in result else {}
    if requests := result.get("inputRequests"):
        return state | {"inputResponses": answers_to(exchange, requests)}
    if not (state and exchange.is_read):  # With nothing answered, it would be sent twice.
        raise InDoubt(NOT_GIVEN)
    exchange.pause(SHORTEST_PAUSE)
    return state


def answers_to(exchange: Exchange, requests: Any) -> dict[str, Any]:
    if not isinstance(requests, dict) or not all(
        isinstance(one, dict) and one.get("method") == "elicitation/create"
        for one in requests.values()
    ):
        raise InDoubt(NOT_GIVEN)
    if len(requests) > exchange.questions_left:
        raise InDoubt(TOO_MANY)
    return {key: exchange.ask(one.get("params")) for key, one in requests.items()}


def polled(exchange: Exchange, task: dict[str, Any]) -> dict[str, Any]:
    """Follow a task of the tasks extension until it ends."""
    named = {"taskId": task["taskId"]}
    headers = {inbound.MCP_NAME_HEADER: inbound.encode_header_value(task["taskId"])}
    answered: set[str] = set()
    while True:
        task = exchange.request("tasks/get", named, headers=headers)
        match task:
            case {"status": "completed", "result": dict(result)}:
                return result
            case {"status": "input_required", "inputRequests": dict(requests)}:
                if new := {key: one for key, one in requests.items() if key not in answered}:
                    answers = {"inputResponses": answers_to(exchange, new)}
                    exchange.request("tasks/update", named | answers, headers=headers)
                    answered |= new.keys()
            case {"status": "failed", "error": {"code": int(code), "message": str(message)}}:
                raise MCPError(code, message)
            case _ if task.get("status") not in ("working", "input_required"):
                raise MCPError(types.INTERNAL_ERROR, f"Its task ended as {task.get('status')}.")
        wish = task.get("pollIntervalMs")
        seconds = wish / 1000 if isinstance(wish, int | float) else USUAL_PAUSE
        exchange.pause(min(LONGEST_PAUSE, max(SHORTEST_PAUSE, seconds)))
