"""Answer from what was looked up. The model may put a record into sentences, but add nothing."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import pairwise

from ..protocol import PastCall, ToolSpec
from .engine import Engine, Prompt, Slot
from .facts import fields, is_empty, is_record, markdown, parse
from .report import report
from .route import action_verbs
from .words import asks_for_information, clip, stem, stems, whole_sentences, word_set, words

MOST_SENTENCES = 3
# The only words the model may add. None is a speaker, a yes or no, or a thing accomplished.
CONNECTIVES = word_set(
    """a an and are arrive as at be been by can contains cost costs currently date due expected
    for from has have in includes is it its now number of on status the there to total track using
    via was which will with you your"""
)
_SYSTEM = "Answer the question in one or two sentences. Use only the words of the facts."
_LESSONS = (
    "Facts:\nflight: LH 402\nstatus: delayed\ngate: B7\nairline: Lufthansa\nseat: 14C\n"
    "expected departure: May 3, 2025\nQuestion: What is happening with my flight?",
    "Your flight LH 402 is delayed. It is with Lufthansa at gate B7, and the expected departure "
    "is May 3, 2025.",
    "Facts:\nloan: 77\ntitle: Emma\nstatus: returned\nreturned on: June 9, 2024\nfine: $1.50\n"
    "Question: How much is the fine on loan 77?",
    "The fine on loan 77 is $1.50.",
)


def answer(
    engine: Engine, tools: Sequence[ToolSpec], question: str, calls: Sequence[PastCall]
) -> Iterator[str]:
    reads = {tool.name for tool in tools if tool.is_read}
    speaks_of_action = bool(action_verbs(tools) & stems(question))
    for index, call in enumerate(calls):
        if index:
            yield "\n\n"
        if call.status == "done" and call.name in reads:
            yield from _findings(engine, question, call, may_phrase=not speaks_of_action)
        else:
            yield report(call)
    only_read = all(call.name in reads for call in calls)
    if only_read and speaks_of_action and not asks_for_information(question):
        yield "\n\nI only looked this up, and changed nothing."


def answer_prompt(question: str, facts: Sequence[tuple[str, str]]) -> Prompt:
    lines = "".join(f"{name}: {text}\n" for name, text in facts)
    return Prompt(Slot.ANSWER, _SYSTEM, [*_LESSONS, f"Facts:\n{lines}Question: {question}"])


def is_grounded(sentence: str, facts: Sequence[tuple[str, str]], topic: str = "") -> bool:
    """Whether each word is a connective or comes from the facts."""
    # "refunded: no" must not lend its label to "It was refunded".
    source = " ".join(f"{name} {text}" for name, text in facts if not _is_nothing(text))
    known = set(words(source)) | CONNECTIVES
    known_stems = stems(f"{source} {topic}")
    for before, word in pairwise(["", *words(sentence)]):
        # "expected delivery" allows "will be delivered", but not "was delivered".
        may_inflect = word.isalpha() and (before == "be" or not word.endswith("ed"))
        if word not in known and not (may_inflect and stem(word) in known_stems):
            return False
    return not re.search(r"n['’]t", sentence) and _figures(sentence) <= _figures(source)


def _findings(engine: Engine, question: str, call: PastCall, may_phrase: bool) -> Iterator[str]:
    value, is_cut = parse(call.result)
    if is_empty(value):
        yield "I looked, and found nothing."
        return
    has_spoken, is_whole = False, False
    if may_phrase and not is_cut and is_record(value):
        facts = fields(value)
        with closing(engine.write(answer_prompt(clip(question, 300), facts), limit=100)) as pieces:
            for count, sentence in enumerate(whole_sentences(pieces), start=1):
                if not (is_whole := is_grounded(sentence, facts, call.name)):
                    break
                yield f" {sentence}" if has_spoken else sentence
                has_spoken = True
                if count == MOST_SENTENCES:
                    break
    if not is_whole:
        yield ("\n\n" if has_spoken else "Here is what I found:\n\n") + markdown(value)
    if is_cut:
        yield "\n\nThis is only the first part of a longer result."


def _is_nothing(text: str) -> bool:
    return text == "no" or bool(re.fullmatch(r"\D{0,4}0[0.,]*\D{0,4}", text))


def _figures(text: str) -> set[str]:
    return set(re.findall(r"[$€£¥]|\d+(?:[.,:]\d+)*", text))
