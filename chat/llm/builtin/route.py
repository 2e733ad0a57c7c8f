"""Choose the tool that a message asks for, or none."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import date

from chat.llm.builtin.arguments.candidates import candidates, looks_like_code
from chat.llm.builtin.arguments.parameters import parameters_of
from chat.llm.builtin.arguments.references import recall, spell_out
from chat.llm.builtin.runtime.engine import Engine, Prompt, Slot
from chat.llm.builtin.words import asks_for_information, clip, label, stem, stems, summary, words
from chat.llm.protocol import Entry, ToolSpec

NO_TOOL = "chat"
SMALL_TALK = (
    "Hello there!",
    "What is the tallest mountain?",
    "Great, thanks a lot.",
    "What can you help me with?",
)
REFUSAL = re.compile(r"\b(?:please )?(?:do ?n[o'’]?t|never)(?: want(?: you)? to)? (?!forget)(\w+)")
OPENERS = "what|when|where|which|who|how|is|are|can|could|please|tell|show|check|find|give"
MOST_TOOLS = 14  # More than this do not fit the prompt.
SHORTLIST = 6  # A shortlist changes with each message, so its prompt is read afresh.

# Added to the model's log-probabilities. Chosen on the tuning requests.
LIKE_DESCRIPTION = 11.0
LIKE_AN_EXAMPLE = 8.0
SMALL_TALK_START = 3.2
HAS_TELLING_VALUE = 3.0
HAS_NUMBER = 2.0
LACKS_NEEDED_VALUE = -2.5
ORDERS_ITS_VERB = 3.0
QUESTION_IS_NO_ORDER = -3.5


def route(
    engine: Engine, tools: Sequence[ToolSpec], message: str, earlier: Sequence[Entry], today: date
) -> ToolSpec | None:
    if not tools:
        return None
    message = spell_out(message, tools, earlier, today)
    evidence = {
        tool.name: closeness(engine, tool, message) + fitness_of(tool, message, earlier, today)
        for tool in tools
    }
    if len(tools) > MOST_TOOLS:
        tools = sorted(tools, key=lambda tool: -evidence[tool.name])[:SHORTLIST]
    names = [NO_TOOL, *(label(tool.name) for tool in tools)]
    chances = engine.rank(route_prompt(tools, message), [f" {name}\n" for name in names])
    boosts = [SMALL_TALK_START, *(evidence[tool.name] for tool in tools)]
    scores = [math.log(chance) + boost for chance, boost in zip(chances, boosts, strict=True)]
    return [None, *tools][scores.index(max(scores))]


def closeness(engine: Engine, tool: ToolSpec, message: str) -> float:
    described = engine.similarity(message, f"{label(tool.name)}: {tool.description}")
    shown = max((engine.similarity(message, text) for text in tool.examples), default=described)
    return LIKE_DESCRIPTION * described + LIKE_AN_EXAMPLE * shown


def fitness_of(tool: ToolSpec, message: str, earlier: Sequence[Entry], today: date) -> float:
    """A score for or against the tool, from the form of the message and the values in it."""
    if is_forbidden(tool, message):
        return -math.inf
    support = lack = 0.0
    for parameter in parameters_of(tool.parameters):
        if parameter.kind in {"text", "choice", "boolean"}:
            continue
        found = candidates(parameter, message, today)
        if parameter.kind in {"integer", "number"}:
            support = max(support, HAS_NUMBER * bool(found and parameter.is_required))
        elif any(parameter.kind != "code" or looks_like_code(c.value) for c in found):
            support = HAS_TELLING_VALUE
        is_absent = not found and recall(parameter, message, earlier, today) is None
        if parameter.is_required and is_absent:
            lack = LACKS_NEEDED_VALUE
    fitness = support + lack
    if not tool.is_read and asks_for_information(message):
        return fitness + QUESTION_IS_NO_ORDER
    has_verb = not tool.is_read and set(words(tool.name)[:1]) & set(words(message))
    return fitness + ORDERS_ITS_VERB * bool(has_verb)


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


def action_verbs(tools: Iterable[ToolSpec]) -> set[str]:
    """The stem of the first word in the name of each tool that changes something."""
    return {stem(verb) for tool in tools if not tool.is_read for verb in words(tool.name)[:1]}


def split_requests(tools: Iterable[ToolSpec], message: str) -> list[str]:
    """Cut at each "and" that is followed by a word that opens a request."""
    verbs = {verb for tool in tools for verb in words(tool.name)[:1]}
    openers = "|".join([OPENERS, *sorted(verbs)])
    joint = rf"[,.;?]? (?:and |also,? |then )+(?=(?:{openers})\b)"
    parts = re.split(joint, message, maxsplit=2, flags=re.IGNORECASE)
    return parts if all(stems(part) for part in parts) else [message]


def is_forbidden(tool: ToolSpec, message: str) -> bool:
    """Whether the tool makes a change that the message rules out: a bare "A-1", "Don't cancel"."""
    if tool.is_read:
        return False
    has_words = any(stems(token) for token in message.split() if not re.search(r"\d", token))
    refused = REFUSAL.findall(message.lower())
    only_refuses = REFUSAL.match(message.lower()) and not re.search(r"[,;.] \w", message)
    return bool(not has_words or only_refuses or action_verbs([tool]) & set(map(stem, refused)))
