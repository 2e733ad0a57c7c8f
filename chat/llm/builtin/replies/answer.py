"""Answer from what was looked up. The model may put a record into sentences, but add nothing."""

import re
from collections.abc import Iterator, Sequence, Set
from contextlib import closing
from itertools import islice, pairwise

from chat.llm.builtin.documents import quotation
from chat.llm.builtin.replies.call_outcome import report
from chat.llm.builtin.replies.facts import fields, is_empty, is_record, markdown, parse
from chat.llm.builtin.route import action_verbs
from chat.llm.builtin.runtime.engine import Engine, Prompt, Slot
from chat.llm.builtin.words import (
    asks_for_information,
    clip,
    sentences,
    stem,
    stems,
    whole_sentences,
    word_set,
    words,
)
from chat.llm.protocol import PastCall, ToolSpec

MOST_SENTENCES = 3
# The only words the model may add. None is a speaker, a yes or no, or a thing accomplished.
CONNECTIVES = word_set(
    """a amount an and are arrive as at be been by can contains cost costs currently date due
    expected for from has have in includes is it its now number of on status the there to total
    track using via was which will with you your"""
)
SYSTEM = "Answer the question in one or two sentences. Use only the words of the facts."
EXAMPLES = (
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
    searches = {tool.name for tool in tools if tool.is_search}
    verbs = action_verbs(tools)
    speaks_of_action = bool(verbs & stems(question))
    for index, call in enumerate(calls):
        if index:
            yield "\n\n"
        if call.status != "done" or call.name not in reads:
            yield report(call)
            continue
        if call.name in searches:
            yield quotation(engine, question, call)
            continue
        # Shown one record, the model gives it the names of all that were asked about.
        subject = ", ".join(map(str, call.arguments.values())) or "this"
        is_apt = len(calls) == 1 and (asks_for_information(question) or "?" in question)
        asked = question if is_apt else f"What is the status of {subject}?"
        yield from findings(engine, "" if speaks_of_action else asked, call, verbs)
    only_read = all(call.name in reads - searches for call in calls)
    if only_read and speaks_of_action and not asks_for_information(question):
        yield "\n\nI only looked this up, and changed nothing."


def answer_prompt(question: str, facts: Sequence[tuple[str, str]]) -> Prompt:
    lines = "".join(f"{name}: {text}\n" for name, text in facts)
    return Prompt(Slot.ANSWER, SYSTEM, [*EXAMPLES, f"Facts:\n{lines}Question: {question}"])


def is_grounded(text: str, facts: Sequence[tuple[str, str]], topic: str, verbs: Set[str]) -> bool:
    """Whether each word is a connective or comes from the facts. `verbs` are those of actions."""
    # "refunded: no" must not lend its label to "It was refunded".
    held = [(name, value) for name, value in facts if not is_nothing(value)]
    source = " ".join(f"{name} {value}" for name, value in held)
    known = set(words(source)) | CONNECTIVES
    known_stems = stems(f"{source} {topic}") - verbs
    said = words(text.replace("scheduled to arrive", "to arrive"))
    for before, word in pairwise(["", *said]):
        # "expected delivery" allows "will be delivered", but not "was delivered".
        may_inflect = word.isalpha() and (before == "be" or not word.endswith("ed"))
        if word not in known and not (may_inflect and stem(word) in known_stems):
            return False
    # A label may be used only with its own value.
    for name, value in held:
        is_used = f" {name} " in f" {' '.join(said)} " and name not in words(topic)
        if is_used and value != "yes" and not set(words(value)) <= set(said):
            return False
    return not re.search(r"n['’]t", text) and figures(text) <= figures(source)


def findings(engine: Engine, question: str, call: PastCall, verbs: Set[str]) -> Iterator[str]:
    """Put a result into sentences that answer `question`. With no question, only list it."""
    value, is_cut = parse(call.result)
    if is_empty(value):
        yield "I looked, and found nothing."
        return
    spoken, is_whole = "", False
    if question and not is_cut and is_record(value):
        facts = fields(value)
        with closing(engine.write(answer_prompt(clip(question, 300), facts), limit=100)) as pieces:
            for sentence in islice(whole_sentences(pieces), MOST_SENTENCES):
                piece = f" {sentence}" if spoken else sentence
                if not (is_whole := is_grounded(spoken + piece, facts, call.name, verbs)):
                    break
                yield piece
                spoken += piece
    if not is_whole and len(sentences(spoken)) < 2:
        yield ("\n\n" if spoken else "Here is what I found:\n\n") + markdown(value)
    if is_cut:
        yield "\n\nThis is only the first part of a longer result."


def is_nothing(text: str) -> bool:
    return text == "no" or bool(re.fullmatch(r"\D{0,4}0[0.,]*\D{0,4}", text))


def figures(text: str) -> set[str]:
    return set(re.findall(r"[$€£¥]|\d+(?:[.,:]\d+)*", text))
