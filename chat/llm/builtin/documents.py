"""Searching documents, and answering by quoting them.

The router is never shown a search, whose subject can be anything. It would draw other requests.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from chat.llm.builtin.replies.facts import parse
from chat.llm.builtin.replies.small_talk import CODE, is_courtesy, is_general
from chat.llm.builtin.route import closeness
from chat.llm.builtin.runtime.engine import Engine
from chat.llm.builtin.words import asks_for_information, clip, sentences
from chat.llm.protocol import PastCall, Reply, ToolCall, ToolSpec

NOT_FOUND = "I looked in the documents, and found nothing that answers that."
POLITE_ORDER = re.compile(r"\b(?:can|could|would|will) you\b|\bplease\b", re.IGNORECASE)
MOST_SENTENCES, LONGEST_QUOTE = 3, 600
# The least `closeness` of a general question to a search that has examples.
ON_ITS_SUBJECT = 3.0
# By how much it must be closer than the tool that the router chose, which weighed more evidence.
CLEARLY_CLOSER = 1.2
# The least similarity of a passage to a question that it answers.
ANSWERS = 0.25


def search_for(
    engine: Engine, searches: Sequence[ToolSpec], message: str, routed: ToolSpec | None
) -> ToolSpec | None:
    """The search for a question that names no record, and that is nearer to it than to `routed`."""
    is_question = asks_for_information(message) or message.endswith("?")
    if not (searches and is_question) or is_courtesy(message):
        return None
    if routed and (CODE.search(message) or (POLITE_ORDER.search(message) and not routed.is_read)):
        return None
    scores = [closeness(engine, search, message) for search in searches]
    best = searches[scores.index(max(scores))]
    if routed:
        return best if max(scores) > closeness(engine, routed, message) + CLEARLY_CLOSER else None
    is_off_subject = best.examples and is_general([], message) and max(scores) < ON_ITS_SUBJECT
    return None if is_off_subject else best


def call_of(search: ToolSpec, message: str) -> Reply:
    return Reply(calls=[ToolCall(search.name, json.dumps({"query": message}, ensure_ascii=False))])


def quotation(engine: Engine, question: str, call: PastCall) -> str:
    """The sentences that are nearest to the question in meaning, and their passage's mark."""
    value, _ = parse(call.result)
    passages: list[dict[str, Any]] = value.get("passages", []) if isinstance(value, dict) else []
    quotes = [
        (engine.similarity(question, f"{one.get('heading', '')}: {run}"), run, one.get("cite", ""))
        for one in passages
        for run in runs_of(one.get("text", ""))
    ]
    likeness, text, mark = max(quotes, key=lambda quote: quote[0], default=(0, "", ""))
    return f"{clip(text, LONGEST_QUOTE)} {mark}".strip() if likeness >= ANSWERS else NOT_FOUND


def runs_of(text: str) -> list[str]:
    """Of a few sentences each, overlapping by one."""
    parts = sentences(text)
    starts = range(0, max(len(parts) - 1, 1), MOST_SENTENCES - 1)
    return [" ".join(parts[start : start + MOST_SENTENCES]) for start in starts if parts]
