"""Citing the passage that an answer draws on, which a small model often forgets."""

from chat.llm.builtin.checks.claims import words_of
from chat.llm.builtin.checks.record import Record
from chat.llm.lenient_json import as_object, as_objects, as_text, parse
from chat.llm.protocol import PastCall

STEM = 5
LEAST_SHARE = 0.4


def missing_mark(answer: str, record: Record) -> str:
    """The mark of the passage that has most of the answer's words, unless one is cited already."""
    passages = passages_in(record.latest, record)
    if not passages or any(mark.strip("[]") in answer for mark in passages):
        return ""
    said = stems_of(answer)
    shared = {mark: len(said & stems_of(text)) for mark, text in passages.items()}
    best = max(shared, key=lambda mark: shared[mark])
    return best if shared[best] > LEAST_SHARE * len(said) else ""


def without_stray_marks(answer: str, record: Record) -> str:
    """It copies the mark from an earlier answer into one that comes from other tools' results."""
    if record.latest and not passages_in(record.latest, record):
        for mark in filter(None, passages_in(record.earlier, record)):
            answer = answer.replace(f" {mark}", "").replace(mark, "")
    return answer


def passages_in(calls: list[PastCall], record: Record) -> dict[str, str]:
    """Each one's text, by its mark."""
    searches = {name for name, tool in record.tools.items() if tool.is_search}
    return {
        as_text(passage.get("cite")): as_text(passage.get("text"))
        for call in calls
        if call.name in searches and call.status == "done"
        for passage in as_objects(as_object(parse(call.result)).get("passages"))
    }


def stems_of(text: str) -> set[str]:
    return {word[:STEM] for word in words_of(text) if len(word) > 3}
