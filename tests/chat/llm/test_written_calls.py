"""A call written as text is no answer, in any syntax, unless it is quoted as code."""

import json

import pytest

from chat.llm import written_calls
from chat.llm.protocol import ModelError
from chat.llm.reply_filter import ReplyBuilder
from tests.support.scripted import Ears

CALL = '{"name": "get_order", "arguments": {"order_id": "A-1"}}'


def folded(text, ears, size):
    draft = ReplyBuilder(ears, ["get_order", "search"])
    for start in range(0, len(text), size):
        draft.write_words(text[start : start + size])
    return draft.finish([], {})


@pytest.mark.parametrize(
    ("shown", "rest"),
    [
        ("", CALL),
        ("", f" [{CALL}]"),
        ("", json.dumps(json.loads(CALL), indent=2)),
        ("", '{ name: "get_order", arguments: {} }'),
        ("", "get_order(A-1)"),
        ('Tool call: get_order({"order_id": "A-1"})', ""),
        ("<search>kettles</search>", ""),
        ("", '{\n "parameters": {"order_id": "A-1"},\n "name": "get_order"\n}'),
        ("", f'{{"type": "function", "function": {CALL}}}'),
        ("", "{'tool': 'get_order', 'args': {}}"),
        ("", '{"get_order": {"order_id": "A-1"}}'),
        ("", '[get_order(order_id="A-1"), search(query="x")]'),
        ("", "get_order()"),
        ("", 'get_order{"order_id": "A-1"}'),
        ("See `this`. ", f"<tool_call>{CALL}"),
        ("", '<invoke name="anything">'),
        (f"Sure. {CALL}", ""),
        ('I call get_order(order_id="A-1")', ""),
        ("Thought: look.\nAction: get_order\nAction Input: A-1", ""),
        ("<get_order><order_id>A-1</order_id></get_order>", ""),
        ('```tool_code\nprint(get_order(order_id="A-1"))\n```', ""),
    ],
)
def test_a_call_in_any_syntax_is_a_mistake(shown, rest):
    for size in (1, 1000):
        with pytest.raises(ModelError, match="as text"):
            folded(shown + rest, ears := Ears(), size)
        assert ears.heard == shown


@pytest.mark.parametrize(
    "text",
    [
        "Qwen wraps a call in `<tool_call>` and ``[TOOL_CALLS]`` is Mistral's.",
        f"Like this:\n```xml\n<tool_call>\n{CALL}\n</tool_call>\n```\nThat is all.",
        f"Like this:\n~~~\n{CALL}\n~~~",
        'Write `get_order(order_id="A-1")`',
        "It ends its thinking with `</think>`, as you see.",
        '{"name": "Anna", "note": "get_order"}',
        "search (if you like) or get_order: both work",
        "[search](https://shop.example)",
        "get",
        "1. ```xml\n   <tool_call>\n   ```\n2. Send it.",
        "> ```\n> <tool_call>\n> ```",
        "Put the form in a <search> element.",
        "Action: search the attic.",
        'Its name: "search"',
    ],
)
def test_what_only_quotes_or_resembles_a_call_is_the_answer(text):
    for size in (1, 1000):
        assert folded(text, ears := Ears(), size).text == ears.heard == text


@pytest.mark.parametrize("thought", ["Hmm, so.", "<think>Hmm, so.", "Is <tool_call> needed? No."])
def test_thinking_that_ends_in_mid_line_is_kept_apart(thought):
    reply = folded(f"{thought}</think> It has shipped.", Ears(), 3)
    assert (reply.text, reply.reasoning) == ("It has shipped.", thought.removeprefix("<think>"))


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        (f"Not search: {CALL}", "get_order"),
        ('{"arguments": {"note": "search"}, "name": "get_order"}', "get_order"),
        ('{"get_order": {"action": "search"}}', "get_order"),
        ('get_order(action="search")', "get_order"),
        ('<invoke name="get_order"><parameter name="search">', "get_order"),
        ("<function=get_order>", "get_order"),
        ("[TOOL_CALLS]get_order[ARGS]{}", "get_order"),
        ('<tool_call>{"name": "add_note", "arguments": {"text": "search for it"}}', ""),
        ('<tool_call>add_note(text="search")', ""),
        ("<function=add_note><parameter=text>search", ""),
        ("<tool_call>add_note<arg_key>text</arg_key><arg_value>search", ""),
    ],
)
def test_the_tool_that_was_meant_is_never_a_word_of_the_arguments(text, meant):
    assert written_calls.tool_meant(text, ["search", "get_order"]) == meant
