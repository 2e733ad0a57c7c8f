"""Asking an MCP server through the SDK. Each use has its own connection, so users share nothing."""

import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import anyio
import httpx2
from jiter import from_json
from mcp import Client, ClientSession, MCPError, types
from mcp.shared import inbound

from tools_admin.definitions.connection import Access
from tools_admin.definitions.proposal import Proposal
from tools_admin.definitions.result_fields import Note
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import InDoubt, TryAgain, Unavailable
from tools_admin.lib import json_input
from tools_admin.sources import credentials, decoding, statuses
from tools_admin.sources.answers import excerpt, passed_on, quoted
from tools_admin.sources.mcp import proposals, results
from tools_admin.sources.mcp.transports import Wire, over_http, over_stdio
from tools_admin.sources.transport import LATE_SECONDS

MAX_TOOLS = 2000
MAX_PAGES = 200
LIST_BYTES = 10_000_000
LIST_SECONDS = 60
# Room for the handshake, and for the message around a result.
ENVELOPE_BYTES = 65_536
KEY_IN_META = "agentsite/idempotency-key"
NOT_CONNECTED = (httpx2.ConnectError, httpx2.ConnectTimeout)
# None of these proves that a tool did not run, since a tool can raise any of them after writing.
# The other codes also stand for a crash, or for an exchange that broke off.
REFUSING_CODES = {
    types.METHOD_NOT_FOUND,
    types.INVALID_PARAMS,
    types.HEADER_MISMATCH,
    types.MISSING_REQUIRED_CLIENT_CAPABILITY,
    types.UNSUPPORTED_PROTOCOL_VERSION,
    types.URL_ELICITATION_REQUIRED,
}

# The SDK's warnings quote addresses and messages, either of which may hold a secret.
for logger in ("mcp.client", "mcp.shared", "client"):
    logging.getLogger(logger).setLevel(logging.CRITICAL)


@dataclass
class RawResult(Exception):
    """Carries a result past the SDK's checks, which refuse all of it for one odd part."""

    result: dict[str, Any]


