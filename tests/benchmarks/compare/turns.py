"""What the two ways of running a request share."""

from dataclasses import dataclass, field
from typing import Any

# An agent's default, for both ways.
MAX_STEPS = 10


@dataclass(frozen=True)
class Endpoint:
    """With no `url` it is the built-in model, which has its own settings."""

    url: str = ""
    model: str = ""
    key: str = ""
    preset: str = ""
    window: int = 32_768
    temperature: float | None = None
    max_tokens: int | None = None


@dataclass
class Turn:
    """What came of one request. `calls` are those that reached the system."""

    calls: list[dict[str, Any]] = field(default_factory=list)
    answer: str = ""
    error: str = ""
    steps: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    seconds: float = 0
