"""A reply as it is written: passes the answer on, and keeps thinking and call markup out of it."""

import re
from collections.abc import Sequence

from chat.llm import errors, transcript, written_calls
from chat.llm.lenient_json import Json, as_count, storable, storable_string
from chat.llm.protocol import Listener, Reply, ToolCall, Usage

LONGEST_ANSWER = 200_000
THINK, END_THINK = "<think>", "</think>"
# An ending that the next piece may turn into a mark, or into a whole surrogate pair.
UNDECIDED_ENDING = re.compile(
    "(?:{}|[\ud800-\udbff])\\Z".format(
        "|".join({re.escape(m[:end]) for m in written_calls.MARKS for end in range(1, len(m))})
    )
)
NOT_MERE_WORDS = re.compile("[<\\[\ud800-\udfff]")


class ReplyBuilder:
    def __init__(
        self, listener: Listener, tools: Sequence[str] = (), *, is_shown: bool = True
    ) -> None:
        """`tools` names those on offer. Unless `is_shown`, the listener is given no text."""
        self.tools, self.is_shown = tools, is_shown
        # Once a mark has been seen in code, others are left for `finish` to judge.
        self.quotes_marks = False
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
        if len(self.held) > LONGEST_ANSWER:
            raise errors.LONG_ANSWER.error()
        self.show(self.stage())

    def write_words(self, piece: str) -> None:
        """Like `write`, and quicker for a piece of the answer that cannot be part of a mark."""
        if self.held or self.stage != self.answering or NOT_MERE_WORDS.search(piece):
            self.begin()
            return self.write(piece)
        self.listener.wrote(len(piece))
        self.show(piece)

    def finish(self, calls: Sequence[ToolCall], replay: Json) -> Reply:
        if self.stage == self.thinking:
            self.reasoning, self.held = self.reasoning + self.held, ""
        whole = self.text + storable_string(self.held)
        # Some chat templates open the tag themselves, so only its end shows what was thinking.
        if END_THINK in whole and (end := written_calls.without_code(whole).find(END_THINK)) >= 0:
            self.reasoning += whole[:end].replace(THINK, "").rstrip()
            whole = whole[end + len(END_THINK) :].lstrip()
        if (start := written_calls.start_in(whole, self.tools)) is not None and not calls:
            raise written_calls.refusal_of(whole)
        answer = transcript.without_copied_stamp(whole[:start])
        if answer.startswith(self.text):
            self.show(answer[len(self.text) :])
        self.text = answer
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
        self.listener.text(piece if self.is_shown else "")

    def opening(self) -> str:
        start = self.held.lstrip()
        if start.startswith(THINK):
            self.held, self.stage = start.removeprefix(THINK), self.thinking
        elif THINK.startswith(start):
            return ""
        else:
            self.stage = self.first_word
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
        self.stage = self.first_word
        return self.stage()

    def first_word(self) -> str:
        """A reply that opens as a call does is shown only once it has proved to be an answer."""
        if written_calls.may_open_a_call(self.held, self.tools):
            return ""
        self.stage = self.answering
        return self.stage()

    def answering(self) -> str:
        stop = None if self.quotes_marks else written_calls.MARK.search(self.held)
        if stop and written_calls.is_in_code(self.text + self.held[: stop.start()]):
            stop, self.quotes_marks = None, True
        if stop:
            self.stage = self.markup
        stop = stop or UNDECIDED_ENDING.search(self.held)
        cut = stop.start() if stop else len(self.held)
        shown, self.held = self.held[:cut], self.held[cut:]
        return shown

    def markup(self) -> str:
        return ""
