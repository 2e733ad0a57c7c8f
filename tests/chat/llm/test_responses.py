"""The Responses API. The events here follow the openai package's types; none was recorded."""

import json
from dataclasses import replace

import pytest

from chat.llm import errors
from chat.llm.client import connect
from chat.llm.protocol import (
    AssistantMessage,
    ModelError,
    PastCall,
    Request,
    ToolCall,
    ToolSpec,
    Usage,
    UserMessage,
)
from tests.support.scripted import Ears, event, raw

QUESTION = UserMessage("Where is A-1?")
THOUGHT = {
    "type": "reasoning",
    "id": "rs_1",
    "summary": [{"type": "summary_text", "text": "Look it up."}],
    "encrypted_content": "c2VjcmV0",
}
MESSAGE = {
    "type": "message",
    "id": "msg_1",
    "role": "assistant",
    "phase": "commentary",
    "content": [{"type": "output_text", "text": "One moment."}],
}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "order", "arguments": "{}"}
PAST_CALL = PastCall("key", "c1", "order", {}, "done", '"shipped"')
USAGE = {
    "input_tokens": 9,
    "input_tokens_details": {"cached_tokens": 2},
    "output_tokens": 4,
    "output_tokens_details": {"reasoning_tokens": 1},
}


def ask(server, body, history=(QUESTION,), tools=(), ears=None):
    server.script(raw(body))
    model = connect(server.url, "key", "m", "openai")
    return model.reply(Request("Be brief.", history, tools), ears or Ears())


def ended(status, **response):
    return event({"type": f"response.{status}", "response": {"status": status, **response}})


def streamed(*items):
    events = []
    for item in items:
        events.append({"type": "response.output_item.added", "item": {"type": item["type"]}})
        for part in item.get("content", []):
            events += [{"type": "response.output_text.delta", "delta": c} for c in part["text"]]
        events.append({"type": "response.output_item.done", "item": item})
    return b"".join(map(event, events)) + ended("completed", output=items, usage=USAGE)


def second_input(server, *items, **changes):
    reply = ask(server, streamed(*items))
    said = AssistantMessage(reply.text, [PAST_CALL], reply.origin, reply.replay)
    ask(server, streamed(MESSAGE), [QUESTION, replace(said, **changes)])
    return server.requests[1]["input"][1:]


def test_the_request(server):
    tool = {"name": "order", "description": "Finds it.", "parameters": {"type": "object"}}
    ask(server, streamed(MESSAGE), tools=[ToolSpec(**tool)])
    assert server.paths == ["/v1/responses"]
    assert server.requests[0] == {
        "model": "m",
        "stream": True,
        "store": False,
        "instructions": "Be brief.",
        "input": [{"role": "user", "content": QUESTION.text}],
        "tools": [{"type": "function", "strict": False, **tool}],
    }


WHOLE = {"object": "response", "status": "completed", "output": [THOUGHT, MESSAGE, CALL]}


@pytest.mark.parametrize(
    "body",
    [streamed(THOUGHT, MESSAGE, CALL), json.dumps({**WHOLE, "usage": USAGE}).encode()],
    ids=["stream", "document"],
)
def test_the_reply(server, body):
    ears = Ears()
    reply = ask(server, body, ears=ears)
    assert reply.text == ears.heard == "One moment."
    assert reply.calls == [ToolCall("order", "{}", "c1")]
    assert (reply.reasoning, reply.usage) == ("Look it up.", Usage(9, 2, 4, 1))


def test_two_messages_are_two_paragraphs(server):
    assert ask(server, streamed(MESSAGE, MESSAGE)).text == "One moment.\n\nOne moment."


def test_items_go_back_as_they_came_but_for_broken_arguments(server):
    result = {"type": "function_call_output", "call_id": "c1", "output": '"shipped"'}
    broken = {**CALL, "arguments": '{"sum": 12'}
    assert second_input(server, THOUGHT, MESSAGE, broken) == [THOUGHT, MESSAGE, CALL, result]


@pytest.mark.parametrize(
    ("thought", "changes"),
    [(THOUGHT, {"origin": "elsewhere"}), ({**THOUGHT, "encrypted_content": None}, {})],
)
def test_reasoning_that_cannot_go_back_takes_the_item_ids_with_it(server, thought, changes):
    said, call, result = second_input(server, thought, MESSAGE, CALL, **changes)
    assert said == {"type": "message", "role": "assistant", "content": "One moment."}
    assert set(call) == {"type", "call_id", "name", "arguments"}
    assert result["call_id"] == call["call_id"]


@pytest.mark.parametrize(
    ("end", "problem"),
    [
        (b"", errors.CUT),
        (
            ended("incomplete", incomplete_details={"reason": "max_output_tokens"}),
            errors.TOKEN_LIMIT,
        ),
        (ended("incomplete", incomplete_details={"reason": "content_filter"}), errors.FILTERED),
        (ended("failed", error={"code": "rate_limit_exceeded"}), errors.THROTTLED),
        (event({"type": "error", "code": "context_length_exceeded"}), errors.TOO_LONG),
    ],
)
def test_an_unfinished_reply_is_an_error(server, end, problem):
    with pytest.raises(ModelError) as caught:
        ask(server, event({"type": "response.output_text.delta", "delta": "Hal"}) + end)
    assert (caught.value.sentence, caught.value.usage) == (problem.sentence, Usage())


DONE = b"data: [DONE]\n\n"
HI = event({"type": "response.output_text.delta", "delta": "Hi"})
OPEN_CALL = event({"type": "response.output_item.added", "item": CALL})


@pytest.mark.parametrize("end", [DONE, event({"type": "response.completed"}), ended("completed")])
def test_ways_to_be_complete(server, end):
    assert ask(server, event({}) + event({"type": "new"}) + HI + end).text == "Hi"


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        (HI + OPEN_CALL + DONE, errors.CUT),
        (streamed(THOUGHT), errors.EMPTY),
        (b"<html>Sign in</html>", errors.NOT_A_MODEL),
        (b'{"status": "ok"}', errors.NOT_A_MODEL),
        (event({"choices": []}) + DONE, errors.NOT_A_MODEL),
    ],
)
def test_no_usable_reply(server, body, problem):
    with pytest.raises(ModelError) as caught:
        ask(server, body)
    assert caught.value.sentence == problem.sentence


def test_a_call_that_is_listed_only_at_the_end_is_not_lost(server):
    first = event({"type": "response.output_item.done", "item": CALL})
    assert len(ask(server, first + ended("completed", output=[CALL, CALL])).calls) == 2


@pytest.mark.parametrize(("sent", "kept"), [(None, ""), ({"n": 1}, '{"n": 1}'), ('{"n":12',) * 2])
def test_arguments_are_never_repaired(server, sent, kept):
    assert ask(server, streamed({**CALL, "arguments": sent})).calls[0].arguments == kept


def test_what_cannot_be_stored_is_replaced(server):
    reply = ask(server, streamed({**CALL, "arguments": "\0\ud800"}))
    assert reply.calls[0].arguments == reply.replay["output"][0]["arguments"] == "��"


def test_a_reply_cut_by_the_limit_is_billed_as_reported(server):
    details = {"reason": "max_output_tokens"}
    with pytest.raises(ModelError) as caught:
        ask(server, ended("incomplete", incomplete_details=details, usage=USAGE))
    assert (caught.value.cause, caught.value.usage) == ("final", Usage(9, 2, 4, 1))
