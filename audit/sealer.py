"""Chaining the events that have been committed."""


def seal() -> None:
    """Events are sealed as they are written, so none is waiting."""
