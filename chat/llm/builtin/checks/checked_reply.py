"""Asking the model, and showing each sentence only once it has been checked.

What is withheld goes into the reply's `reasoning`, so that the log has it.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from chat.llm.announcements import announces_a_call
from chat.llm.builtin.checks import claims, facts, fixed_words, limits, sources, values
from chat.llm.builtin.checks.record import Missing, Record
from chat.llm.protocol import ASK_FOR_A_PERSON, Listener, Note, Reply, Request, ToolCall

# The last argument names the tools that it may not choose.
Ask = Callable[[Request, Listener, Collection[str]], Reply]

SENTENCE = re.compile(r".*?(?:(?<!\be\.g)[.!?…]\s|\n)", re.DOTALL)
# After these, another call may put things right. After any other, there is only news to tell.
MAY_TRY_AGAIN = {"failed", "invalid", "done"}
UNFOUNDED = "No tool result says this: {}\nCall the tool that is needed, or say only what is known."
MISSING = "Nobody gave the {} for {}. Ask the user for it."
PAST_A_LIMIT = (
    "Your instructions say: {} The user asks for more than that. Follow your instructions."
)


class Unfounded(Exception):
    """Ends a reply at what must not be shown or run. `advice` is for the next try."""

    def __init__(
        self, written: str, advice: Note, tool: str = "", missing: Sequence[str] = ()
    ) -> None:
        self.written, self.advice, self.tool, self.missing = written, advice, tool, missing


class PastALimit(Unfounded):
    """If the model calls all the same, `calls` stand, and not an amount that it cut to fit.

    It can, unless the sentence forbids it: one may only say who approves such a call.
    """

    def __init__(self, calls: Sequence[ToolCall], tool: str, sentence: str) -> None:
        written = "; ".join(f"{call.name} {call.arguments}" for call in calls)
        forbidden = tool if limits.forbids(sentence) else ""
        super().__init__(written, Note(PAST_A_LIMIT.format(sentence)), forbidden)
        self.calls = calls


class Sentences:
    """A listener that passes on whole sentences, and raises `Unfounded` at one that is."""

    def __init__(self, listener: Listener, record: Record, *, is_shown: bool) -> None:
        self.listener, self.record, self.is_shown = listener, record, is_shown
        self.connected, self.caught_up = listener.connected, listener.caught_up
        self.wrote, self.progress = listener.wrote, listener.progress
        self.held = self.passed = ""

    def text(self, piece: str) -> None:
        self.listener.text("")
        self.held += piece
        while found := SENTENCE.match(self.held):
            self.held = self.held[found.end() :]
            self.pass_on(found[0])

    def finish(self, whole: str) -> None:
        """The adapter streams nothing of a question that came as JSON."""
        heard = self.passed + self.held
        if not whole.startswith(heard):
            self.held, self.is_shown, heard = "", False, ""
        self.text(whole[len(heard) :])
        self.pass_on(self.held)

    def pass_on(self, sentence: str) -> None:
        if sentence.strip() and not may_be_said(sentence, self.record):
            raise Unfounded(sentence.strip(), Note(UNFOUNDED.format(sentence.strip())))
        self.passed += sentence
        self.listener.text(sentence if self.is_shown else "")


def may_be_said(sentence: str, record: Record) -> bool:
    if record.setbacks:
        return sentence.rstrip().endswith("?") and not claims.is_unfounded(sentence, record)
    return not (claims.is_unfounded(sentence, record) or facts.is_made_up(sentence, record))


def reply(
    ask: Ask, request: Request, listener: Listener, translate: fixed_words.Translate
) -> Reply:
    """An answer in JSON is not checked, nor one from a model that was offered no tools."""
    if request.schema is not None or not request.tools:
        return ask(request, listener, ())
    record = Record(request)
    if any(call.status not in MAY_TRY_AGAIN for call in record.setbacks):
        return Reply(fixed_words.of_setbacks(record, translate))
    if [call.name for call in record.latest[-1:]] == [ASK_FOR_A_PERSON] and not record.setbacks:
        # It would promise things in their name.
        return Reply(translate(fixed_words.ASKED_STAFF, record.language))
    withheld: list[Unfounded] = []
    for is_last in [True] if record.setbacks or request.wanted else [False, True]:
        # The page cannot take back what the first try has shown, so the second comes whole.
        sentences = Sentences(listener, record, is_shown=not withheld)
        told = [one.advice for one in withheld]
        try:
            again = replace(request, history=[*request.history, *told])
            answer = ask(again, sentences, [one.tool for one in withheld])
            sentences.finish(answer.text)
            answer = with_given_values(answer, record)
            if not is_last:
                remind_of_limits(answer, record)
            elif answer.calls and withheld and isinstance(withheld[0], PastALimit):
                answer = replace(answer, calls=withheld[0].calls)
        except Unfounded as unfounded:
            withheld.append(unfounded)
        else:
            answer = completed(answer, record, translate)
            break
    else:
        missing = withheld[0].missing or withheld[-1].missing
        answer = Reply(fixed_words.in_place_of_an_answer(record, missing, translate))
    thoughts = [*(f"Withheld: {one.written}" for one in withheld), answer.reasoning]
    return replace(answer, reasoning="\n".join(thoughts).strip())


def with_given_values(answer: Reply, record: Record) -> Reply:
    """Its calls up to the first that lacks a value, which their results may yet give."""
    calls: list[ToolCall] = []
    for call in answer.calls:
        kept, missing = values.examined(call, record)
        if missing and not calls:
            text = MISSING.format(" and ".join(missing), call.name)
            advice = Missing(text, is_an_id=all(map(limits.is_an_id, missing)))
            raise Unfounded(f"{call.name} {call.arguments}", advice, call.name, missing)
        if missing:
            break
        calls.append(kept)
    return replace(answer, calls=calls)


def remind_of_limits(answer: Reply, record: Record) -> None:
    for call in answer.calls:
        if sentence := limits.passed_by(call, record):
            raise PastALimit(answer.calls, call.name, sentence)


def completed(answer: Reply, record: Record, translate: fixed_words.Translate) -> Reply:
    """With what the user must also be told. The engine nudges a promise, but once in a turn."""
    if answer.calls:
        return answer
    text = sources.without_stray_marks(answer.text, record).rstrip()
    is_told = text.startswith(fixed_words.NOTHING_CHANGED[record.language])
    if record.setbacks:
        text = f"{fixed_words.of_setbacks(record, translate)}\n\n{text}"
    elif announces_a_call(text, list(record.tools)) and not is_told:
        text = f"{text}\n\n{translate(fixed_words.NOT_YET, record.language)}"
    elif mark := sources.missing_mark(text, record):
        text = f"{text} {mark}"
    return replace(answer, text=text)
