"""Listing an MCP server's tools, and calling one."""

from contextlib import suppress
from typing import Any

from django.utils.translation import gettext_noop
from jiter import from_json
from mcp.shared import inbound

from tools_admin import error_texts
from tools_admin.definitions.connection import Access
from tools_admin.definitions.proposal import Proposal
from tools_admin.definitions.result_fields import Note
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import InDoubt, Unavailable
from tools_admin.lib import json_input
from tools_admin.sources import decoding, last_check, questions
from tools_admin.sources.answers import passed_on
from tools_admin.sources.mcp import failures, proposals, resources, results, rounds
from tools_admin.sources.mcp.exchange import Exchange
from tools_admin.sources.mcp.wire import Wire
from tools_admin.sources.returned_files import Returned

MAX_TOOLS = 2000
MAX_PAGES = 200
LIST_BYTES = 10_000_000
LIST_SECONDS = 60
# Room for the message around a result.
ENVELOPE_BYTES = 65_536
KEY_IN_META = "agentsite/idempotency-key"


def propose(access: Access) -> list[Proposal]:
    """Every tool that the server has, or `Unavailable`: never a part of the list.

    It has a session of its own, since a kept one may be of a program that has been replaced.
    """
    exchange = Exchange(access, LIST_SECONDS, LIST_BYTES)
    try:
        tools = exchange.run(lambda: all_tools(exchange, exchange.deadline), keep=False)
    except Exception as error:
        raise failures.never_sent(error, exchange) from None
    found = proposals.proposals(tools, exchange.secrets)
    has_resources = exchange.session.capabilities.get("resources") is not None
    return [*found, resources.proposal()] if has_resources else found


def all_tools(exchange: Exchange, until: float) -> list[Any]:
    tools: list[Any] = []
    cursors: list[Any] = []
    bytes_left = LIST_BYTES
    for _ in range(MAX_PAGES):
        params = {"cursor": cursors[-1]} if cursors else {}
        page = exchange.request("tools/list", params, until=until, max_bytes=bytes_left)
        if not isinstance(page.get("tools"), list):
            raise Unavailable(gettext_noop("The MCP server's answer is not a list of tools."))
        # Some servers end with an empty cursor, and take it to mean the first page.
        if cursors[-1:] != [""] or page["tools"] != tools[: len(page["tools"])]:
            tools += page["tools"]
        if len(tools) > MAX_TOOLS:
            raise Unavailable(error_texts.MCP_MANY_TOOLS % {"most": f"{MAX_TOOLS:,}"})
        cursor, bytes_left = page.get("nextCursor"), exchange.wire.bytes_left
        if cursor is None or cursor in cursors:
            return tools
        cursors.append(cursor)
    raise Unavailable(error_texts.MCP_MANY_PAGES % {"most": MAX_PAGES})


def call(
    access: Access,
    definition: Definition,
    arguments: dict[str, Any],
    key: str,
    max_bytes: int,
    ask: questions.Ask = questions.nobody_to_ask,
    returned: Returned | None = None,
    may_send: last_check.MaySend = last_check.always,
) -> tuple[Any, bool]:
    """Return the answer, and whether it was cut at `max_bytes`. Files go to `returned`."""
    exchange = Exchange(
        access,
        definition.timeout,
        max_bytes + ENVELOPE_BYTES,
        is_read=definition.is_read,
        ask=ask,
        may_send=may_send,
    )
    try:
        result = exchange.run(lambda: send(exchange, definition, arguments, key), keep=True)
    except Exception as error:
        result, is_cut = result_begun(exchange.wire), True
        if not (exchange.is_sent and result):
            raise failures.of_call(error, exchange, definition) from None
    else:  # Whatever came after a whole result does not make it a cut one.
        result, is_cut = as_written(exchange.wire, result), False
    # The flag that marks a failure may be in the part that was not read.
    if is_cut and not definition.is_read and "isError" not in result:
        raise InDoubt(
            gettext_noop("The MCP server's answer was too long to tell how the call ended.")
        )
    if definition.remote == resources.REMOTE:
        result = resources.as_tool_result(result)
    if returned and not (is_cut or definition.keep or result.get("isError")):
        result = results.without_files(result, definition, exchange.secrets, returned)
    answer = results.answer_in(result, definition, exchange.secrets)
    # What was sent within the cap stays whole, though it may grow when it is written again.
    cap = max_bytes if is_cut or exchange.wire.bytes_left < ENVELOPE_BYTES else None
    return passed_on(answer, definition.keep, exchange.secrets, cut=is_cut, max_bytes=cap)


def send(
    exchange: Exchange, definition: Definition, arguments: dict[str, Any], key: str
) -> dict[str, Any]:
    if definition.remote == resources.REMOTE:
        return rounds.result_of(exchange, "resources/read", {"uri": arguments.get("uri")}, {})
    params: dict[str, Any] = {"name": definition.remote, "arguments": arguments}
    headers = mirrored_headers(definition, arguments)
    if not definition.is_read:
        headers[rounds.KEY_HEADER] = key
        params["_meta"] = {KEY_IN_META: key}
    if definition.remote in task_tools(exchange):
        params["task"] = {}
    return rounds.result_of(exchange, "tools/call", params, headers)


def task_tools(exchange: Exchange) -> set[str]:
    """In the revision of 2025-11-25, a call must ask for a task if its tool's listing says so."""
    session = exchange.session
    if session.task_tools is None:
        names = set()
        if "tasks" in session.capabilities and not session.is_current_revision:
            for tool in all_tools(exchange, exchange.ready_by):
                match tool:
                    case {"name": str(name), "execution": {"taskSupport": "required"}}:
                        names.add(name)
        session.task_tools = names
    return session.task_tools


def mirrored_headers(definition: Definition, arguments: dict[str, Any]) -> dict[str, str]:
    """A schema can ask for arguments to be repeated in headers. The reviewed one decides."""
    if inbound.find_invalid_x_mcp_header(definition.parameters):
        return {}
    return inbound.mcp_param_headers(inbound.x_mcp_header_map(definition.parameters), arguments)


def as_written(wire: Wire, result: dict[str, Any]) -> dict[str, Any]:
    """The result with its structure read again from the wire, for each number's own digits."""
    for _, body in wire.received:
        # In an event stream, the SDK puts a mark in place of each byte that it cannot decode.
        if isinstance(note := decoding.decoded(bytes(body), "utf-8", cut=True), Note):
            return {"content": [{"text": note}], "isError": result.get("isError")}
    if result.get("structuredContent") is not None:
        for message in wire.messages():
            with suppress(ValueError, LookupError, TypeError):
                exact = result_in(json_input.parse(message, strict=False), wire)
                return result | {"structuredContent": exact["structuredContent"]}
    return result


def result_begun(wire: Wire) -> dict[str, Any]:
    try:
        text = (wire.overflow or b"").decode(errors="ignore")
        parsed = from_json(text.encode(), partial_mode="trailing-strings", float_mode="decimal")
    except ValueError:
        return {}
    return result_in(parsed, wire)


def result_in(message: Any, wire: Wire) -> dict[str, Any]:
    """A task's state has the tool's result inside it."""
    for _ in range(2 if wire.method == "tasks/get" else 1):
        message = message.get("result") if isinstance(message, dict) else None
    return message if isinstance(message, dict) else {}
