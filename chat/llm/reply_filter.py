"""A reply as it is written: passes the answer on, and keeps thinking and call markup out of it."""

import re
from collections.abc import Sequence
from dataclasses import asdict

from chat.llm import errors
from chat.llm.lenient_json import Json, as_count, storable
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


class Draft:
    def __init__(self, listener: Listener) -> None:
        self.text = ""
        self.reasoning = ""
        # None until the model has begun to answer. A failure is billed by this too.
        self.usage: Usage | None = None
        self._listener = listener
        self._held = ""
        # Each stage takes what it can from the held text and returns what may be shown.
        self._stage = self._opening

    def begin(self) -> None:
        self.usage = self.usage or Usage()

    def count(self, **reported: object) -> None:
        """Counts are running totals, so the last of each stands."""
        if counts := {name: as_count(n) for name, n in reported.items() if as_count(n) is not None}:
            self.usage = Usage(**asdict(self.usage or Usage()) | counts)

    def write(self, piece: str, *unshown: str) -> None:
        """`unshown` is whatever else came with it, which costs as much."""
        self._listener.wrote(len(piece) + sum(map(len, unshown)))
        self._held += piece
        self._show(self._stage())

    def finish(self, calls: Sequence[ToolCall], replay: Json) -> Reply:
        if self._stage == self._markup and not calls:
            raise errors.CALL_AS_TEXT.error()
        if self._stage == self._thinking:
            self.reasoning += self._held
        elif self._stage != self._markup:
            self._show(self._held)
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

    def _show(self, piece: str) -> None:
        piece = storable(piece)
        self.text += piece
        if len(self.text) > LONGEST_ANSWER:
            raise errors.LONG_ANSWER.error()
        self._listener.text(piece)

    def _opening(self) -> str:
        start = self._held.lstrip()
        if start.startswith(THINK):
            self._held, self._stage = start.removeprefix(THINK), self._thinking
        elif THINK.startswith(start):
            return ""
        else:
            self._stage = self._answering
        return self._stage()

    def _thinking(self) -> str:
        thought, end, rest = self._held.partition(END_THINK)
        if not end:
            # Only what may be the start of the tag is searched again.
            self.reasoning += thought[: -len(END_THINK)]
            self._held = thought[-len(END_THINK) :]
            return ""
        self.reasoning += thought
        self._held, self._stage = rest, self._after_thinking
        return self._stage()

    def _after_thinking(self) -> str:
        self._held = self._held.lstrip()
        if not self._held:
            return ""
        self._stage = self._answering
        return self._stage()

    def _answering(self) -> str:
        if stop := CALL_MARK.search(self._held):
            self._stage = self._markup
        else:
            stop = UNDECIDED_ENDING.search(self._held)
        cut = stop.start() if stop else len(self._held)
        shown, self._held = self._held[:cut], self._held[cut:]
        return shown

    def _markup(self) -> str:
        return ""
