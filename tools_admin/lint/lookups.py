"""Checks that each look-up can run, and suggests one for an identifier that has none."""

from collections.abc import Collection, Iterator, Mapping

from django.utils.translation import gettext

from tools_admin.definitions.lookup_paths import ID_STEMS
from tools_admin.definitions.tool_and_agent import Definition, steps_of
from tools_admin.lib import stemming
from tools_admin.lint.finding import Finding
from tools_admin.lint.parse import Argument, arguments_of

FINDING_VERBS = frozenset(stemming.stems("list search find lookup query"))


def unusable(definition: Definition, tools: Mapping[str, Definition]) -> Iterator[Finding]:
    for path, name in definition.lookup.items():
        if name not in tools or not tools[name].is_read:
            problem = gettext(
                "%(argument)s is looked up with %(tool)s, which is off or is no read."
            )
            yield Finding(
                definition.name,
                f"parameters.{steps_of(path, definition.argument_names)[0]}",
                "unusable_lookup",
                False,
                problem % {"argument": path, "tool": name},
                gettext("Until that changes, the model can only ask the user for it."),
            )


def left_out(
    agent: str, names: Collection[str], tools: Mapping[str, Definition]
) -> Iterator[Finding]:
    needed = {lookup for name in names if name in tools for lookup in tools[name].lookup.values()}
    for lookup in sorted(needed & tools.keys() - set(names)):
        problem = gettext("One of its tools looks values up with %s, which it lacks.") % lookup
        fix = gettext("Add it to the agent's tools.")
        yield Finding(agent, "tools", "lookup_left_out", False, problem, fix)


def suggestions(definition: Definition, tools: Mapping[str, Definition]) -> Iterator[Finding]:
    for argument in arguments_of(definition):
        if argument.label not in definition.lookup and (name := best(argument, definition, tools)):
            yield Finding(
                definition.name,
                argument.field,
                "no_lookup",
                False,
                gettext("The model could invent %s.") % argument.label,
                gettext("Suggested look-up: %s") % ": ".join(filter(None, [inner(argument), name])),
            )


def inner(argument: Argument) -> str:
    return ".".join(argument.path[1:])


def best(argument: Argument, definition: Definition, tools: Mapping[str, Definition]) -> str:
    """A read that is named after the same thing, such as list_orders for order_id."""
    *thing, ending = map(stemming.stem, argument.name_words)
    if ending not in ID_STEMS or argument.has("enum", "const", "properties"):
        return ""
    # A bare `id` is of the object around it, or of what the tool acts on, as in cancel_order.
    around = argument.path[-2] if inner(argument) else definition.name
    wanted = set(thing or stemming.stems(around)[-1:])
    ranked = []
    for tool in tools.values():
        words, needed = set(stemming.stems(tool.name)), tool.offered_parameters.get("required", [])
        is_like = wanted and wanted <= words and (words & FINDING_VERBS or not needed)
        if tool.is_read and is_like and argument.path[-1] not in needed:
            ranked.append((tool.source != definition.source, len(needed), len(words), tool.name))
    return min(ranked)[-1] if ranked else ""
