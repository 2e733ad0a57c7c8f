"""Reading a server's resources, as a tool that is reviewed and granted like its own."""

from typing import Any

from tools_admin.definitions import checks
from tools_admin.definitions.proposal import Proposal
from tools_admin.definitions.tool_and_agent import Definition

# What the tool has as its `remote`.
REMOTE = "mcp:resources/read"
# Revisions before the current one have a code of their own for it.
NOT_FOUND = -32002


def proposal() -> Proposal:
    uri = {"type": "string", "description": "The link's uri, exactly as it was given."}
    definition = Definition(
        name="read_resource",
        remote=REMOTE,
        description="Reads the content of a resource that another tool's result links to by uri.",
        parameters={"type": "object", "properties": {"uri": uri}, "required": ["uri"]},
        effect="read",
        untrusted=True,
        sends_out=True,
    )
    return Proposal(REMOTE, checks.checked(definition))


def as_tool_result(result: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(contents := result.get("contents"), list):
        return result
    return {"content": [{"resource": part} for part in contents]}
