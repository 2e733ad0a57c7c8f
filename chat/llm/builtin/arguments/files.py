"""Give a tool the files that were last attached. The model itself reads none of them."""

from collections.abc import Sequence
from typing import Any

from chat.llm.builtin.arguments.parameters import Parameter, fields
from chat.llm.builtin.arguments.references import ENTRIES_REMEMBERED
from chat.llm.builtin.words import words
from chat.llm.protocol import AssistantMessage, Entry, File, ToolSpec, UserMessage

PICTURES = {"photo", "photos", "picture", "pictures", "image", "images"}
CANNOT_READ = (
    "I cannot read files or see pictures, but I can add them to a request. "
    "What would you like me to do?"
)


def parameters_of(tool: ToolSpec) -> list[Parameter]:
    return [one for one in fields(tool.parameters, tool.parameters, "") if one.is_file]


def latest(tool: ToolSpec, history: Sequence[Entry]) -> Sequence[File]:
    """Not those that an earlier request to this tool has had."""
    for entry in reversed(history[-ENTRIES_REMEMBERED:]):
        if isinstance(entry, UserMessage) and entry.files:
            return entry.files
        made = entry.calls if isinstance(entry, AssistantMessage) else ()
        if any(call.name == tool.name and call.status in {"done", "waiting"} for call in made):
            break
    return ()


def values_for(tool: ToolSpec, history: Sequence[Entry]) -> dict[str, Any]:
    left, values = list(latest(tool, history)), {}
    for parameter in parameters_of(tool):
        kind = "image/" if PICTURES.intersection(words(parameter.name)) else ""
        fitting = [one for one in left if one.facts["type"].startswith(kind)]
        if taken := fitting if parameter.is_list else fitting[:1]:
            ids = [one.facts["file"] for one in taken]
            values[parameter.name] = ids if parameter.is_list else ids[0]
            left = [one for one in left if one not in taken]
    return values


def lacks_one(tool: ToolSpec, values: dict[str, Any]) -> bool:
    return any(one.is_required and one.name not in values for one in parameters_of(tool))
