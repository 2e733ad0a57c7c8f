"""Telling the audit log which of a call's values to mask."""

import re
from typing import Any

from django.db.models import QuerySet

from audit import log, masking, prepared
from audit.text import storable
from chat.llm.protocol import Reply, ToolCall
from chat.models import Call, Turn
from tools_admin import arguments
from tools_admin.models import Tool, parse_tool


def masked(call: Call, details: dict[str, Any]) -> dict[str, Any]:
    """The details of an event about this call, with its sensitive arguments masked by name."""
    names = names_in(call)
    return {
        key: masking.by_name(value, names) if key in {"arguments", "bound", "before"} else value
        for key, value in details.items()
    }


def names_in(call: Call) -> list[str]:
    return call.version.definition.sensitive if call.version else names_of_tool(call.name)


def names_of_tool(tool_name: str) -> list[str]:
    """The tool's sensitive arguments, whether or not the user has this tool."""
    return next((parse_tool(text).sensitive for (text,) in live_text(tool_name)), [])


@prepared.query
def live_text(tool_name: str) -> QuerySet[Tool, tuple[Any]]:
    return Tool.objects.filter(name=tool_name).values_list("published__text")


def note_call(call: Call) -> None:
    if names := names_in(call):
        given = [call.asked, call.arguments, call.bound]
        log.note_sensitive(
            call.conversation_id, {name: [one.get(name) for one in given] for name in names}
        )


def note_reply(turn: Turn, reply: Reply) -> None:
    """Call it before the reply is logged."""
    for wish in reply.calls:
        note_wish(turn, wish)


def note_wish(turn: Turn, wish: ToolCall) -> None:
    """Note the call's sensitive values, whether or not its arguments can be read."""
    if not (names := names_of_tool(storable(wish.name))):
        return
    try:
        given = arguments.parse(wish.arguments)
        values = {name: given.get(name) for name in names}
    except arguments.BadArguments:
        raw = storable(wish.arguments)
        after_name = r"""%s["']?\s*:\s*["']?([^"',}]+)"""
        values = {name: re.findall(after_name % re.escape(name), raw) for name in names}
        values["arguments"] = raw
    log.note_sensitive(turn.conversation_id, values)
