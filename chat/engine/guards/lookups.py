"""A call with a value that nobody gave: finding real values, and asking for the call again.

Such a call is never stored as one, so nobody is shown it, and the model cannot copy from it. The
reply is cut there and goes on with the look-up, as if the model had known to ask for that first.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from audit.lib.text import from_json, leaves, to_json
from chat.engine.guards import choices, given
from chat.llm.protocol import (
    LOOKED_UP,
    AssistantMessage,
    Entry,
    PastCall,
    Reply,
    Request,
    ToolCall,
    UserMessage,
    WantedCall,
)
from chat.toolset.available import Offer
from tools_admin.definitions import arguments, lookup_paths, validator
from tools_admin.definitions.tool_and_agent import Definition, steps_of

NOT_MADE = (
    "Your call of {tool} was not made, nor any after it: "
    "neither the user nor a result gave its {paths}."
)
LOOK_UP = "Call {lookup} to find it. If you lack what that needs, ask the user."
CHOOSE = (
    "Call {tool} again with the value that the user means, from the result of {lookups}.{values} "
    "If you cannot tell which they mean, or it is not there, ask them."
)
ASK = "Nothing was found for it. Ask the user for it, and do not guess."
HELD_BACK = "Make it again only if it is still wanted, and with a value that was given."


@dataclass(frozen=True)
class Invention:
    """The call at `position` in its reply has values at `paths` that nobody gave."""

    position: int
    tool: Definition
    arguments: dict[str, Any]
    paths: list[str]
    # By each of those paths, its other values, as in a list that is only partly invented.
    given: dict[str, list[Any]]


def invention_in(
    reply: Reply, request: Request, offer: Offer, whole_history: Callable[[], Iterable[Entry]]
) -> Invention | None:
    """The first such call. What was cut from the request is read only if the rest lacks a value."""
    for position, call in enumerate(reply.calls):
        tool = offer.called(call.name)[0]
        if not (tool and tool.lookup):
            continue
        try:
            written = arguments.with_own_names(tool, arguments.parse(call.arguments))
        except arguments.BadArguments:
            continue  # Admission refuses it.
        with validator.time_limit():
            written = arguments.converted(tool.offered_parameters, written)
        values = {path: lookup_paths.to_check(tool, path, written) for path in tool.lookup}
        every = [value for some in values.values() for value in some]
        left = every and given.not_given(every, reversed(request.history), tool.lookup)
        if invented := set(left and given.not_given(left, whole_history(), tool.lookup)):
            paths = [path for path, some in values.items() if invented.intersection(some)]
            others = {path: [one for one in values[path] if one not in invented] for path in paths}
            return Invention(position, tool, written, paths, others)
    return None


def in_its_place(
    reply: Reply, invention: Invention, request: Request, offer: Offer
) -> Reply | None:
    """The calls before that one, and the look-ups that are still to run, if there are any.

    Its text goes, since that may speak of the value, and so does what its endpoint had signed.
    """
    calls = list(reply.calls[: invention.position])
    tool, made = invention.tool, calls_since_asked(request.history)
    # The look-up may share an argument with the call, such as the customer whose order it is.
    invented = {steps_of(path, invention.arguments)[0] for path in invention.paths}
    known = {name: one for name, one in invention.arguments.items() if name not in invented}
    for lookup in usable_lookups(tool, invention.paths, offer):
        needed = lookup.offered_parameters.get("required", [])
        shared = {name: known[name] for name in needed if name in known}
        unchecked = lookup.lookup.keys() - tool.lookup.keys()
        is_guarded = any(steps_of(path, shared)[0] in shared for path in unchecked)
        is_made = any(one.name == lookup.name for one in calls) or any(
            one.name == lookup.name and one.arguments == shared for one in made
        )
        if len(shared) == len(needed) and not (is_guarded or is_made):
            calls.append(ToolCall(lookup.name, to_json(shared), LOOKED_UP))
    return Reply(calls=calls, reasoning=reply.reasoning, origin=LOOKED_UP) if calls else None


def usable_lookups(tool: Definition, paths: Iterable[str], offer: Offer) -> Iterator[Definition]:
    """One that the user lacks, or that is no longer a read, is as good as none."""
    for name in dict.fromkeys(tool.lookup[path] for path in paths):
        lookup, version = offer.called(name)
        if lookup and version and lookup.is_read:
            yield lookup


def calls_since_asked(history: Sequence[Entry]) -> list[PastCall]:
    """Without those that were cancelled: a look-up that never ran has still to."""
    made: list[PastCall] = []
    for entry in reversed(history):
        if isinstance(entry, UserMessage):
            break
        made[:0] = entry.calls if isinstance(entry, AssistantMessage) else []
    return [one for one in made if one.status != "cancelled"]


def second_ask(
    tool: Definition, paths: Mapping[str, list[Any]], history: Sequence[Entry], offer: Offer
) -> tuple[str, WantedCall | None]:
    """What the model is told, and the call that is wanted of it now, if any.

    `paths` has, for each place of an invented value, the other values that were there.
    """
    named = {path: lookup_paths.for_the_model(tool, path) for path in paths}
    not_made = NOT_MADE.format(tool=tool.name, paths=" or ".join(named.values()))
    last, made = history[-1], calls_since_asked(history)
    before = last.calls if isinstance(last, AssistantMessage) and last.origin == LOOKED_UP else []
    # As any call would be, it is held back by a change before it that did not end well.
    undone = (offer.called(one.name)[0] for one in before if one.status != "done")
    if any(not (one and one.is_read) for one in undone):
        return f"{not_made} {HELD_BACK}", None
    lookups = list(usable_lookups(tool, paths, offer))
    for lookup in lookups:
        if all(one.status == "invalid" for one in made if one.name == lookup.name):
            wanted = WantedCall(lookup.name, lookup.model_parameters, may_be_forced=True)
            return f"{not_made} {LOOK_UP.format(lookup=lookup.name)}", wanted
    results = {path: results_of(tool.lookup[path], made) for path in paths}
    if not all(results.values()):
        return f"{not_made} {ASK}", None
    found = {path: choices.found_for(tool, path, results[path], paths[path]) for path in paths}
    # What the look-up only echoed would be refused again, so it is not offered.
    found = {
        path: values
        for path, values in found.items()
        if values and set(given.not_given(values, reversed(history), tool.lookup)) <= {*paths[path]}
    }
    listed = "".join(f" {named[path]} is one of {to_json(one)}." for path, one in found.items())
    sources = " and ".join(dict.fromkeys(tool.lookup[path] for path in paths))
    advice = CHOOSE.format(tool=tool.name, lookups=sources, values=listed)
    wanted = WantedCall(tool.name, choices.narrowed(tool, found))
    return f"{not_made} {advice}", wanted if found else None


def results_of(lookup: str, made: Sequence[PastCall]) -> list[Any]:
    """Those that hold anything."""
    results = (from_json(one.result) for one in made if (one.name, one.status) == (lookup, "done"))
    return [one for one in results if any(map(lookup_paths.is_checked, values_in(one)))]


def values_in(result: Any) -> Iterator[Any]:
    yield from (value for _, value in leaves(result))
    yield from given.ids_as_keys(result)
