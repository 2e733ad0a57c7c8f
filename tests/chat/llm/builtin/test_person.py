"""The built-in model asks for a person by rule, with no engine."""

import pytest

from chat.llm.builtin import BuiltInModel, person
from chat.llm.builtin.dialogue import usable
from chat.llm.null_listener import NullListener
from chat.llm.protocol import AssistantMessage, PastCall, Request, UserMessage
from chat.prompt.history import spec
from chat.toolset.ask_for_a_person import DEFINITION

TOOL = spec(DEFINITION)


@pytest.mark.parametrize(
    "message",
    [
        *DEFINITION.examples,
        "human",
        "Agent, please!",
        "This is useless. Let me speak with someone",
        "I’d like to talk to your manager about A-1021",
        "Could you put me through to customer service?",
        "Is there a real person I can talk to?",
        "I don't want a bot, I need a human",
    ],
)
def test_these_ask_for_a_person(message):
    assert person.wants_a_person(message)


@pytest.mark.parametrize(
    "message",
    [
        "I don't want to talk to a person",
        "Do not transfer me to an agent",
        "I talked to a person yesterday. Where is A-1024?",
        "Are you a human?",
        "Do you sell a tent for one person?",
        "I need a person's address changed",
        "Give me the person who signed for A-1021",
        "Deliver it to the manager",
    ],
)
def test_these_do_not(message):
    assert not person.wants_a_person(message)


def test_it_calls_and_answers_without_loading_and_never_routes_to_it():
    model, history = BuiltInModel(), [UserMessage("I want to talk to a person")]
    [call] = model.reply(Request("", history, [TOOL]), NullListener()).calls
    assert person.reply_to(Request("", history, [])) is None
    for status, words in [("done", person.ANSWER), ("denied", "Too often.")]:
        made = PastCall("key", "", call.name, {}, status, '{"error": "Too often."}')
        request = Request("", [*history, AssistantMessage("", [made])], [TOOL])
        assert model.reply(request, NullListener()).text.endswith(words)
    assert (call.name, model.loading, usable([TOOL])) == ("ask_for_a_person", None, [])
