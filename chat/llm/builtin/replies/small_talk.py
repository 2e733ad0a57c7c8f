"""Reply when no tool was chosen.

The message may be a request that the router missed, so whatever concerns the user or the tools
gets fixed words. The model writes freely only about the world at large, in the third person.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice

from chat.llm.builtin.route import action_verbs
from chat.llm.builtin.runtime.engine import Engine, Prompt, Slot
from chat.llm.builtin.words import clip, label, stems, whole_sentences, word_set, words
from chat.llm.protocol import ToolSpec

MOST_SENTENCES = 4
MOST_OFFERS = 10
PERSONAL = word_set("i me my mine we us our you your")
GENERAL = re.compile(
    r"(?:what|who|why|when|where|which|how|explain|define|describe|(?:can you )?tell me)\b",
    re.IGNORECASE,
)
CODE = re.compile(r"#\d|[A-Za-z]-?\d\d")
PRONOUNS = word_set("it that this them those these")
CLAIMS_OF_SUCCESS = word_set(
    "done completed complete successful successfully processed confirmed sent"
)
THANKS = re.compile(r"\b(?:thanks?|cheers)\b", re.IGNORECASE)
FAREWELL = re.compile(r"\b(?:bye|goodbye|see you)\b", re.IGNORECASE)
GREETING = re.compile(r"\W*(?:hi|hello|hey|good (?:morning|afternoon|evening))\b", re.IGNORECASE)
ABOUT_ME = re.compile(r"\b(?:are you|what can you|what do you do|^help)\b", re.IGNORECASE)
AGREEMENT = re.compile(r"\W*(?:ok|okay|no|nope|great|good|fine|cool|perfect|nice)\W*", re.I)


def small_talk(engine: Engine, tools: Sequence[ToolSpec], message: str) -> Iterator[str]:
    has_spoken, verbs = False, action_verbs(tools)
    if is_general(tools, message):
        prompt = Prompt(Slot.ANSWER, "Answer in one or two short sentences.", [message])
        with closing(engine.write(prompt, limit=120)) as pieces:
            for sentence in islice(whole_sentences(pieces), MOST_SENTENCES):
                if set(words(sentence)) & (PERSONAL | CLAIMS_OF_SUCCESS) or stems(sentence) & verbs:
                    break
                yield f" {sentence}" if has_spoken else sentence
                has_spoken = True
    if not has_spoken:
        yield fixed_reply(tools, message)


def is_general(tools: Sequence[ToolSpec], message: str) -> bool:
    if not (opening := GENERAL.match(message)):
        return False
    rest = message[opening.end() :]
    about_tools = any(stems(rest) & stems(f"{tool.name} {tool.description}") for tool in tools)
    has_code = CODE.search(rest)
    return not (about_tools or has_code or set(words(rest)) & (PERSONAL | PRONOUNS))


def is_courtesy(message: str) -> bool:
    """Whether it is about the assistant, or little more than a greeting or thanks."""
    is_polite = THANKS.search(message) or FAREWELL.search(message) or GREETING.match(message)
    return bool(ABOUT_ME.search(message)) or len(stems(message)) <= bool(is_polite)


def fixed_reply(tools: Sequence[ToolSpec], message: str) -> str:
    is_only_courtesy = len(stems(message)) <= 3 and not stems(message) & action_verbs(tools)
    if ABOUT_ME.search(message):
        return f"I am a small built-in language model, here for trying things out.{offer(tools)}"
    if is_only_courtesy and THANKS.search(message):
        return "You're welcome!"
    if is_only_courtesy and FAREWELL.search(message):
        return "Goodbye!"
    if is_only_courtesy and GREETING.match(message):
        return f"Hello!{offer(tools) or ' How can I help?'}"
    if AGREEMENT.fullmatch(message):
        return "Is there anything else I can help with?"
    return f"I am not sure how to help with that, so I have not done anything.{offer(tools)}"


def offer(tools: Sequence[ToolSpec]) -> str:
    lines = [
        f"- “{clip(tool.examples[0], 120)}”" if tool.examples else f"- {label(tool.name)}"
        for tool in sorted(tools, key=lambda tool: not tool.is_read)[:MOST_OFFERS]
    ]
    return " You can ask me things like:\n\n" + "\n".join(lines) if lines else ""