async def intercept(message: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
    result = await call_next(message)
    if message.method in {"tools/list", "tools/call"}:
        raise RawResult(result)
    return result


async def raw(request: Awaitable[object]) -> dict[str, Any]:
    try:
        await request
    except RawResult as carrier:
        return carrier.result
    raise AssertionError("The result was not intercepted.")


def propose(access: Access) -> list[Proposal]:
    """Every tool that the server has, or `Unavailable`: never a part of the list."""

    async def all_pages(session: ClientSession) -> list[Any]:
        tools: list[Any] = []
        cursors: list[str | None] = [None]
        for _ in range(MAX_PAGES):
            params = types.PaginatedRequestParams(cursor=cursors[-1])
            page = await raw(session.list_tools(params=params))
            if not isinstance(page.get("tools"), list):
                raise Unavailable("The MCP server's answer is not a list of tools.")
            tools += page["tools"]
            if len(tools) > MAX_TOOLS:
                raise Unavailable(f"The MCP server lists more than {MAX_TOOLS:,} tools.")
            cursor = page.get("nextCursor")
            if not cursor or cursor in cursors:
                return tools
            cursors.append(cursor)
        raise Unavailable(f"The MCP server's list of tools has more than {MAX_PAGES} pages.")

    headers, secrets = credentials.headers_for(access)
    wire = Wire(LIST_BYTES, connect_seconds=LIST_SECONDS / 2)
    try:
        tools = anyio.run(converse, access, headers, wire, LIST_SECONDS, all_pages)
    except Exception as error:
        raise Unavailable(cause(innermost(error), wire, secrets)) from None
    return proposals.proposals(tools, secrets)


def call(
    access: Access, definition: Definition, arguments: dict[str, Any], key: str, max_bytes: int
) -> tuple[Any, bool]:
    """Return the tool's answer, and whether it was cut at `max_bytes`."""
    started = time.monotonic()
    headers, secrets = credentials.headers_for(access)
    # Connecting must fail before the tool's timeout, while it is certain that nothing was sent.
    connect_seconds = max(0, started + definition.timeout / 2 - time.monotonic())
    wire = Wire(max_bytes + ENVELOPE_BYTES, connect_seconds, arguments=arguments)
    wire.call_headers = mirrored_headers(definition, arguments)
    patience, meta = definition.timeout, None
    if not definition.is_read:
        patience += LATE_SECONDS
        wire.call_headers["Idempotency-Key"] = key
        meta = cast(types.RequestParamsMeta, {KEY_IN_META: key})

    async def once(session: ClientSession) -> dict[str, Any]:
        # Not `Client.call_tool`, which answers some refusals by sending the call again.
        return await raw(session.call_tool(definition.remote, arguments, meta=meta))

    try:
        result = anyio.run(converse, access, headers, wire, patience, once)
    except Exception as error:
        result, is_cut = result_begun(wire.overflow), True
        if not (wire.call_sent and result):
            raise failure(innermost(error), wire, definition, secrets) from None
    else:  # Whatever came after a whole result does not make it a cut one.
        result, is_cut = as_written(wire, result), False
    # The flag that marks a failure may be in the part that was not read.
    if is_cut and not definition.is_read and "isError" not in result:
        raise InDoubt("The MCP server's answer was too long to tell how the call ended.")
    answer = results.answer_in(result, definition, secrets)
    # What was sent within the cap stays whole, though it may grow when it is written again.
    cap = max_bytes if wire.bytes_left < ENVELOPE_BYTES else None
    return passed_on(answer, definition.keep, secrets, cut=is_cut, max_bytes=cap)


def as_written(wire: Wire, result: dict[str, Any]) -> dict[str, Any]:
    """The result with its structure read again from the wire, for each number's own digits."""
    for _, body in wire.received:
        # In an event stream, the SDK puts a mark in place of each byte that it cannot decode.
        if isinstance(note := decoding.decoded(bytes(body), "utf-8", cut=True), Note):
            return result | {"content": [{"text": note}], "structuredContent": None}
    if result.get("structuredContent") is not None:
        for message in wire.messages():
            with suppress(ValueError, LookupError, TypeError):
                structure = json_input.parse(message, strict=False)["result"]["structuredContent"]
                return result | {"structuredContent": structure}
    return result


def mirrored_headers(definition: Definition, arguments: dict[str, Any]) -> dict[str, str]:
    """A schema can ask for arguments to be repeated in headers. The reviewed one decides."""
    if inbound.find_invalid_x_mcp_header(definition.parameters):
        return {}
    return inbound.mcp_param_headers(inbound.x_mcp_header_map(definition.parameters), arguments)


async def converse(
    access: Access,
    headers: dict[str, str],
    wire: Wire,
    seconds: float,
    ask: Callable[[ClientSession], Awaitable[Any]],
) -> Any:
    connection, started = access.connection, anyio.current_time()
    if connection.command:
        transport = over_stdio(connection, wire)
    else:
        transport = over_http(connection.base_url, headers, wire)
    # With no callbacks, the server is granted no sampling, elicitation or roots.
    client = Client(transport, middleware=[intercept], cache=None)
    answer = None
    try:
        with anyio.CancelScope(deadline=started + wire.connect_seconds) as wire.scope:
            async with client:
                wire.scope.deadline = started + seconds
                answer = await ask(client.session)
    except Exception:
        if wire.status == 401:
            credentials.refused(access, headers)
        # Trouble in closing the connection does not undo an answer.
        if answer is None:
            raise
    if answer is None:
        raise TimeoutError
    return answer


def result_begun(message: bytes | None) -> dict[str, Any]:
    try:
        text = (message or b"").decode(errors="ignore")
        parsed = from_json(text.encode(), partial_mode="trailing-strings", float_mode="decimal")
    except ValueError:
        return {}
    result = parsed.get("result") if isinstance(parsed, dict) else None
    return result if isinstance(result, dict) else {}


def innermost(error: BaseException) -> BaseException:
    return innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def failure(
    error: BaseException, wire: Wire, definition: Definition, secrets: list[str]
) -> Exception:
    if not wire.call_sent or (isinstance(error, NOT_CONNECTED) and error.request is wire.call):
        return Unavailable(cause(error, wire, secrets))
    code = error.code if isinstance(error, MCPError) else None
    # Servers also give these statuses to errors that are raised inside a tool.
    may_be_the_tools = wire.status == 400 or (wire.status, code) == (404, types.METHOD_NOT_FOUND)
    is_refused = statuses.changed_nothing(wire.status, is_read=definition.is_read)
    if is_refused and not may_be_the_tools:
        if wire.status in statuses.NO_USE_RETRYING:
            return Unavailable(cause(error, wire, secrets))
        return TryAgain(f"The MCP server refused the call (HTTP {wire.status}).")
    is_servers_word = is_refused or wire.status < 300
    if is_servers_word and code in REFUSING_CODES and definition.errors_change_nothing:
        reason = quoted(str(error), definition.keep, secrets)
        return TryAgain(f"The MCP server refused the call.{reason}")
    # The text of a server's error is often a stack trace, which is no use to the model.
    return InDoubt("The MCP server did not say how the call ended.", cause(error, wire, secrets))


def cause(error: BaseException, wire: Wire, secrets: list[str]) -> str:
    """Never quotes the address or the command, either of which may hold a secret."""
    if wire.overflow is not None:
        return "The MCP server's answer is too long."
    if wire.status in statuses.NO_USE_RETRYING:
        return f"The MCP server {statuses.NO_USE_RETRYING[wire.status]}."
    if 300 <= wire.status < 400:
        return f"The MCP server's redirect (HTTP {wire.status}) was not followed."
    said = excerpt(str(error), secrets)
    match error:
        case Unavailable():
            return str(error)
        case TimeoutError():
            return "The MCP server did not answer in time."
        case httpx2.ConnectError() | httpx2.ConnectTimeout():
            return f"The MCP server cannot be reached ({said or 'timed out'})."
        case OSError():
            return f"The MCP server's program cannot be started ({error.strerror})."
        case MCPError() if wire.status >= 400:
            return f"The MCP server answered with HTTP {wire.status}: {said}"
        case MCPError(code=types.PARSE_ERROR):
            # The SDK's message quotes fragments, in which a secret could not be recognised.
            return "The MCP server's answer cannot be read. It must be JSON-RPC in UTF-8."
        case MCPError():
            return f"The exchange with the MCP server failed: {said}"
    return f"The exchange with the MCP server failed ({type(error).__name__})."
