"""Marking sentences for translation without importing Django."""


def gettext_noop(sentence: str) -> str:
    """xgettext collects what is passed to this name. Whoever shows the sentence translates it."""
    return sentence
