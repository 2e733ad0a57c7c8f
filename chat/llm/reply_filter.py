"""A reply as it is written: passes the answer on, and keeps thinking and call markup out of it."""

import re
from collections.abc import Sequence

from chat.llm import errors
from chat.llm.lenient_json import Json, as_count, storable, storable_string
from chat.llm.protocol import Listener, Reply, ToolCall, Usage

LONGEST_ANSWER = 200_000
THINK, END_THINK = "<think>", "</think>"
# How model families open a call. In the text, it means that the server failed to parse one.
CALL_MARKS = (
    "<tool_call>",
    "<|tool_call",
    "<｜tool▁call",
    "[TOOL_CALLS]",
    "<function=",
    "<function_calls>",
    "<|python_tag|>",
)
CALL_MARK = re.compile("|".join(map(re.escape, CALL_MARKS)))
# An ending that the next piece may turn into a mark, or into a whole surrogate pair.
UNDECIDED_ENDING = re.compile(
    "(?:{}|[\ud800-\udbff])\\Z".format(
        "|".join(re.escape(mark[:end]) for mark in CALL_MARKS for end in range(1, len(mark)))
    )
)
NOT_MERE_WORDS = re.compile("[<\\[\ud800-\udfff]")


class ReplyBuilder:
    def __init__(self, listener: Listener) -> None:
        self.text = ""
        self.reasoning = ""
        # None until the model has begun to answer. A failure is billed by this too.
        self.usage: Usage | None = None
        self.listener = listener
        self.held = ""
        # Each stage takes what it can from the held text and returns what may be shown.
        self.stage = self.opening

    def begin(self) -> None:
        self.usage = self.usage or Usage()

    def count(self, **reported: object) -> None:
        """Counts are running totals, so the last of each stands."""
        if counts := {name: as_count(n) for name, n in reported.items() if as_count(n) is not None}:
            self.usage = Usage(**vars(self.usage or Usage()) | counts)

    def write(self, piece: str, *unshown: str) -> None:
        """`unshown` is whatever else came with it, which costs as much."""
        self.listener.wrote(len(piece) + sum(map(len, unshown)))
        self.held += piece
        self.show(self.stage())

    def write_words(self, piece: str) -> None:
        """Like `write`, and quicker for a piece of the answer that cannot be part of a mark."""
        if self.held or self.stage != self.answering or NOT_MERE_WORDS.search(piece):
            self.begin()
            return self.write(piece)
        self.listener.wrote(len(piece))
        self.show(piece)

    def finish(self, calls: Sequence[ToolCall], replay: Json) -> Reply:
        if self.stage == self.markup and not calls:
            raise errors.CALL_AS_TEXT.error()
        if self.stage == self.thinking:
            self.reasoning += self.held
        elif self.stage != self.markup:
            self.show(self.held)
        # Some chat templates open the tag themselves, so only its end shows what was thinking.
        thought, end, answer = self.text.partition(f"\n{END_THINK}")
        if end and THINK not in thought:
            self.reasoning += thought
            self.text = answer.lstrip()
        if not self.text.strip() and not calls:
            raise errors.EMPTY.error()
        return Reply(
            text=self.text if self.text.strip() else "",
            calls=[
                ToolCall(storable(call.name), storable(call.arguments), storable(call.wire_id))
                for call in calls
            ],
            reasoning=storable(self.reasoning),
            usage=self.usage or Usage(),
            replay=storable(replay),
        )

    def show(self, piece: str) -> None:
        piece = storable_string(piece)
        self.text += piece
        if len(self.text) > LONGEST_ANSWER:
            raise errors.LONG_ANSWER.error()
        self.listener.text(piece)

    def opening(self) -> str:
        start = self.held.lstrip()
        if start.startswith(THINK):
            self.held, self.stage = start.removeprefix(THINK), self.thinking
        elif THINK.startswith(start):
            return ""
        else:
            self.stage = self.answering
        return self.stage()

    def thinking(self) -> str:
        thought, end, rest = self.held.partition(END_THINK)
        if not end:
            # Only what may be the start of the tag is searched again.
            self.reasoning += thought[: -len(END_THINK)]
            self.held = thought[-len(END_THINK) :]
            return ""
        self.reasoning += thought
        self.held, self.stage = rest, self.after_thinking
        return self.stage()

    def after_thinking(self) -> str:
        self.held = self.held.lstrip()
        if not self.held:
            return ""
        self.stage = self.answering
        return self.stage()

    def answering(self) -> str:
        if stop := CALL_MARK.search(self.held):
            self.stage = self.markup
        else:
            stop = UNDECIDED_ENDING.search(self.held)
        cut = stop.start() if stop else len(self.held)
        shown, self.held = self.held[:cut], self.held[cut:]
        return shown

    def markup(self) -> str:
        return ""
