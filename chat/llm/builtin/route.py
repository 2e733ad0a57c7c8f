"""Choose the tool that a message asks for, or none."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from ..protocol import ToolSpec
from .engine import Engine, Prompt, Slot
from .words import asks_for_information, clip, label, stem, stems, summary, words

NO_TOOL = "chat"
SMALL_TALK = (
    "Hello there!",
    "What is the tallest mountain?",
    "Great, thanks a lot.",
    "What can you help me with?",
)
_OPENERS = "what|when|where|which|who|how|is|are|can|could|please|tell|show|check|find|give"
MOST_TOOLS = 14  # More than this do not fit the prompt.
SHORTLIST = 6  # A shortlist changes with each message, so its prompt is read afresh.

# Added to the model's log-probabilities.
SHARED_WORDS_WEIGHT = 1.0
QUESTION_IS_NO_ORDER = -3.0


def route(engine: Engine, tools: Sequence[ToolSpec], message: str) -> ToolSpec | None:
    if not tools:
        return None
    overlap = shared_words(tools, message)
    if len(tools) > MOST_TOOLS:
        tools = sorted(tools, key=lambda tool: -overlap[tool.name])[:SHORTLIST]
    names = [NO_TOOL, *(label(tool.name) for tool in tools)]
    chances = engine.rank(route_prompt(tools, message), [f" {name}\n" for name in names])
    scores = [math.log(chance) for chance in chances]
    for index, tool in enumerate(tools, start=1):
        scores[index] += SHARED_WORDS_WEIGHT * overlap[tool.name]
        if not tool.is_read and asks_for_information(message):
            scores[index] += QUESTION_IS_NO_ORDER
        if _is_forbidden(tool, message):
            scores[index] = -math.inf
    return [None, *tools][scores.index(max(scores))]


def route_prompt(tools: Sequence[ToolSpec], message: str) -> Prompt:
    lines = ["Match each message with the action that it asks for. The actions are:"]
    lines += [f"- {label(tool.name)}: {summary(tool.description)}" for tool in tools]
    lines.append(f"- {NO_TOOL}: Greetings, thanks, and anything that no action above is for.")
    # In rounds, so that no run of one answer sways the model.
    shown = []
    for turn in range(3 if len(tools) <= 10 else 2):
        pairs = [(tool.examples[turn], tool.name) for tool in tools if len(tool.examples) > turn]
        pairs.insert(len(pairs) // 2, (SMALL_TALK[turn], NO_TOOL))
        shown += pairs
    shown.insert(0, (SMALL_TALK[-1], NO_TOOL))
    solved = "".join(
        f"Message: {clip(text, 120)}\nAction: {label(name)}\n\n" for text, name in shown
    )
    return Prompt(
        Slot.ROUTE,
        "You classify messages.",
        ["\n".join(lines)],
        f"{solved}Message: {clip(message, 500)}\nAction:",
    )


def shared_words(tools: Sequence[ToolSpec], message: str) -> dict[str, float]:
    """How much of the message each tool's own wording has. A word is split among its tools."""
    said = {word for word in stems(message) if word.isalpha()}
    shared = {tool.name: said & wording(tool) for tool in tools}
    owners = Counter(word for found in shared.values() for word in found)
    return {
        tool.name: sum(
            (2 if word in stems(tool.name) else 1) / owners[word] for word in shared[tool.name]
        )
        for tool in tools
    }


def action_verbs(tools: Iterable[ToolSpec]) -> set[str]:
    """The stem of the first word in the name of each tool that changes something."""
    return {stem(verb) for tool in tools if not tool.is_read for verb in words(tool.name)[:1]}


def split_requests(tools: Iterable[ToolSpec], message: str) -> list[str]:
    """Cut at each "and" that is followed by a word that opens a request."""
    verbs = {verb for tool in tools for verb in words(tool.name)[:1]}
    openers = "|".join([_OPENERS, *sorted(verbs)])
    joint = rf"[,.;?]? (?:and |also,? |then )+(?=(?:{openers})\b)"
    parts = re.split(joint, message, maxsplit=2, flags=re.IGNORECASE)
    return parts if all(stems(part) for part in parts) else [message]


def _is_forbidden(tool: ToolSpec, message: str) -> bool:
    refused = re.findall(r"\b(?:do ?n[o'’]?t|never)(?: want(?: you)? to)? (\w+)", message.lower())
    return bool(action_verbs([tool]) & set(map(stem, refused)))


def wording(tool: ToolSpec) -> set[str]:
    return stems(" ".join([tool.name, tool.description, *tool.examples]))
