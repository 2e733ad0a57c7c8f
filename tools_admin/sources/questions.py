"""What a tool can ask its user while it runs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Question:
    """A form with the fields of `schema`, or else a page at `url` to visit. It is untrusted."""

    message: str
    schema: dict[str, Any] = field(default_factory=dict)
    url: str = ""
    # True once the service has stopped waiting for the answer.
    is_withdrawn: Callable[[], bool] = field(default=lambda: False, compare=False, repr=False)


@dataclass(frozen=True)
class Answer:
    """A question is cancelled when nobody answers it."""

    action: Literal["accept", "decline", "cancel"]
    content: dict[str, Any] | None = None


# It blocks until there is an answer, and that time does not count towards the tool's timeout.
Ask = Callable[[Question], Answer]


def nobody_to_ask(question: Question) -> Answer:
    return Answer("cancel")
