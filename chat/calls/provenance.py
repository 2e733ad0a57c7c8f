"""Where in a conversation the value of each of a call's arguments appears."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Left

from audit.lib.text import as_text, from_json, leaves
from chat.calls.history import STORED
from chat.models import Attachment, Call
from chat.toolset import file_pages
from tools_admin.definitions import arguments, tool_files
from tools_admin.definitions.tool_and_agent import READ_MORE
from tools_admin.models import ToolVersion

# Part of a longer word. Thai, Chinese, Japanese and Korean put no space beside a number or a code.
JOINED = r"(?:[^\W\u0e00-\u0e7f\u3040-\ud7af]|-)"
NUMBER = re.compile(
    rf"(?<!{JOINED})(?<![.,])-?\d{{1,30}}(?:[.,]\d{{1,30}}){{0,10}}(?!{JOINED}|[.,]\d)"
)
# Addresses and identifiers: what a planted instruction hides inside a longer text.
DISTINCTIVE = re.compile(r"[\d@/]|\w\.\w")
SHORTEST_DISTINCTIVE = 6
# Each value is looked for in the whole conversation, so a huge argument is not traced in full.
MAX_VALUES_TRACED = 200
NOWHERE, PAGE, STAFF = ("nowhere", ""), ("page", ""), ("staff", "")
PICTURE = ("picture", "")
PLANTED = {"untrusted", "part", "file", "part_of_file"}

Label = tuple[str, str]


def squeezed(text: str) -> str:
    return "".join(text.split()).replace("_", "").replace("-", "").lower()


class Sought:
    """A value, prepared once because it is looked for in many texts."""

    def __init__(self, value: Any) -> None:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        self.value = value
        self.number = Decimal(str(value)) if is_number else None
        self.text = as_text(value).strip()
        self.squeezed = squeezed(self.text)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        text = self.text
        if re.fullmatch(r"(?=.*\d)[A-Za-z0-9]{10,64}", text):  # People type long codes in groups.
            whole = "[ -]?".join(text)
        else:
            whole = r"[\s_]+".join(map(re.escape, re.split(r"(?<=[^\s_])[\s_]+", text)))
        return re.compile(rf"(?<!{JOINED}|@)(?<!\w\.){whole}(?!{JOINED}|@|\.\w)", re.I)


class Text:
    """Prepared once, because many values are looked for in it."""

    def __init__(self, value: Any) -> None:
        self.text = "\n".join(as_text(leaf) for _, leaf in leaves(value))
        self.squeezed = squeezed(self.text)

    @cached_property
    def numbers(self) -> set[Decimal]:
        """With both readings of a comma: 1,000 and 19,99."""
        found = set(NUMBER.findall(self.text))
        grouped = {n.replace(",", "") for n in found if re.fullmatch(r"-?\d+(,\d{3})*(\.\d+)?", n)}
        decimal = {n.replace(",", ".") for n in found if re.fullmatch(r"-?\d+,\d+", n)}
        return set(map(Decimal, grouped | decimal))

    def __contains__(self, value: Sought) -> bool:
        if value.number is not None:
            return value.number in self.numbers
        may_have_it = value.squeezed and value.squeezed in self.squeezed
        return bool(may_have_it and value.pattern.search(self.text))


@dataclass(frozen=True)
class Source:
    """Something that the model had read."""

    label: Label
    text: Text
    # What the model gave that tool. If it comes back, that proves nothing.
    given: Any = ""

    @cached_property
    def echo(self) -> Text:
        return Text(self.given)

    def has(self, value: Sought) -> bool:
        return value in self.text and value not in self.echo


def read_before(call: Call) -> QuerySet[Call]:
    answered = call.conversation.calls.filter(Q(sends__gt=0) | Q(name=READ_MORE, status="done"))
    return answered.filter(message__lt=call.message_id)


def untrusted_versions(calls: QuerySet[Call]) -> set[int]:
    """Also if the tool was marked only after the call."""
    used = ToolVersion.objects.filter(pk__in=calls.values("version"))
    return {
        one.pk
        for one in used.select_related("tool__published")
        if one.definition.untrusted or one.tool.live.definition.untrusted
    }


def files_of(call: Call) -> dict[str, Any]:
    """By their ids, each with the `beginning` that the model is given unasked."""
    if not call.conversation.has_attachments:
        return {}
    shown = call.conversation.attachments.shown().select_related("call")
    shown = shown.defer("text", "call__result", "call__later_result")
    return {one.ref: one for one in shown.annotate(beginning=Left("text", file_pages.PAGE_LENGTH))}


def came_before(file: Attachment, call: Call) -> bool:
    message = file.call.message_id if file.call else file.message_id
    return (message or 0) < (call.message_id or 0)


def sources(call: Call, files: dict[str, Any]) -> Iterator[Source]:
    earlier = call.conversation.messages.filter(role="user", pk__lt=call.message_id)
    yield Source(("user", ""), Text(list(earlier.values_list("text", flat=True))))
    yield Source(PAGE, Text(list(earlier.values_list("page", flat=True))))
    by_staff = call.conversation.messages.filter(role="staff", pk__lt=call.message_id)
    yield Source(STAFF, Text(list(by_staff.values_list("text", flat=True))))
    for file in files.values():
        if came_before(file, call):
            yield Source(("file", file.name), Text([file.name, file.beginning]))
    read, untrusted = read_before(call), untrusted_versions(read_before(call))
    read = read.only("conversation", "version", "name", "arguments", "result", "later_result")
    paged = {one.pk.hex[:8]: one for one in read}
    for one in read:
        origin = paged.get(one.arguments["result_id"], one) if one.name == READ_MORE else one
        label = ("untrusted" if origin.version_id in untrusted else "tool", origin.name)
        if one.name == READ_MORE and (file := files.get(one.arguments["result_id"])):
            label = ("file", file.name)
        yield Source(label, Text(from_json(one.later_result or one.result)), origin.arguments)


def trace_value(value: Any, read: list[Source]) -> list[Label]:
    sought = Sought(value)
    labels = [one.label for one in read if one.has(sought)]
    return labels[:1] if ("user", "") in labels else labels or [NOWHERE]


def trace_argument(value: Any, read: list[Source]) -> list[Label]:
    values = list(dict.fromkeys(leaf for _, leaf in leaves(value)))
    labels = [label for leaf in values[:MAX_VALUES_TRACED] for label in trace_value(leaf, read)]
    if len(values) > MAX_VALUES_TRACED:
        labels.append(NOWHERE)
    if NOWHERE in labels:
        words = dict.fromkeys(word.strip("\"'()<>[],.;:!?") for word in Text(value).text.split())
        parts = [w for w in words if len(w) >= SHORTEST_DISTINCTIVE and DISTINCTIVE.search(w)]
        for part in parts[:MAX_VALUES_TRACED]:
            found = trace_value(part, read)
            labels += [("part", tool) for kind, tool in found if kind == "untrusted"]
            labels += [("part_of_file", name) for kind, name in found if kind == "file"]
            labels += [("part_of_page", "")] if PAGE in found else []
    return list(dict.fromkeys(labels))


def of(call: Call) -> dict[str, list[Label]]:
    """For each argument, pairs of a kind and a tool's or a file's name. Never ask under a lock.

    The kinds are user, staff, tool, untrusted, part (of it is untrusted), page, part_of_page,
    file, part_of_file, attached (it is the user's file), edited, default, nowhere, and picture
    (nowhere, unless in one).
    """
    return traced(call, call.digest) if call.version and call.message_id else {}


def for_its_user(call: Call) -> dict[str, list[Label]]:
    """Their card tells only of edits and of what came from outside, and most have neither."""
    if not call.message_id:
        return {}
    may_tell = (
        call.was_edited
        or call.conversation.has_attachments
        or STORED.was_told_a_page(call)
        or untrusted_versions(read_before(call))
    )
    return of(call) if may_tell else {}


@lru_cache(maxsize=256)
def traced(call: Call, digest: str) -> dict[str, list[Label]]:
    assert call.version
    schema = call.version.definition.offered_parameters
    asked = arguments.converted(
        schema, arguments.with_own_names(call.version.definition, call.asked)
    )
    files = files_of(call)
    read = list(sources(call, files))
    has_picture = any(one.is_image and came_before(one, call) for one in files.values())
    origins = {}
    for name, value in call.arguments.items():
        if name not in asked and value == schema["properties"].get(name, {}).get("default"):
            origins[name] = [("default", "")]
        elif call.was_edited and value != asked.get(name):
            origins[name] = [("edited", "")]
        elif name in call.definition.file_arguments:
            given = filter(None, map(files.get, tool_files.ids_in(call.arguments, [name])))
            labels = (("tool", one.call.name) if one.call else ("attached", "") for one in given)
            origins[name] = list(dict.fromkeys(labels))
        elif call.made_by_id:  # Staff typed it, but may have copied it from a planted text.
            planted = (one for one in trace_argument(value, read) if one[0] in PLANTED)
            origins[name] = [STAFF, *planted]
        else:
            found = trace_argument(value, read)
            origins[name] = [PICTURE if one == NOWHERE and has_picture else one for one in found]
    return origins
