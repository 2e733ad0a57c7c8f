"""Citing the passage that an answer draws on, which a small model often forgets."""

from chat.llm.builtin.checks.claims import words_of
from chat.llm.builtin.checks.record import Record
from chat.llm.lenient_json import as_object, as_objects, as_text, parse

STEM = 5
LEAST_SHARE = 0.4


def missing_mark(answer: str, record: Record) -> str:
    """The mark of the passage that has most of the answer's words, unless one is cited already."""
    searches = {name for name, tool in record.tools.items() if tool.is_search}
    passages = {
        as_text(passage.get("cite")): as_text(passage.get("text"))
        for call in record.latest
        if call.name in searches and call.status == "done"
        for passage in as_objects(as_object(parse(call.result)).get("passages"))
    }
    if not passages or any(mark.strip("[]") in answer for mark in passages):
        return ""
    said = stems_of(answer)
    shared = {mark: len(said & stems_of(text)) for mark, text in passages.items()}
    best = max(shared, key=lambda mark: shared[mark])
    return best if shared[best] > LEAST_SHARE * len(said) else ""


def stems_of(text: str) -> set[str]:
    return {word[:STEM] for word in words_of(text) if len(word) > 3}
