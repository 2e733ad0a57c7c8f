"""What is sent to a Chat Completions server."""

import json
import re
from dataclasses import replace

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chat.llm.endpoints import Endpoint, connect
from chat.llm.profiles import profile_for
from chat.llm.protocol import AssistantMessage, Outcome, PastCall, Request, ToolSpec, UserMessage
from tests.support.scripted import Ears, ScriptedModel, chunk, ending, raw, say, violations_in

QUESTION = UserMessage("Where is A-1?")
CALL = PastCall("key", "functions.order:0", "order", {"id": "A-1"}, "done", '{"city": "Köln"}')
SIGNATURE = {"google": {"thought_signature": "c2ln"}}
THOUGHTFUL_CALL = raw(
    chunk({"reasoning_content": "Look "})
    + chunk({"reasoning_content": "it up."})
    + chunk({"tool_calls": [{"id": "a", "function": {"name": "x"}, "extra_content": SIGNATURE}]})
    + ending("tool_calls")
)


@pytest.fixture(scope="module")
def server():
    with ScriptedModel() as server:
        yield server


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


@pytest.mark.parametrize("host", ["api.groq.com", "api.mistral.ai"])
def test_reasoning_is_withheld_from_those_that_refuse_it(server, host):
    model = Endpoint(httpx2.URL(server.url), "", "m", profile_for(host))
    said = sent(server, after_thinking(server, model), model=model)["messages"][2]
    assert "reasoning_content" not in said


past_calls = st.builds(
    replace,
    st.just(CALL),
    wire_id=st.sampled_from(["", "0", "a"]),
    name=st.sampled_from(["", "order", "shop.order", "x" * 70]),
)
entries = st.one_of(
    st.just(QUESTION),
    st.just(Outcome(CALL)),
    st.builds(
        AssistantMessage,
        st.sampled_from(["", " ", "Done."]),
        st.lists(past_calls, max_size=3),
        st.sampled_from(["here", "elsewhere"]),
    ),
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(entries, max_size=8))
def test_any_history_suits_a_strict_provider(server, history):
    origin = connect(server.url, "", "m").origin
    own = [replace(e, origin=origin) if getattr(e, "origin", "") == "here" else e for e in history]
    messages = sent(server, [QUESTION, *own])["messages"]
    assert server.violations == []
    roles = " ".join(message["role"] for message in messages)
    assert "tool user" not in roles
    assert "user user" not in roles


ASKS = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "order"}}]}
ANSWERS = {"role": "tool", "tool_call_id": "a", "content": "{}"}
SYSTEM = {"role": "system", "content": "Be brief."}


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ({"messages": [ASKS]}, "not followed"),
        ({"messages": [ASKS, ANSWERS, ANSWERS]}, "no open call"),
        ({"messages": [ASKS, ANSWERS, ASKS, ANSWERS]}, "not unique"),
        ({"messages": [{"role": "assistant", "content": ""}]}, "empty assistant"),
        ({"messages": [SYSTEM, SYSTEM]}, "system message"),
        ({"messages": [], "tools": []}, "tools is empty"),
        ({"messages": [], "tools": [{"function": {"name": "a.b"}}]}, "illegal"),
    ],
)
def test_the_scripted_provider_is_strict(body, complaint):
    [violation] = violations_in(body)
    assert complaint in violation
