"""Telling the audit log which of a call's values to mask."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from uuid import UUID

from django.db.models import F

from audit import log, masking
from audit.lib import instances
from audit.lib.text import as_text, leaves, storable
from audit.lib.value_search import UNMISTAKABLE_LENGTH
from chat.llm.protocol import Reply
from chat.models import Call, Conversation, Turn
from chat.toolset.available import Offer
from tools_admin.definitions import arguments
from tools_admin.definitions.tool_and_agent import (
    FIND_TOOLS,
    READ_MORE,
    AgentDefinition,
    Definition,
)
from tools_admin.models import Tool, parse_tool

# A name and its value in broken JSON. It starts only after punctuation, and never backtracks.
NAME_AND_VALUE = re.compile(r"""(?<![^"'{},:])([^"'{},:]++)["']?\s*+:\s*+["']?([^"',}]++)""")
NAMELESS_VALUE = re.compile(r"""[^"'{}\[\],]+""")

Pairs = list[tuple[str, Any]]


def masked(call: Call, details: dict[str, Any]) -> dict[str, Any]:
    """The details of an event about this call, with its sensitive arguments masked by name."""
    definition = definition_of(call)
    names = definition.sensitive_names if definition else []
    # A call gets its fingerprint when it has a tool and valid arguments.
    is_malformed = call.status in {"invalid", "denied"} and not call.fingerprint
    return {
        key: masking.by_name(value, names) if key in {"arguments", "bound", "before"} else value
        for key, value in details.items()
    } | ({masking.MALFORMED: True} if is_malformed else {})


def without_values(tool_name: str) -> str:
    """A name that the model made up, for the part of an event that is never masked."""
    return re.sub(r"[(\s{=@].*|\d{4}.*", "…", tool_name, flags=re.DOTALL)


def definition_of(call: Call) -> Definition | None:
    return call.version.definition if call.version else tool_called(call.name)


def tool_called(tool_name: str) -> Definition | None:
    """Whether or not the user has this tool. A model may also remember one that was removed."""
    named_so = Tool.with_removed.filter(name=tool_name)
    latest = named_so.order_by(F("removed_at").desc(nulls_first=True))
    text = latest.values_list("published__text", flat=True).first()
    return parse_tool(text) if text else None


def note(conversation: UUID, values: Any) -> None:
    instances.update(
        Conversation, {"is_free_of_secrets": False}, id=conversation, is_free_of_secrets=True
    )
    log.note_sensitive(conversation, values)


def values_of(call: Call) -> dict[str, list[Any]]:
    """By name, its sensitive values as they were asked for and as they would be sent."""
    if not ((definition := definition_of(call)) and (names := definition.sensitive_names)):
        return {}
    given = [call.asked, call.arguments, call.bound]
    return {name: [one.get(name) for one in given] for name in names}


def note_call(call: Call) -> None:
    if values := values_of(call):
        note(call.conversation_id, values)


def note_reply(turn: Turn, reply: Reply, offer: Offer) -> None:
    """Call it before the reply is logged."""
    for asked in reply.calls:
        note_asked(asked.name, asked.arguments, turn.agent_version.definition, offer)


def note_asked(name: str, written: str, agent: AgentDefinition, offer: Offer) -> None:
    """Call it before a call that may be malformed is logged. `written` is its arguments."""
    if name not in {FIND_TOOLS, READ_MORE} and (pairs := sensitive_in(name, written, agent, offer)):
        note(offer.conversation.pk, [{key: value} for key, value in pairs])


def sensitive_in(tool_name: str, written: str, agent: AgentDefinition, offer: Offer) -> Pairs:
    """The call's sensitive values, even if it misnames things or its arguments cannot be read."""
    tool, unreadable = offer.called(tool_name)[0] or tool_called(storable(tool_name)), []
    try:
        given = list(arguments.parse(written).items())
    except arguments.BadArguments:
        raw = storable(written)
        given = pairs_in(raw) or [("", one.strip()) for one in NAMELESS_VALUE.findall(raw)]
        unreadable = [("arguments", raw)]
    if not tool:
        tools = tools_of(agent)
        declared = {name for one in tools for name in declared_by(one)}
        names = {name for one in tools for name in one.sensitive_names}
        found = named(given, names)
        if any(set(one.sensitive) - set(one.hidden) for one in tools):
            found += guessed([pair for pair in given if pair[0] not in declared])
        return found and found + unreadable
    names, declared = set(tool.sensitive_names), declared_by(tool)
    found = [pair for pair in given if pair[0] in names and pair[1] not in (None, "")]
    if stray := [pair for pair in given if pair[0] not in declared]:
        names |= {name for one in tools_of(agent) for name in one.sensitive_names}
        found += named(stray, names)
        seen = arguments.with_own_names(tool, dict(found))
        if set(tool.sensitive) - set(tool.hidden) - seen.keys():
            found += guessed(stray)
    return found + unreadable if found or tool.sensitive else []


def declared_by(tool: Definition) -> set[str]:
    return {*tool.parameters["properties"], *tool.aliases.values()}


def pairs_in(text: str) -> Pairs:
    return [(name.strip(), value.strip()) for name, value in NAME_AND_VALUE.findall(text)]


def values_in(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Each plain value with its name, also inside an object that was sent as a string."""
    for key, leaf in leaves(value, name):
        is_object = isinstance(leaf, str) and leaf.lstrip().startswith("{")
        yield from (is_object and pairs_in(leaf)) or [(key, leaf)]


def tools_of(agent: AgentDefinition) -> list[Definition]:
    tools = Tool.with_removed.filter(pk__in=agent.tools)
    return [parse_tool(text) for text in tools.values_list("published__text", flat=True)]


def named(given: Pairs, names: Iterable[str]) -> Pairs:
    """The values under any of these names, at any depth. `cardNumber` is `card_number`."""

    def plain(name: str) -> str:
        return re.sub(r"[\W_]", "", name).casefold()

    wanted = set(map(plain, names))
    return [
        (key, leaf)
        for name, value in given
        for key, leaf in values_in(value, name)
        if plain(name) in wanted or plain(key) in wanted
    ]


def guessed(stray: Pairs) -> Pairs:
    """Any of these may be a sensitive value under a wrong name, except for a short, plain word."""
    return [
        (key, leaf)
        for name, value in stray
        for key, leaf in values_in(value, name)
        if len(text := as_text(leaf)) >= UNMISTAKABLE_LENGTH or re.search(r"\d", text)
    ]
