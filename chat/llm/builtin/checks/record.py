"""What a request's history shows to have been said and done."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile

from chat.llm.lenient_json import dump, parse
from chat.llm.protocol import (
    ASK_FOR_A_PERSON,
    FROM_STAFF,
    AssistantMessage,
    Entry,
    Note,
    Outcome,
    PastCall,
    Request,
    UserMessage,
)

CYRILLIC = re.compile("[\u0400-\u04ff]")
CODE = re.compile(r"(?<![\w-])[\w-]*\d[\w-]*")
WORD = re.compile(r"(?<![\w-])[^\W\d]{2,}(?!\w|-\d)")
# The application's own lines in a message, such as those around an answer to staff.
LABEL = re.compile(r"^\[[ -~]+\]$", re.MULTILINE)
# How the model's English for a Russian message begins, at that message's end.
TRANSLATED = "\n(The user wants"


@dataclass(frozen=True)
class Missing(Note):
    """Tells of an argument that nobody gave. Only an id may be found without asking the user."""

    is_an_id: bool = False


class Record:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.tools = {tool.name: tool for tool in request.tools}
        history = request.history
        asked = [n for n, entry in enumerate(history) if isinstance(entry, UserMessage)]
        start = asked[-1] if asked else 0
        self.earlier = [call for entry in history[:start] for call in calls_in(entry)]
        self.since_asked = history[start:]
        self.latest = [call for entry in self.since_asked for call in calls_in(entry)]
        self.messages = [entry.text for entry in history if isinstance(entry, UserMessage)]

    @property
    def language(self) -> str:
        """A message that is only a code or a number is in the language of the one before.

        Names are often in the other alphabet, so a third of the words is enough for Russian.
        """
        typed = (text.partition(TRANSLATED)[0] for text in reversed(self.messages))
        typed = (LABEL.sub("", text) for text in typed)
        words = next(filter(None, map(WORD.findall, typed)), [])
        russian = sum(bool(CYRILLIC.match(word)) for word in words)
        return "ru" if russian and russian * 3 >= len(words) else "en"

    def is_change(self, name: str) -> bool:
        """A tool that is no longer on offer may have been one."""
        return name == ASK_FOR_A_PERSON or name not in self.tools or not self.tools[name].is_read

    @cached_property
    def changes_made(self) -> list[PastCall]:
        return [call for call in self.latest if self.is_change(call.name) and has_worked(call)]

    @cached_property
    def setbacks(self) -> list[PastCall]:
        """Of the last changes tried, and of outcomes since, those that did not succeed.

        What came before an outcome, and was then answered in words, has been told already.
        """
        changes: list[PastCall] = []
        for entry in reversed(self.since_asked):
            if changes and is_an_answer(entry):
                break
            ended = {call.key for call in changes}
            tried = [call for call in calls_in(entry) if self.is_change(call.name)]
            changes = [call for call in tried if call.key not in ended] + changes
            if tried and not isinstance(entry, Outcome):
                break
        return [call for call in changes if not has_worked(call)]

    @property
    def has_only_news(self) -> bool:
        """Whether the user's last message had been answered when a late outcome came."""
        since_answered = dropwhile(lambda entry: not is_an_answer(entry), self.since_asked)
        return any(isinstance(entry, Outcome) for entry in since_answered)

    @cached_property
    def told(self) -> str:
        """All of the conversation that the model did not write itself."""
        return "\n".join(text for entry in self.request.history for text in texts_in(entry))

    @property
    def given(self) -> str:
        return f"{self.request.instructions}\n{self.told}"


def is_an_answer(entry: Entry) -> bool:
    return isinstance(entry, AssistantMessage) and not entry.calls


def calls_in(entry: Entry) -> list[PastCall]:
    if isinstance(entry, Outcome):
        return [entry.call]
    return list(entry.calls) if isinstance(entry, AssistantMessage) else []


def texts_in(entry: Entry) -> Iterator[str]:
    if isinstance(entry, UserMessage | Note):
        yield from (dump(file.facts) for file in entry.files)
    if isinstance(entry, UserMessage):
        yield from (entry.text, entry.page)
    if isinstance(entry, AssistantMessage) and entry.origin == FROM_STAFF:
        yield entry.text
    for call in calls_in(entry):
        yield call.result
        if call.status == "done":
            yield dump(call.arguments)


def has_worked(call: PastCall) -> bool:
    """Some services answer 200 and refuse in the body."""
    match parse(call.result):
        case False | {"ok": False} | {"success": False} | {"status": "error" | "failed"}:
            return False
        case {"error": error} | {"errors": error} if error:
            return False
    return call.status == "done"
