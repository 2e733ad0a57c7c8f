"""Checks across tools: near duplicates, many tiny tools, and too many in one agent."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil

from django.utils.translation import gettext

from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.lib import stemming
from tools_admin.lint.finding import Finding
from tools_admin.lint.parse import vocabulary
from tools_admin.search.tools import MAX_OFFERED

SYNONYMS = {
    **dict.fromkeys(["fetch", "retrieve", "read", "lookup", "show", "view"], "get"),
    **dict.fromkeys(["update", "change", "edit", "modify"], "set"),
    "find": "search",
    "remove": "delete",
    "add": "create",
    "calc": "calculate",
    "compute": "calculate",
}
PADDING = vocabulary("info information details data v new old the a my current")
# The share of their words that two descriptions have in common.
ALIKE = 0.8
ALIKE_UNDER_ONE_NAME = 0.25
TOO_MANY_IN_A_FAMILY = 4
NAMES_SHOWN = 6


@dataclass(frozen=True)
class Profile:
    name: str
    is_read: bool
    action: tuple[str, ...]
    wording: frozenset[str]


def profile_of(definition: Definition) -> Profile:
    return profile(definition.name, definition.is_read, definition.description)


@lru_cache(maxsize=4096)
def profile(name: str, is_read: bool, description: str) -> Profile:
    # Not stemmed: get_order and get_orders are different tools.
    kept = [word for word in stemming.split(name) if word not in PADDING and not word.isdigit()]
    action = tuple(SYNONYMS.get(word, word) for word in kept)
    return Profile(name, is_read, action, frozenset(stemming.stems(description)))


def near_duplicate(definition: Definition, others: Iterable[Profile]) -> Iterator[Finding]:
    own = profile_of(definition)
    if similar := next((other for other in others if are_alike(own, other)), None):
        problem = gettext("The model will find it hard to tell this tool from %(other)s.")
        fix = gettext("Keep one of them, or say in each description when to use the other.")
        problem %= {"other": similar.name}
        yield Finding(own.name, "description", "near_duplicate", False, problem, fix)


def worth_comparing(profiles: Sequence[Profile]) -> Iterator[list[Profile]]:
    """For each, the earlier ones that it may be like, so that not every pair is compared.

    Those have its action, or one of its rarest words among their own. Descriptions that are
    `ALIKE` differ in too few words to have none of those in common.
    """
    uses = Counter(word for one in profiles for word in one.wording)
    having: dict[Hashable, list[int]] = defaultdict(list)
    for position, one in enumerate(profiles):
        rarest_first = sorted(one.wording, key=lambda word: (uses[word], word))
        marks = [one.action, *rarest_first[: ceil(len(one.wording) * (1 - ALIKE)) + 1]]
        yield [profiles[other] for other in sorted(set().union(*(having[m] for m in marks)))]
        for mark in marks:
            having[mark].append(position)


def are_alike(one: Profile, other: Profile) -> bool:
    if one.is_read != other.is_read or not (shared := len(one.wording & other.wording)):
        return False
    likeness = shared / (len(one.wording) + len(other.wording) - shared)
    if one.action == other.action:
        return likeness >= ALIKE_UNDER_ONE_NAME
    if likeness < ALIKE:
        return False
    # Siblings written from one template, such as lock_card and unlock_card, are told apart by a
    # word that is in both the name and the description.
    named = {stemming.stem(word) for word in {*one.action} ^ {*other.action}}
    return not named & (one.wording ^ other.wording)


def family_of(definition: Definition) -> Hashable:
    """A key shared by tools that each get, or each set, one detail of one thing. Else None."""
    action = profile_of(definition).action
    offered = definition.offered_parameters["properties"].keys()
    for position, verb in enumerate(action[:-2]):
        subject = action[: position + 2]
        if verb == "get" and len(offered) <= 1:
            return subject, frozenset(offered)
        if verb == "set" and len(offered) <= 2:
            # Tools with different effects are approved differently, which is a reason to split.
            return subject, definition.effect
    return None


def tiny_tools(definitions: Sequence[Definition]) -> Iterator[Finding]:
    """One finding for each family of tools that should be merged, on its first tool."""
    families = defaultdict(list)
    for definition in definitions:
        if family := family_of(definition):
            families[family].append(definition.name)
    for names in families.values():
        if len(names) >= TOO_MANY_IN_A_FAMILY:
            shown = ", ".join(names[:NAMES_SHOWN]) + (", …" if names[NAMES_SHOWN:] else "")
            problem = gettext("Several tools each handle one detail of the same thing: %(names)s.")
            fix = gettext("Merge them into one tool that returns, or takes, all of these details.")
            yield Finding(names[0], "name", "tiny_tools", False, problem % {"names": shown}, fix)


def too_many_tools(agent: str, tools: Sequence[str]) -> Iterator[Finding]:
    if (count := len(set(tools))) > MAX_OFFERED:
        problem = gettext(
            "The agent has more than %(most)s tools (%(count)s). For a user who may call that "
            "many, the model is offered the %(best)s most relevant and a tool to search the rest."
        ) % {"count": count, "most": MAX_OFFERED, "best": MAX_OFFERED - 1}
        fix = gettext("Split it into agents with one job each, or remove tools it does not need.")
        yield Finding(agent, "tools", "too_many_tools", False, problem, fix)
