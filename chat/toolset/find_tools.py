"""In a big catalog, the few tools that the model is shown, and its way to find others.

The list only grows at its end, so that a provider's cache of the prompt keeps working.
"""

from collections.abc import Iterable
from contextlib import suppress

from chat.llm.protocol import ToolCall
from chat.models import Conversation
from tools_admin.definitions import arguments
from tools_admin.definitions.tool_and_agent import FIND_TOOLS, Definition
from tools_admin.execute import Result
from tools_admin.models import ToolVersion
from tools_admin.search import tools as tool_search
from tools_admin.search.embedder import Meaning

FOUND_BY_A_SEARCH = 5
LONGEST = 40
QUERY_LENGTH = 2000
# Searches past these in one reply go by words alone.
MOST_EMBEDDED = 4

# Vectors by text, fetched before the transaction in which tools are chosen. None: there is none.
Meanings = dict[str, Meaning | None]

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


def look_up(meanings: Meanings, texts: Iterable[str], user: str = "") -> None:
    """Add the vectors of these texts. It needs the network, so call it outside any transaction."""
    for text in texts:
        if text not in meanings:
            meanings[text] = tool_search.meaning_of(text, user)


def queries_in(calls: Iterable[ToolCall]) -> list[str]:
    queries = []
    for call in calls:
        if call.name == FIND_TOOLS:
            with suppress(arguments.BadArguments):
                valid = arguments.validated(DEFINITION, arguments.parse(call.arguments))
                queries.append(valid["query"])
    return queries[:MOST_EMBEDDED]


def best(
    versions: list[ToolVersion], text: str, limit: int, meanings: Meanings
) -> list[ToolVersion]:
    return tool_search.best(versions, text[:QUERY_LENGTH], limit, meanings.get(text))


def first(
    versions: list[ToolVersion], pinned: list[ToolVersion], said: str, meanings: Meanings
) -> list[ToolVersion]:
    """At the start: the best for the user's message, filled up with others in their usual order."""
    room = tool_search.MAX_OFFERED - 1
    return list(dict.fromkeys([*pinned, *best(versions, said, room, meanings), *versions]))[:room]


def add(conversation: Conversation, versions: Iterable[ToolVersion]) -> None:
    longer = list(dict.fromkeys([*conversation.shortlist, *(one.tool_id for one in versions)]))
    if longer != conversation.shortlist:
        conversation.change(shortlist=longer[-LONGEST:])


def chosen(conversation: Conversation, versions: list[ToolVersion]) -> list[ToolVersion]:
    by_tool = {one.tool_id: one for one in versions}
    return [by_tool[key] for key in conversation.shortlist if key in by_tool]


def search(
    conversation: Conversation, versions: list[ToolVersion], query: str, meanings: Meanings
) -> Result:
    found = best(versions, query, FOUND_BY_A_SEARCH, meanings)
    add(conversation, found)
    note = "You can now call these." if found else "Nothing matches. Try other words, or give up."
    return Result("done", {"tools": [one.definition.name for one in found], "note": note})
