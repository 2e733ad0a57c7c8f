"""Tools that an MCP server offers. The SDK is slow to import, so it is loaded on first use."""

import time
from typing import Any

from django.utils.translation import gettext_lazy as _

from tools_admin.definitions.connection import Access, Connection
from tools_admin.definitions.proposal import Proposal
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import InDoubt
from tools_admin.sources import answers, credentials
from tools_admin.sources.base import Call, Kind
from tools_admin.sources.mcp import proposals, results


class Mcp(Kind):
    name, label, key = "mcp", _("MCP server"), "remote"

    def run(self, asked: Call) -> tuple[Any, bool]:
        key = asked.context.idempotency_key
        return call(asked.source.access(), asked.definition, asked.arguments, key, asked.max_bytes)

    def check_connection(self, connection: Connection) -> None:
        if not connection.command or connection.base_url or connection.has_credentials:
            super().check_connection(connection)

    def propose(self, access: Access) -> list[Proposal]:
        return propose(access)


def propose(access: Access) -> list[Proposal]:
    """Every tool that the server has, or `Unavailable`: never a part of the list."""
    from tools_admin.sources.mcp import client

    headers, secrets = credentials.headers_for(access)
    tools = client.list_tools(access, headers, secrets)
    return proposals.proposals(tools, secrets)


def call(
    access: Access, definition: Definition, arguments: dict[str, Any], key: str, max_bytes: int
) -> tuple[Any, bool]:
    """Return the tool's answer, and whether it was cut at `max_bytes`."""
    from tools_admin.sources.mcp import client

    started = time.monotonic()
    headers, secrets = credentials.headers_for(access)
    result, size = client.call_tool(
        access, headers, secrets, definition, arguments, key, max_bytes, started
    )
    unfinished = size > max_bytes + client.ENVELOPE_BYTES
    # The flag that marks a failure may be in the part that was not read.
    if unfinished and not definition.is_read and "isError" not in result:
        raise InDoubt("The MCP server's answer was too long to tell how the call ended.")
    answer = results.answer_in(result, definition, secrets)
    # What was sent within the cap stays whole, though it may grow when it is written again.
    cap = max_bytes if size > max_bytes else None
    return answers.passed_on(answer, definition.keep, secrets, cut=unfinished, max_bytes=cap)
