"""Which requests go to a search of documents, and how its passages are quoted."""

import json
from datetime import date

import pytest

from chat.llm.builtin import documents
from chat.llm.builtin.dialogue import respond
from chat.llm.builtin.words import stems
from chat.llm.protocol import AssistantMessage, PastCall, Request, UserMessage
from chat.prompt.history import spec
from tests.chat.llm.builtin.test_dialogue import TOOLS, Puppet
from tools_admin.definitions import document_search

EXAMPLES = {"examples": ["Can I return a gift?"]}
SEARCH = spec(document_search.for_source("help").model_copy(update=EXAMPLES))
PASSAGES = [
    {"cite": "[doc:aaaaa]", "heading": "Postage", "text": "It is free."},
    {"cite": "[doc:bbbbb]", "heading": "Gifts", "text": "Aa. Bb. Cc. Dd. A gift can be returned."},
]


class Literal(Puppet):
    """Texts are as close as the words that they share."""

    def similarity(self, one, other):
        return len(stems(one) & stems(other)) / max(len(stems(one)), 1)


def reply(route, *history, **more):
    request = Request("", history, [*TOOLS, SEARCH], **more)
    return respond(Literal(route), request, len, date(2025, 6, 11))


@pytest.mark.parametrize(
    ("message", "route", "is_searched"),
    [
        ("Can I return a gift?", "chat", True),
        ("Can I return a gift?", "refund order", True),
        ("Do you deliver on Sundays?", "chat", True),
        ("Can I return the gift in A-1021?", "refund order", False),
        ("Can you return a gift?", "refund order", False),
        ("Where is my order?", "get order", False),
        ("I return gifts a lot", "chat", False),
        ("What is the tallest mountain?", "chat", False),
        ("Hello, how are you?", "chat", False),
    ],
)
def test_only_questions_for_the_documents_are_searched(message, route, is_searched):
    made = [
        (one.name, json.loads(one.arguments)) for one in reply(route, UserMessage(message)).calls
    ]
    assert (("search_help", {"query": message}) in made) == is_searched


def test_an_agent_that_must_start_with_the_search_does():
    assert reply("chat", UserMessage("Gifts"), must_call="search_help").calls[0].name == SEARCH.name


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Can I return a gift?", "Cc. Dd. A gift can be returned. [doc:bbbbb]"),
        ("Do you have a car park?", documents.NOT_FOUND),
    ],
)
def test_the_answer_quotes_and_cites_the_nearest_sentences(question, answer):
    call = PastCall("key", "", SEARCH.name, {}, "done", json.dumps({"passages": PASSAGES}))
    assert reply("chat", UserMessage(question), AssistantMessage("", [call])).text == answer
