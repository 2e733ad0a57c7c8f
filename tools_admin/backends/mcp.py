"""Tools that an MCP server offers. The SDK is slow to import, so it is loaded on first use."""

import time
from typing import Any

from tools_admin.backends import answers, credentials, mcp_proposals, mcp_results
from tools_admin.connection import Access
from tools_admin.definition import Definition
from tools_admin.errors import InDoubt
from tools_admin.proposal import Proposal


def propose(access: Access) -> list[Proposal]:
    """Every tool that the server has, or `Unavailable`: never a part of the list."""
    from tools_admin.backends import mcp_client

    headers, secrets = credentials.headers_for(access)
    tools = mcp_client.list_tools(access, headers, secrets)
    return mcp_proposals.proposals(tools, secrets)


def call(
    access: Access, definition: Definition, arguments: dict[str, Any], key: str, max_bytes: int
) -> tuple[Any, bool]:
    """Return the tool's answer, and whether it was cut at `max_bytes`."""
    from tools_admin.backends import mcp_client

    started = time.monotonic()
    headers, secrets = credentials.headers_for(access)
    result, unfinished = mcp_client.call_tool(
        access, headers, secrets, definition, arguments, key, max_bytes, started
    )
    # The flag that marks a failure may be in the part that was not read.
    if unfinished and not definition.is_read and "isError" not in result:
        raise InDoubt("The MCP server's answer was too long to tell how the call ended.")
    answer, cut = answers.capped(mcp_results.answer_in(result, definition, secrets), max_bytes)
    return answer, cut or unfinished
