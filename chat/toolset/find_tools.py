"""In a big catalog, the few tools that the model is shown, and its way to find others.

The list only grows at its end, so that a provider's cache of the prompt keeps working.
"""

from collections.abc import Iterable

from chat.models import Conversation
from tools_admin.catalog import relevance
from tools_admin.definitions.tool_and_agent import FIND_TOOLS, Definition
from tools_admin.execute import Result
from tools_admin.models import ToolVersion

FOUND_BY_A_SEARCH = 5
LONGEST = 40
QUERY_LENGTH = 2000

DEFINITION = Definition(
    name=FIND_TOOLS,
    description="Searches the many other tools that you have, and makes the best matches callable. "
    "Use it before saying that you cannot do something.",
    effect="read",
    parameters={
        "type": "object",
        "properties": {
            "query": {
                "type": "string",
                "maxLength": QUERY_LENGTH,
                "description": "What the tool should do, in the language of their descriptions.",
            }
        },
        "required": ["query"],
    },
)


def best(versions: list[ToolVersion], text: str, limit: int) -> list[ToolVersion]:
    positions = relevance.rank([one.definition for one in versions], text[:QUERY_LENGTH], limit)
    return [versions[position] for position in positions]


def first(versions: list[ToolVersion], pinned: list[ToolVersion], said: str) -> list[ToolVersion]:
    """At the start: the best for the user's message, filled up with others in their usual order."""
    room = relevance.MAX_OFFERED - 1
    return list(dict.fromkeys([*pinned, *best(versions, said, room), *versions]))[:room]


def add(conversation: Conversation, versions: Iterable[ToolVersion]) -> None:
    longer = list(dict.fromkeys([*conversation.shortlist, *(one.tool_id for one in versions)]))
    if longer != conversation.shortlist:
        conversation.change(shortlist=longer[-LONGEST:])


def chosen(conversation: Conversation, versions: list[ToolVersion]) -> list[ToolVersion]:
    by_tool = {one.tool_id: one for one in versions}
    return [by_tool[key] for key in conversation.shortlist if key in by_tool]


def search(conversation: Conversation, versions: list[ToolVersion], query: str) -> Result:
    found = best(versions, query, FOUND_BY_A_SEARCH)
    add(conversation, found)
    note = "You can now call these." if found else "Nothing matches. Try other words, or give up."
    return Result("done", {"tools": [one.definition.name for one in found], "note": note})
