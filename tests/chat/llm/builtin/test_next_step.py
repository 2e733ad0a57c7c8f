"""What the built-in model may choose to do next."""

import time
from dataclasses import replace

import pytest

from chat.llm.builtin import next_step
from chat.llm.protocol import AssistantMessage, PastCall, Request, ToolCall, ToolSpec, UserMessage

TOOLS = [ToolSpec("find", "", {}), ToolSpec("cancel", "", {}, is_read=False)]


def after(text, result="[1]", status="done"):
    found = PastCall("key", "", "find", {"id": "A-1"}, status, result)
    return Request("", [UserMessage(text), AssistantMessage("", [found])], TOOLS)


@pytest.mark.parametrize(
    ("asked", "names"),
    [
        (after("Find A-1"), ["cancel", "answer"]),
        (after("Find A-1 and A-2"), ["find", "cancel", "answer"]),
        (after("Find A-1", "[]"), ["find", "cancel", "answer"]),
        (after("Find A-1", status="failed"), ["find", "cancel", "answer"]),
        (replace(after("Find A-1"), must_call=True), ["find", "cancel"]),
        (replace(after("Find A-1"), must_call="find"), ["find"]),
        (replace(after("Find A-1"), schema={}), []),
    ],
)
def test_a_read_that_has_found_something_is_no_longer_a_choice(asked, names):
    assert next_step.choices(asked) == names


def test_answering_takes_a_name_that_no_tool_has():
    request = Request("", [UserMessage("Hi")], [ToolSpec("answer", "", {}), *TOOLS])
    assert next_step.choices(request, ["cancel"]) == ["answer", "find", "answer_user"]


def test_no_call_is_made_twice_for_one_message():
    again, new = ToolCall("find", '{"id":"A-1"}'), ToolCall("cancel", '{"id": "A-1"}')
    written = [again, new, new, ToolCall("answer", "{}")]
    assert next_step.new_calls(written, after("Cancel A-1")) == [new]


def test_a_long_word_is_read_only_once():
    began = time.process_time()
    assert next_step.choices(after("a" * 50_000)) == ["cancel", "answer"]
    assert time.process_time() - began < 1
