"""A small local model, so that the first run needs no key. See docs/built-in-model.md."""

from chat.llm.builtin.model import BuiltInModel
from chat.llm.builtin.runtime.machine import DEFAULT_REPO
from chat.llm.builtin.runtime.server import LONGEST_REPLY, WINDOW

__all__ = ["DEFAULT_REPO", "LONGEST_REPLY", "WINDOW", "BuiltInModel"]
