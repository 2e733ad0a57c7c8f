"""However a reply is cut into events and then into bytes, it folds to the same `Reply`.

No socket is used, since it would join the pieces again.
"""

import json
from itertools import pairwise

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chat.llm import sse
from chat.llm.apis import chat_completions, responses
from chat.llm.protocol import ToolCall, Usage
from chat.llm.reply_filter import ReplyBuilder
from tests.support.scripted import Ears

ANSWER, REASONING = "Привет\u2028😀 <tool> [x]", "想一想 🤔"
TEXT = f"<think>a<b</think>\n{ANSWER}"
CALLS = [
    ToolCall("order", '{"a": {"b": "}"}, "c": "я"}', "a"),
    ToolCall("order", "{}", "b"),
    ToolCall("refund", '{"why": "😀"}', "c"),
]


def chat_events(cut):
    deltas = [{"reasoning_content": piece} for piece in cut(REASONING)]
    deltas += [{"content": piece} for piece in cut(TEXT)]
    for index, call in enumerate(CALLS):
        parts = [{"id": call.wire_id, "function": {"name": call.name}}]
        parts += [{"function": {"arguments": piece}} for piece in cut(call.arguments)]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
    yield from ({"choices": [{"delta": delta}]} for delta in deltas)
    usage = {"prompt_tokens": 9, "completion_tokens": 4}
    yield {"choices": [{"finish_reason": "tool_calls"}], "usage": usage}


def responses_events(cut):
    thought = {"type": "reasoning", "summary": [{"text": REASONING}], "encrypted_content": "x"}
    items = [
        (thought, "reasoning_summary_text", REASONING),
        ({"type": "message", "content": [{"text": TEXT}]}, "output_text", TEXT),
    ]
    for call in CALLS:
        item = {"call_id": call.wire_id, "name": call.name, "arguments": call.arguments}
        items.append(({"type": "function_call", **item}, "function_call_arguments", call.arguments))
    for item, kind, written in items:
        yield {"type": "response.output_item.added", "item": {"type": item["type"]}}
        yield from ({"type": f"response.{kind}.delta", "delta": piece} for piece in cut(written))
        yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": 9, "output_tokens": 4}
    yield {"type": "response.completed", "response": {"status": "completed", "usage": usage}}


def cutter(points):
    """None cuts everywhere."""

    def cut(whole):
        places = range(len(whole)) if points is None else sorted(p % len(whole) for p in points)
        return [whole[start:end] for start, end in pairwise([0, *places, len(whole)])]

    return cut


def folded(api, events, cut_bytes, newline="\n"):
    lines = (f"data: {json.dumps(event, ensure_ascii=False)}{newline * 2}" for event in events)
    pieces = iter(cut_bytes("".join(lines).encode()))
    request, ears = httpx2.Request("POST", "https://model.example"), Ears()
    response = httpx2.Response(200, content=pieces, request=request)
    reply = api.fold(sse.Events(ears).read(response), ReplyBuilder(ears))
    assert ears.heard == reply.text
    return reply


cuts = st.lists(st.integers(0, 10_000), max_size=20).map(cutter) | st.just(cutter(None))


@pytest.mark.parametrize(
    ("api", "events"), [(chat_completions, chat_events), (responses, responses_events)]
)
@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(cuts, cuts, st.sampled_from(["\n", "\r\n"]))
def test_how_a_reply_is_cut_up_makes_no_difference(api, events, cut_text, cut_bytes, newline):
    reply = folded(api, events(cut_text), cut_bytes, newline)
    assert reply == folded(api, events(cutter([])), cutter([]))
    assert (reply.text, reply.calls, reply.usage) == (ANSWER, CALLS, Usage(9, None, 4))
    assert reply.reasoning in (f"{REASONING}a<b", f"a<b{REASONING}")
