"""What a user who waits is told. Whoever shows a note translates its part before the colon."""

import re
import sys

from chat.llm.translation import gettext_noop

STARTING = gettext_noop("Starting the built-in model")
DOWNLOADING = gettext_noop("Downloading the built-in model")
DOWNLOADING_ELSEWHERE = gettext_noop("Waiting for another process to download the built-in model")
CONVERTING = gettext_noop("Converting the built-in model")
LOADING = gettext_noop("Loading the built-in model")
READING_TOOLS = gettext_noop("The built-in model is reading the tools' descriptions")
READING = gettext_noop("The built-in model is reading the conversation")
BUSY = gettext_noop("The built-in model is answering someone else")
READY = "The built-in model is ready"


def with_share(note: str, done: int, total: int) -> str:
    return f"{note}: {min(done * 100 // total, 100)}%" if total else note


class Terminal:
    """Keeps the latest note, and prints each that is new, at every tenth percent."""

    def __init__(self) -> None:
        self.note = ""

    def __call__(self, note: str) -> None:
        before, now = (re.sub(r"\d%", "%", text) for text in (self.note, note))
        self.note = note
        if now != before:
            print(note, file=sys.stderr, flush=True)
