"""A schema's patterns, with the meaning that JSON Schema gives them, matched in bounded time.

Python's `re` can take years over one name, and holds the interpreter all the while. The `regex`
library takes a timeout, and pydantic's engine takes linear time but cannot look around.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache

import regex
from pydantic_core import SchemaError, SchemaValidator, core_schema

from tools_admin.lib.pattern_syntax import BadPattern, Translation, translated

# Seconds of processor time: for all the matches of one call, for one match, and for a first try.
ALL_MATCHES = 0.5
ONE_MATCH = 0.25
FIRST_TRY = 0.01
# The linear engine has no timeout, so it gets only what it is sure to finish soon.
MAX_LINEAR_STEPS = 5_000_000


class Undecided(Exception):
    """A check ran out of time. That is neither a yes nor a no."""


@dataclass
class Allowance:
    seconds: float


allowance: ContextVar[Allowance | None] = ContextVar("allowance", default=None)


@contextmanager
def time_limit(seconds: float = ALL_MATCHES) -> Iterator[Allowance]:
    """Make the matches inside share this much time. Of nested limits, the outermost counts."""
    current = allowance.get() or Allowance(seconds)
    token = allowance.set(current)
    try:
        yield current
    finally:
        allowance.reset(token)


def is_usable(pattern: str) -> bool:
    with suppress(BadPattern):
        return bool(backtracking(pattern))
    return False


def search(pattern: str, text: str) -> bool:
    """Whether it matches anywhere in the text. Raise `Undecided` if that cannot be told in time."""
    with time_limit() as left:
        if left.seconds <= 0 or not is_usable(pattern):
            raise Undecided
        started = time.thread_time()
        try:
            return is_found(pattern, text, min(left.seconds, ONE_MATCH))
        except (TimeoutError, MemoryError):
            raise Undecided from None
        finally:
            left.seconds -= time.thread_time() - started


def is_found(pattern: str, text: str, seconds: float) -> bool:
    compiled, translation = backtracking(pattern)
    # The timeout counts other threads' work too, so the first try does not let them run.
    with suppress(TimeoutError):
        return bool(compiled.search(text, timeout=FIRST_TRY, concurrent=False))
    if translation.linear and translation.size * len(text) <= MAX_LINEAR_STEPS:
        with suppress(SchemaError, UnicodeEncodeError):
            return linear(translation.linear).isinstance_python(text.encode())
    return bool(compiled.search(text, timeout=seconds, concurrent=True))


@lru_cache(maxsize=256)
def backtracking(pattern: str) -> tuple[regex.Pattern[str], Translation]:
    try:
        translation = translated(pattern)
        return regex.compile(translation.backtracking, cache_pattern=False), translation
    except regex.error as error:
        raise BadPattern(str(error).partition(" at position")[0]) from None
    except (OverflowError, RecursionError, ValueError):
        raise BadPattern("it is too large or too deep") from None


@lru_cache(maxsize=16)
def linear(pattern: str) -> SchemaValidator:
    return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
