"""A small local model, so that the first run needs no key. See docs/built-in-model.md."""

from chat.llm.builtin.model import DEFAULT_REPO, BuiltInModel

__all__ = ["DEFAULT_REPO", "BuiltInModel"]
