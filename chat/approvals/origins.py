"""Where in a conversation the value of each of a call's arguments appears."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from django.db.models import Q

from audit.text import as_text, leaves
from chat.models import Call
from tools_admin import arguments
from tools_admin.definition import READ_MORE

NUMBER = re.compile(r"(?<![\w.,-])-?\d{1,30}(?:[.,]\d{1,30}){0,10}(?![\w-]|[.,]\d)")
# Addresses and identifiers: what a planted instruction hides inside a longer text.
DISTINCTIVE = re.compile(r"[\d@/]|\w\.\w")
SHORTEST_DISTINCTIVE = 6
# Each value is looked for in the whole conversation, so a huge argument is not traced in full.
MAX_VALUES_TRACED = 200
NOWHERE = ("nowhere", "")


@dataclass(frozen=True)
class Source:
    """Something that the model had read. `tool` is empty for the user's own words."""

    text: str
    tool: str = ""
    untrusted: bool = False
    # What the model gave that tool. If it comes back, that proves nothing.
    given: str = ""


def flattened(value: Any) -> str:
    return "\n".join(as_text(leaf) for _, leaf in leaves(value))


def is_untrusted(call: Call) -> bool:
    """Also if the tool was marked only after the call."""
    versions = [call.version, call.tool.live] if call.version and call.tool else []
    return any(version.definition.untrusted for version in versions)


def saw_untrusted(call: Call) -> bool:
    sent = call.conversation.calls.exclude(sends=0).exclude(result="").exclude(pk=call.pk)
    rows = sent.select_related("version", "tool__published").only("conversation", "version", "tool")
    return any(map(is_untrusted, rows))


def sources(call: Call) -> Iterator[Source]:
    earlier = call.conversation.messages.filter(role="user", pk__lt=call.message_id)
    yield from map(Source, earlier.values_list("text", flat=True))
    answered = call.conversation.calls.filter(Q(sends__gt=0) | Q(name=READ_MORE, status="done"))
    read = answered.filter(message__lt=call.message_id).select_related("version", "tool__published")
    paged = {one.pk.hex[:8]: one for one in read}
    for one in read:
        origin = paged.get(one.arguments["result_id"], one) if one.name == READ_MORE else one
        text = flattened(json.loads(one.later_result or one.result))
        yield Source(text, origin.name, is_untrusted(origin), flattened(origin.arguments))


def numbers_in(text: str) -> Iterator[Fraction]:
    """Both readings of a comma: 1,000 and 19,99."""
    for found in NUMBER.findall(text):
        if re.fullmatch(r"-?\d+(,\d{3})*(\.\d+)?", found):
            yield Fraction(found.replace(",", ""))
        if re.fullmatch(r"-?\d+,\d+", found):
            yield Fraction(found.replace(",", "."))


def appears(value: Any, text: str) -> bool:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Fraction(str(value)) in numbers_in(text)
    words = re.split(r"[\s_]+", as_text(value).strip())
    whole = r"[\s_]+".join(map(re.escape, words))
    return bool(whole and re.search(rf"(?<![\w@-])(?<!\w\.){whole}(?![\w@-]|\.\w)", text, re.I))


def trace_value(value: Any, read: list[Source]) -> list[tuple[str, str]]:
    found = [one for one in read if appears(value, one.text) and not appears(value, one.given)]
    if any(not one.tool for one in found):
        return [("user", "")]
    return [("untrusted" if one.untrusted else "tool", one.tool) for one in found] or [NOWHERE]


def trace_argument(value: Any, read: list[Source]) -> list[tuple[str, str]]:
    values = list(dict.fromkeys(leaf for _, leaf in leaves(value)))
    labels = [label for leaf in values[:MAX_VALUES_TRACED] for label in trace_value(leaf, read)]
    if len(values) > MAX_VALUES_TRACED:
        labels.append(NOWHERE)
    if NOWHERE in labels:
        words = dict.fromkeys(word.strip("\"'()<>[],.;:!?") for word in flattened(value).split())
        parts = [w for w in words if len(w) >= SHORTEST_DISTINCTIVE and DISTINCTIVE.search(w)]
        for part in parts[:MAX_VALUES_TRACED]:
            labels += [
                ("part", tool) for kind, tool in trace_value(part, read) if kind == "untrusted"
            ]
    return list(dict.fromkeys(labels))


def trace(call: Call) -> dict[str, list[tuple[str, str]]]:
    """For each argument, pairs of a kind and a tool's name.

    The kinds are user, tool, untrusted, part (of it is untrusted), edited, default and nowhere.
    """
    assert call.version
    definition = call.version.definition
    properties = definition.offered_parameters["properties"]
    asked = arguments.converted(definition.offered_parameters, call.asked)
    read = list(sources(call))
    origins = {}
    for name, value in call.arguments.items():
        if name not in asked and value == properties.get(name, {}).get("default"):
            origins[name] = [("default", "")]
        elif call.was_edited and value != asked.get(name):
            origins[name] = [("edited", "")]
        else:
            origins[name] = trace_argument(value, read)
    return origins
