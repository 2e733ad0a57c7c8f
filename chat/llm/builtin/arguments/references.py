"""Find what "it" stands for: a value from earlier in the conversation."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Any

from chat.llm.builtin.arguments.candidates import candidates, looks_like_code
from chat.llm.builtin.arguments.parameters import Parameter, parameters_of
from chat.llm.builtin.words import clip, words
from chat.llm.protocol import Entry, Note, Outcome, ToolSpec, UserMessage

ENTRIES_REMEMBERED = 12
SOMETHING_ELSE = {"another", "other", "different"}
PRONOUNS = {"it", "that", "there", "same"}
ORDINALS = ("first", "second", "third", "fourth", "fifth")
PRONOUN = re.compile(rf"\b(?:it|(?:that|this|the (?:{'|'.join(ORDINALS)})) one)\b", re.I)


def recall(parameter: Parameter, message: str, earlier: Sequence[Entry], today: date) -> Any:
    """The latest value mentioned, or None if there were several to choose from."""
    said = set(words(message))
    is_name = parameter.is_identifier or parameter.kind == "code"
    if said & SOMETHING_ELSE or parameter.is_list or not (is_name or said & PRONOUNS):
        return None
    # A mistyped code must be asked about, not replaced with an older one.
    if parameter.kind == "code" and any(len(word) > 2 and word.isdigit() for word in said):
        return None
    for entry in reversed(earlier[-ENTRIES_REMEMBERED:]):
        if found := mentioned(parameter, entry, is_name, today):
            for place, ordinal in enumerate(ORDINALS[: len(found)]):
                if ordinal in said:
                    return found[place]
            return found[0] if all(value == found[0] for value in found) else None
    return None


def spell_out(
    message: str, tools: Sequence[ToolSpec], earlier: Sequence[Entry], today: date
) -> str:
    """The message with "it" replaced by the code that it stands for, if there is one."""
    if not PRONOUN.search(message) or any(map(looks_like_code, message.split())):
        return message
    for parameter in (p for tool in tools for p in parameters_of(tool.parameters)):
        is_name = parameter.is_identifier or parameter.kind == "code"
        if is_name and (value := recall(parameter, message, earlier, today)) is not None:
            return str(value).join(PRONOUN.split(message, maxsplit=1))
    return message


def mentioned(parameter: Parameter, entry: Entry, is_name: bool, today: date) -> list[Any]:
    if isinstance(entry, UserMessage):
        return codes(parameter, entry.text, today) or codes(parameter, entry.page, today)
    if isinstance(entry, Note):
        return []
    calls = [entry.call] if isinstance(entry, Outcome) else entry.calls
    used = [
        call.arguments[parameter.name]
        for call in calls
        if parameter.name in call.arguments and (is_name or call.status == "done")
    ]
    results = " ".join(call.result for call in calls if call.status == "done")
    if not is_name:
        # A place or a name can be "it". An old address or amount is never reused.
        return [value for value in used if isinstance(value, str) and len(value.split()) <= 2]
    return used or codes(parameter, results, today)


def codes(parameter: Parameter, text: str, today: date) -> list[Any]:
    if parameter.kind != "code" or not parameter.pattern:
        return []
    found = candidates(parameter, clip(text, 4000), today)
    return [candidate.value for candidate in found if looks_like_code(candidate.value)]
