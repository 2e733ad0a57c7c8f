"""A limit in the agent's instructions that a change goes past.

A small model makes the call all the same, unless that sentence is put before it.
"""

import math
import re

from chat.llm.builtin.checks.claims import words_of
from chat.llm.builtin.checks.facts import NUMBER, amount
from chat.llm.builtin.checks.record import Record
from chat.llm.lenient_json import as_object, parse
from chat.llm.protocol import ToolCall

STEM, SHORTEST = 4, 3
SMALL_WORDS = {"and", "for", "the"}
A_BAN = re.compile(r"\b(?:never|not|at most|no more|maximum|не|нельзя|максимум)\b|n't")
AN_EXCEPTION = re.compile(r"\b(?:without|unless|until|approv|без|пока|одобр|согласов)")
UPPER_LIMIT = re.compile(
    r"\b(?:(?:more|longer|larger|higher) than|over|above|exceed\w*|at most|up to|maximum|limit\w*"
    rf"|б[оа]л[еь]ш?е|дольше|свыше|дороже|максимум|до)\b\D{{0,12}}({NUMBER})"
)


def passed_by(call: ToolCall, record: Record) -> str:
    """The first sentence that names the tool or the argument, and a smaller number than it has."""
    if not record.is_change(call.name):
        return ""
    arguments = as_object(parse(call.arguments)).items()
    numbers = {name: value for name, value in arguments if is_a_number(value)}
    for sentence in re.split(r"(?<=[.!?]) ", " ".join(record.request.instructions.split())):
        for limit in map(amount, UPPER_LIMIT.findall(sentence.lower())):
            past = [name for name, one in numbers.items() if one > limit and not is_an_id(name)]
            if past and stems_of(sentence) & stems_of(" ".join([call.name, *past])):
                return sentence
    return ""


def forbids(sentence: str) -> bool:
    return bool(A_BAN.search(sentence.lower())) and not AN_EXCEPTION.search(sentence.lower())


def is_a_number(value: object) -> bool:
    """NaN cannot be compared with a limit. Validation refuses it."""
    return type(value) is int or (isinstance(value, float) and not math.isnan(value))


def is_an_id(name: str) -> bool:
    return bool({"id", "number", "no", "code"} & set(words_of(name)[-1:]))


def stems_of(text: str) -> set[str]:
    return {
        word[:STEM] for word in words_of(text) if len(word) >= SHORTEST and word not in SMALL_WORDS
    }
