"""Tools as an MCP client is shown them."""

from typing import Any

from mcp import types

from agentsite.gateway import visits
from chat.actions import gateway
from chat.calls import display
from tools_admin.definitions.tool_and_agent import WAIT, Definition
from tools_admin.models import User

# It would have clients copy an argument into a header, which proxies log.
IN_A_HEADER = "x-mcp-header"

WAIT_TOOL = Definition(
    name=WAIT,
    description=(
        "Waits for a call that has not ended, such as one that a person must approve, and gives "
        "its outcome. It never runs anything. If the call has still not ended, tell the user, and "
        "use this again later."
    ),
    effect="read",
    parameters={
        "type": "object",
        "properties": {
            "call_id": {"type": "string", "description": "The call_id of the call."},
            "seconds": {
                "type": "integer",
                "minimum": 0,
                "maximum": visits.LONGEST_WAIT_SECONDS,
                "description": f"How long to wait at most: {visits.USUAL_WAIT_SECONDS} if unset.",
            },
        },
        "required": ["call_id"],
    },
)


def tools_of(user: User, agent_name: str) -> list[types.Tool]:
    return list(map(as_tool, [*gateway.tools(user, agent_name), gateway.READ_MORE, WAIT_TOOL]))


def as_tool(definition: Definition) -> types.Tool:
    return types.Tool(
        name=definition.name,
        title=display.title(definition),
        description=definition.description,
        input_schema=without_headers(definition.model_parameters),
        annotations=types.ToolAnnotations(
            read_only_hint=definition.is_read,
            destructive_hint=definition.effect == "irreversible",
            # An `idempotent` change honours a key, but the same arguments again get a new key.
            idempotent_hint=definition.is_read,
            open_world_hint=definition.untrusted or definition.sends_out,
        ),
    )


def without_headers(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(without_headers, schema))
    if not isinstance(schema, dict):
        return schema
    return {
        key: without_headers(part)
        for key, part in schema.items()
        if key != IN_A_HEADER or isinstance(part, dict)  # That is an argument of this name.
    }
