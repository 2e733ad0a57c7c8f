"""What the standard turn is, for Agentsite and its peers alike."""

from typing import NamedTuple

INSTRUCTIONS = "You help with orders."
QUESTION = "standard"
ANSWER = "word " * 100


class Case(NamedTuple):
    """A kind of standard turn. The model knows it by its question."""

    question: str = QUESTION
    agent: str = "support"
    earlier: int = 0


CASES = {
    "new": Case(),
    "long": Case(earlier=200),
    "http": Case("remote", "remote"),
    "paced": Case("paced"),
}


def earlier_messages(count):
    roles = ["user", "assistant"]
    return [
        {"role": roles[n % 2], "content": f"Message {n}. " + "word " * 20} for n in range(count)
    ]
