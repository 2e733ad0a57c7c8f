"""Whether anyone gave a value: the user, their page or files, staff, or a tool's result.

The model's own words give nothing, and neither do the agent's instructions or a tool's
description, whose examples are just what a model copies when it has no real value.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from audit.lib.text import from_json, leaves
from chat.calls.provenance import Sought, Text
from chat.llm.protocol import (
    FROM_STAFF,
    AssistantMessage,
    Entry,
    Note,
    Outcome,
    PastCall,
    UserMessage,
)
from tools_admin.definitions.lookup_paths import is_id_name, is_prose, likeness_of
from tools_admin.definitions.tool_and_agent import FIND_TOOLS

# What the application says of a file or a page of a result, whose numbers are nobody's id.
OUR_OWN_KEYS = {"result_id", "page", "pages", "next", "advice"}


@dataclass(frozen=True)
class Source:
    """`echo` is what the model gave the tool that said `text`. Coming back, it is no news."""

    text: Text
    echo: Text | None = None

    def gives(self, value: Sought) -> bool:
        return value in self.text and not (self.echo and value in self.echo)


def not_given(values: Iterable[Any], history: Iterable[Entry], lookups: Mapping[str, str]) -> list:
    """Those of the values that nobody gave. `lookups` is their tool's `lookup`.

    A value counts as a whole, in any case: 12 is not in A-12, 123 or 12.5, and a-12 is in A-12.
    """
    left = list(map(Sought, values))
    for source in (one for entry in history for one in sources_in(entry, lookups)):
        if not (left := [value for value in left if not source.gives(value)]):
            break
    return [one.value for one in left]


def sources_in(entry: Entry, lookups: Mapping[str, str]) -> Iterator[Source]:
    if isinstance(entry, UserMessage):
        yield Source(Text([entry.text, entry.page]))
    if isinstance(entry, UserMessage | Note):
        yield Source(Text([[one.facts.get("name"), one.facts.get("text")] for one in entry.files]))
    elif isinstance(entry, Outcome):
        yield from results_of(entry.call, lookups)
    elif isinstance(entry, AssistantMessage):
        if entry.origin == FROM_STAFF:
            yield Source(Text([entry.text, [call.arguments for call in entry.calls]]))
        for call in entry.calls:
            yield from results_of(call, lookups)


def results_of(call: PastCall, lookups: Mapping[str, str]) -> Iterator[Source]:
    """A tool's own words, or a person's reason to decline. Other refusals are the application's."""
    if call.status not in {"done", "failed", "rejected"} or call.name == FIND_TOOLS:
        return
    result = from_json(call.result)
    if isinstance(result, dict) and (call.status != "done" or "result_id" in result):
        result = {key: value for key, value in result.items() if key not in OUR_OWN_KEYS}
    yield Source(Text([result, list(ids_as_keys(result))]), Text(call.arguments))
    for path in (path for path, name in lookups.items() if name == call.name):
        if call.status == "done":
            yield Source(Text(list(confirmed(path, call.arguments, result))))


def confirmed(path: str, arguments: dict[str, Any], result: Any) -> Iterator[Any]:
    """The ids that a look-up lists. Loan 1 is real although the list was asked for with page 1."""
    asked, fields = {key for key, _ in leaves(arguments)}, list(listed_in(result))
    likeness = {key: likeness_of(key, path) or is_id_name(key) for key in dict(fields)}
    for key, value in fields:
        if key not in asked and (likeness[key] == 2 or (likeness[key] and not is_prose(value))):
            yield value


def listed_in(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """The fields inside lists. Those around a list may only say what was asked for."""
    if isinstance(value, list):
        yield from leaves(value, key)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from listed_in(item, name)


def ids_as_keys(value: Any) -> Iterator[str]:
    """As in {"A-12": {...}}. A key with no digit names a field, and so does line1 beside one."""
    if isinstance(value, dict):
        keys = [key for key in value if any(map(str.isdigit, key))]
        yield from (k for k in keys if len(keys) == len(value) or isinstance(value[k], dict | list))
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from ids_as_keys(item)
