from dataclasses import dataclass

from tools_admin.definitions.tool_and_agent import Definition, Effect


@dataclass(frozen=True)
class Proposal:
    """A tool as an API document or an MCP server describes it, or the reason it cannot be one.

    `key` finds it again next time: "GET /pets/{id}", or the MCP tool's own name.
    """

    key: str
    definition: Definition | None = None
    problem: str = ""
    # What its hints say, if that is known though there is no definition.
    effect: Effect | None = None
    # How its API document groups it.
    tags: tuple[str, ...] = ()
