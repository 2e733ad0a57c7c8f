"""What Chat Completions servers send, and the reply that it means."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chat.llm import errors
from chat.llm.client import connect
from chat.llm.protocol import ModelError, Request, Usage, UserMessage
from tests.support.scripted import Ears, ScriptedModel, Step, chunk, event, raw

DONE = b"data: [DONE]\n\n"
STOP = chunk({}, "stop")
ONE, TWO = '{"n":1}', '{"n":2}'
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


@pytest.fixture(scope="module")
def fold():
    with ScriptedModel() as server:

        def fold(*parts, ears=None):
            server.script(parts[0] if isinstance(parts[0], Step) else Step(parts))
            request = Request("", [UserMessage("Hello")])
            return connect(server.url, "", "m").reply(request, ears or Ears())

        yield fold


def part(index=None, id=None, name=None, arguments=None):
    function = {"name": name, "arguments": arguments}
    return chunk({"tool_calls": [{"index": index, "id": id, "function": function}]})


def text(*pieces):
    return b"".join(chunk({"content": piece}) for piece in pieces)


TWO_CALLS = {
    "one index": [part(0, "a", "order", ONE), part(0, "b", "order", TWO)],
    "no index": [part(None, "a", "order", ONE), part(None, "b", "order", TWO)],
    "from 1": [part(1, "a", "order", ONE), part(2, "b", "order", TWO)],
    "no labels": [part(name="order", arguments=ONE), part(name="order"), part(arguments=TWO)],
    "one id": [part(0, "a", "order", ONE), part(1, "a", "order"), part(1, "a", "", TWO)],
    "one id and index": [part(0, "a", "order", ONE), part(0, "a", "order", TWO)],
    "id first": [part(0, "a", "order", ONE), part(1, "b"), part(1, None, "order", TWO)],
    "interleaved": [
        part(0, "a", "order"),
        part(1, "b", "order"),
        part(0, arguments=ONE),
        part(1, arguments=TWO),
    ],
}
ONE_CALL = {
    "name repeated": [part(0, "a", "order", piece) for piece in ('{"n"', ":1}", "")],
    "name repeated, no id": [part(0, None, "order", piece) for piece in ('{"n"', ":1}", "")],
    "name split": [part(0, "a", "or"), part(0, None, "der"), part(0, arguments=ONE)],
    "empty labels": [part(0, "a", "order", '{"n"'), part(0, "", "", ":1}"), part(1, "", "", "")],
    "fresh ids": [part(0, "a", "order"), part(0, "b", None, '{"n"'), part(0, "c", None, ":1}")],
    "drifting index": [part(0, "a", "order", '{"n"'), part(1, arguments=":1}")],
}


@pytest.mark.parametrize("parts", TWO_CALLS.values(), ids=TWO_CALLS)
def test_two_calls(fold, parts):
    calls = fold(*parts, STOP).calls
    assert [(call.name, call.arguments) for call in calls] == [("order", ONE), ("order", TWO)]


@pytest.mark.parametrize("parts", ONE_CALL.values(), ids=ONE_CALL)
def test_one_call(fold, parts):
    assert [(call.name, call.arguments) for call in fold(*parts, STOP).calls] == [("order", ONE)]


@pytest.mark.parametrize(
    ("sent", "kept"),
    [(None, ""), ("null", "null"), ({"я": 1}, '{"я": 1}'), ('{"n":12', '{"n":12'), (ONE * 2,) * 2],
)
def test_arguments_are_never_repaired(fold, sent, kept):
    assert [call.arguments for call in fold(part(0, "a", "order", sent), STOP).calls] == [kept]


def test_a_call_without_a_name_is_passed_on(fold):
    assert [call.name for call in fold(part(0, "a", "", ONE), STOP).calls] == [""]


@pytest.mark.parametrize("end", [DONE, STOP, STOP.strip(), chunk({}, "eos")])
def test_ways_to_be_complete(fold, end):
    assert fold(event({"choices": []}), event({"choices": [{}]}), text("Hi"), end).text == "Hi"


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        (text("Hal"), errors.CUT),
        (text("Hal") + chunk({}, "length") + DONE, errors.TOKEN_LIMIT),
        (part(0, "a", "refund", "") + chunk({}, "length") + DONE, errors.TOKEN_LIMIT),
        (text("Hal") + chunk({}, "content_filter"), errors.FILTERED),
        (text("Hal") + event({"error": {"code": 429}}) + DONE, errors.THROTTLED),
        (text("Hal") + event({"choices": [{"error": {"code": 429}}]}) + DONE, errors.THROTTLED),
        (text("Hal") + b"data: {broken\n\n" + STOP, errors.GARBLED),
        (text(" \n") + chunk({}, "puzzled"), errors.EMPTY),
        (text("<think>Hmm") + STOP, errors.EMPTY),
        (chunk({}, "content_filter: PROHIBITED_CONTENT"), errors.FILTERED),
        (chunk({}, "MALFORMED_FUNCTION_CALL"), errors.BAD_CALL),
        (part(0, "a", "refund", '{"sum":12'), errors.CUT),
        (b"", errors.EMPTY),
        (b"<html><body>Sign in</body></html>", errors.NOT_A_MODEL),
        (b'{"status": "ok"}', errors.NOT_A_MODEL),
        (b'{"error": {"code": "insufficient_quota"}}', errors.QUOTA),
    ],
)
def test_no_usable_reply(fold, body, problem):
    with pytest.raises(ModelError) as caught:
        fold(body)
    assert (caught.value.sentence, caught.value.cause) == (problem.sentence, problem.cause)


def test_a_server_that_does_not_stream(fold):
    calls = [{"function": {"name": name, "arguments": ""}} for name in ("first", "second")]
    message = {"content": "Looking.", "tool_calls": calls}
    body = json.dumps({"choices": [{"message": message}]}, indent=2).encode()
    ears = Ears()
    reply = fold(raw(b"\n\n" + body, content_type="application/json"), ears=ears)
    assert reply.text == ears.heard == "Looking."
    assert [call.name for call in reply.calls] == ["first", "second"]


@pytest.mark.parametrize("mark", ["<tool_call>", "[TOOL_CALLS]", "<function=refund>"])
def test_call_markup_is_neither_shown_nor_run(fold, mark):
    ears = Ears()
    with pytest.raises(ModelError, match="tool parser"):
        fold(text(*f'Sure. {mark}{{"name": "refund"}}'), STOP, ears=ears)
    assert ears.heard == "Sure. "


def test_markup_beside_a_parsed_call_is_dropped(fold):
    reply = fold(text("Sure.<tool_call>{}"), part(0, "a", "order", ONE), STOP)
    assert (reply.text, len(reply.calls)) == ("Sure.", 1)


@pytest.mark.parametrize("written", ["\n<think>Hmm</think>\n\n1 <", "Hmm\n</think>\n\n1 <"])
def test_thinking_is_kept_apart(fold, written):
    reply = fold(text(*written), STOP)
    assert (reply.text, reply.reasoning) == ("1 <", "Hmm")


@pytest.mark.parametrize(
    "delta",
    [
        {"reasoning_content": "Hmm"},
        {"reasoning": "Hmm"},
        {"reasoning": "Hmm", "reasoning_details": [{"type": "reasoning.text", "text": "Hmm"}]},
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hmm"}]}]},
    ],
)
def test_reasoning_under_any_name_is_kept_apart(fold, delta):
    ears = Ears()
    reply = fold(chunk(delta), text([{"type": "text", "text": "Hi"}]), STOP, ears=ears)
    assert (reply.text, ears.heard, reply.reasoning) == ("Hi", "Hi", "Hmm")


def test_calls_without_ids_are_passed_on(fold):
    calls = fold(part(0, "", "order", ONE), part(1, None, "order", TWO), STOP).calls
    assert [call.wire_id for call in calls] == ["", ""]


def test_what_cannot_be_stored_is_replaced(fold):
    ears = Ears()
    thought = chunk({"reasoning_content": "\0"})
    call = part(0, "\0", "\ud800", "\0")
    reply = fold(thought, text("\ud83d", "\ude00 \0 \ud800"), call, STOP, ears=ears)
    assert reply.text == ears.heard == "😀 � �"
    assert reply.reasoning == reply.replay["message"]["reasoning_content"] == "�"
    assert set(vars(reply.calls[0]).values()) == {"�"}


COUNTS = {"prompt_tokens": 9, "completion_tokens": 4}


@pytest.mark.parametrize(
    ("reports", "usage"),
    [
        ([], Usage()),
        ([{"choices": [{"usage": COUNTS}]}], Usage(9, None, 4)),
        ([{"x_groq": {"usage": COUNTS}}], Usage(9, None, 4)),
        ([{"usage": COUNTS}, {"usage": {"completion_tokens": 7}}], Usage(9, None, 7)),
        ([{"usage": {"prompt_cache_hit_tokens": 3}}], Usage(cached=3)),
        ([{"usage": {"prompt_tokens_details": {"cached_tokens": 0}}}], Usage(cached=0)),
        ([{"usage": {"completion_tokens_details": {"reasoning_tokens": 2}}}], Usage(reasoning=2)),
    ],
)
def test_usage(fold, reports, usage):
    assert fold(text("Hi"), STOP, *map(event, reports), DONE).usage == usage


FIELDS = ["content", "tool_calls", "function", "name", "arguments", "id", "index", "type", "text"]
junk = st.recursive(
    st.sampled_from([None, True, 0, 1.5, "", "x", "reasoning.text"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner),
    max_leaves=6,
)
junk_deltas = st.dictionaries(st.sampled_from(["content", "tool_calls", "reasoning_details"]), junk)


@quick
@given(st.lists(junk_deltas | junk, max_size=3))
def test_fields_of_the_wrong_type_do_not_lose_the_answer(fold, deltas):
    assert fold(text("Hi"), *map(chunk, deltas), STOP).text.startswith("Hi")
