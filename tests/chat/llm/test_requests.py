"""What is sent to a Chat Completions server."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chat.llm.client import connect
from chat.llm.presets import Options
from chat.llm.protocol import (
    AssistantMessage,
    Note,
    Outcome,
    PastCall,
    Request,
    ToolSpec,
    UserMessage,
)
from tests.support.scripted import Ears, chunk, ending, raw, say, violations_in

QUESTION = UserMessage("Where is A-1?")
CALL = PastCall("key", "functions.order:0", "order", {"id": "A-1"}, "done", '{"city": "Köln"}')
SIGNATURE = {"google": {"thought_signature": "c2ln"}}
THOUGHTFUL_CALL = raw(
    chunk({"reasoning_content": "Look "})
    + chunk({"reasoning_content": "it up."})
    + chunk({"tool_calls": [{"id": "a", "function": {"name": "x"}, "extra_content": SIGNATURE}]})
    + ending("tool_calls")
)


def sent(server, history, tools=(), model=None):
    server.reset()
    server.script(say("Fine."))
    (model or connect(server.url, "", "m")).reply(Request("Be brief.", history, tools), Ears())
    return server.requests[0]


def after_thinking(server, model):
    server.script(THOUGHTFUL_CALL)
    reply = model.reply(Request("", [QUESTION]), Ears())
    stored = json.loads(json.dumps(reply.replay))
    return [QUESTION, AssistantMessage("", [CALL], reply.origin, stored)]


def test_nothing_optional_is_sent(server):
    assert sent(server, [QUESTION]) == {
        "model": "m",
        "stream": True,
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Where is A-1?"},
        ],
    }
    assert server.paths == ["/v1/chat/completions"]


def test_tools_calls_and_results(server):
    tool = {"name": "order", "description": "Finds it.", "parameters": {"type": "object"}}
    body = sent(server, [QUESTION, AssistantMessage("", [CALL])], [ToolSpec(**tool)])
    assert body["tools"] == [{"type": "function", "function": tool}]
    [call] = body["messages"][2]["tool_calls"]
    assert call["function"] == {"name": "order", "arguments": '{"id": "A-1"}'}
    assert body["messages"][3:] == [
        {"role": "tool", "tool_call_id": call["id"], "content": CALL.result}
    ]


def test_any_text_can_be_sent_and_stays_unescaped(server):
    sent(server, [UserMessage("Где 😀 \ud800")])
    assert "Где 😀 �".encode() in server.bodies[0]


def test_two_messages_from_the_user_become_one(server):
    body = sent(server, [QUESTION, AssistantMessage(" "), UserMessage("Hello?")])
    assert body["messages"][1:] == [{"role": "user", "content": "Where is A-1?\n\nHello?"}]


def test_an_outcome_is_labelled_and_kept_apart_from_the_users_words(server):
    messages = sent(server, [QUESTION, Outcome(CALL), UserMessage("Thanks")])["messages"]
    question, update, thanks = (each["content"] for each in messages if each["role"] == "user")
    assert (question, thanks) == (QUESTION.text, "Thanks")
    assert "not the user's words" in update.splitlines()[0]
    assert json.loads(update.splitlines()[-1]) == {
        "tool": "order",
        "arguments": {"id": "A-1"},
        "status": "done",
        "result": {"city": "Köln"},
    }


def test_reasoning_and_ids_go_back_to_their_origin(server):
    said = sent(server, after_thinking(server, connect(server.url, "", "m")))["messages"][2]
    assert said["reasoning_content"] == "Look it up."
    assert said["tool_calls"][0]["extra_content"] == SIGNATURE
    assert said["tool_calls"][0]["id"] == CALL.wire_id


def test_reasoning_and_ids_go_nowhere_else(server):
    said = sent(server, after_thinking(server, connect(server.url, "", "other")))["messages"][2]
    assert set(said) == {"role", "content", "tool_calls"}
    assert set(said["tool_calls"][0]) == {"id", "type", "function"}
    assert re.fullmatch("[A-Za-z0-9]{9}", said["tool_calls"][0]["id"])


def test_reasoning_is_withheld_from_those_that_refuse_it(server):
    model = connect(server.url, "", "m", "groq")
    for writer in (model, connect(server.url, "", "m")):
        said = sent(server, after_thinking(server, writer), model=model)["messages"][2]
        assert "reasoning_content" not in said


def test_reasoning_and_ids_do_not_cross_to_the_other_api(server):
    history = after_thinking(server, connect(server.url, "", "m"))
    body = sent(server, history, model=connect(server.url, "", "m", options=Options("responses")))
    assert body["input"][1]["call_id"] != CALL.wire_id


def test_deepseek_gets_a_reasoning_field_on_every_message_of_the_assistants(server):
    model = connect(server.url, "", "m", "deepseek")
    messages = sent(server, [*after_thinking(server, model), QUESTION], model=model)["messages"]
    said = [each["reasoning_content"] for each in messages if each["role"] == "assistant"]
    assert said == ["Look it up.", ""]


def test_gemini_gets_a_stand_in_signature_only_on_calls_that_have_none(server):
    model = connect(server.url, "", "m", "gemini")
    history = [*after_thinking(server, model), AssistantMessage("", [CALL])]
    own, _, foreign, _ = sent(server, history, model=model)["messages"][2:]
    assert own["tool_calls"][0]["extra_content"] == SIGNATURE
    assert "skip" in foreign["tool_calls"][0]["extra_content"]["google"]["thought_signature"]


def test_a_note_is_labelled_and_kept_apart_from_the_users_words(server):
    messages = sent(server, [Note("Earlier."), QUESTION, Note("Later.")])["messages"]
    first, question, last = (each["content"] for each in messages if each["role"] == "user")
    assert question == QUESTION.text
    for note, text in ((first, "Earlier."), (last, "Later.")):
        assert "not the user's words" in note.splitlines()[0]
        assert note.splitlines()[1:] == [text]


past_calls = st.builds(
    replace,
    st.just(CALL),
    wire_id=st.sampled_from(["", "0", "a"]),
    name=st.sampled_from(["", "order", "shop.order", "x" * 70]),
)
entries = st.one_of(
    st.just(QUESTION),
    st.just(Outcome(CALL)),
    st.just(Note("Left out.")),
    st.builds(
        AssistantMessage,
        st.sampled_from(["", " ", "Done."]),
        st.lists(past_calls, max_size=3),
        st.sampled_from(["here", "elsewhere"]),
    ),
)


@pytest.mark.parametrize("api", ["chat", "responses"])
@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(st.lists(entries, max_size=8))
def test_any_history_suits_a_strict_provider(api, history):
    model = connect("https://model.example/v1", "", "m", options=Options(api))
    own = [
        replace(e, origin=model.origin) if getattr(e, "origin", "") == "here" else e
        for e in history
    ]
    assert list(violations_in(model.body_for(Request("Be brief.", own)))) == []


ASKS = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "order"}}]}
ANSWERS = {"role": "tool", "tool_call_id": "a", "content": "{}"}
SYSTEM = {"role": "system", "content": "Be brief."}
USER = {"role": "user", "content": "Hi"}
SAYS = {"role": "assistant", "content": "Hi"}
ITEM = {"type": "function_call", "call_id": "a", "name": "order", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "a", "output": "{}"}


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ({"messages": [USER, ASKS, USER]}, "not followed"),
        ({"messages": [USER, ASKS, ANSWERS, ANSWERS]}, "no open call"),
        ({"messages": [USER, ASKS, ANSWERS, ASKS, ANSWERS]}, "not unique"),
        ({"messages": [USER, {**SAYS, "content": ""}, USER]}, "empty assistant"),
        ({"messages": [SYSTEM, SYSTEM, USER]}, "system message"),
        ({"messages": [USER], "tools": []}, "tools is empty"),
        ({"messages": [USER], "tools": [{"function": {"name": "a.b"}}]}, "illegal"),
        ({"messages": [USER, ASKS, ANSWERS, USER]}, "tool is followed by user"),
        ({"messages": [USER, USER]}, "user is followed by user"),
        ({"messages": [USER, SAYS, SAYS, USER]}, "assistant is followed by assistant"),
        ({"messages": [SAYS, USER]}, "the start"),
        ({"messages": [USER, SAYS]}, "the end"),
        ({"messages": [USER], "tool_choice": None}, "null"),
        ({"messages": [USER], "tool_choice": "required"}, "without tools"),
        ({"input": [USER, ITEM, USER]}, "not followed"),
        ({"input": [USER, {**ITEM, "arguments": "{"}, OUTPUT]}, "not a JSON object"),
        ({"input": [USER, {**ITEM, "call_id": "a" * 41}, {**OUTPUT, "call_id": "a" * 41}]}, "long"),
        ({"input": [USER, {"type": "reasoning"}, ITEM, OUTPUT], "store": False}, "never stored"),
        ({"input": [USER], "max_tokens": 5}, "Chat Completions"),
    ],
)
def test_the_scripted_provider_is_strict(body, complaint):
    [violation] = violations_in(body)
    assert complaint in violation


def test_a_pattern_that_providers_refuse_is_given_in_words(server):
    fields = {
        "names": {"items": {"pattern": r"^\p{L}+$", "description": "A name."}},
        "pattern": {"pattern": r"(?<!x)\d+"},
        "sums": {"patternProperties": {r"\p{Lu}": {}}, "additionalProperties": False},
    }
    body = sent(server, [QUESTION], [ToolSpec("find", "Finds.", {"properties": fields})])
    assert body["tools"][0]["function"]["parameters"]["properties"] == fields | {
        "names": {"items": {"description": r"A name. Must match ^\p{L}+$"}},
        "sums": {},
    }
