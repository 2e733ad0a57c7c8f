"""Streams recorded from real providers fold to what their index says."""

import json

import pytest

from chat.llm.client import connect
from chat.llm.protocol import AssistantMessage, ModelError, PastCall, Request, UserMessage
from tests.support.needs import public_data
from tests.support.scripted import Ears, ScriptedModel, raw, say

RECORDINGS = 25
QUESTION = UserMessage("Hello")


@pytest.fixture(scope="module")
def server():
    with ScriptedModel() as server:
        yield server


@pytest.fixture(scope="module")
def index():
    entries = json.loads((public_data("streams") / "index.json").read_text())
    assert len(entries) == RECORDINGS
    return entries


def play(server, entry, ears):
    body = (public_data("streams") / entry["file"]).read_bytes()
    if entry["format"] == "jsonl":
        body = b"".join(b"data: " + line + b"\n\n" for line in body.splitlines())
    server.reset()
    server.script(raw(body))
    return connect(server.url, "", "recorded").reply(Request("", [QUESTION]), ears)


@pytest.mark.parametrize("number", range(RECORDINGS))
def test_recording(server, index, number):
    entry, ears = index[number], Ears()
    if entry["error"]:
        with pytest.raises(ModelError) as caught:
            play(server, entry, ears)
        assert entry["error"] in str(caught.value)
        return
    reply = play(server, entry, ears)
    assert [
        {"id": call.wire_id, "name": call.name, "arguments": json.loads(call.arguments)}
        for call in reply.calls
    ] == entry["tool_calls"]
    assert reply.text == ears.heard == entry["text"]
    assert reply.reasoning == entry["reasoning"]
    usage = entry["usage"] or {}
    assert reply.usage.input == usage.get("prompt_tokens")
    # xAI leaves reasoning out of its completion tokens, and bills it all the same.
    apart = reply.usage.reasoning if "xai" in str(entry["file"]) else 0
    assert reply.usage.output == ((usage and usage["completion_tokens"] + apart) or None)


def test_signed_reasoning_goes_back_as_one_block(server, index):
    entry = next(each for each in index if each["file"].endswith("claude-reasoning.sse"))
    reply = play(server, entry, Ears())
    call = PastCall("key", reply.calls[0].wire_id, reply.calls[0].name, {}, "done", "{}")
    history = [QUESTION, AssistantMessage("", [call], reply.origin, reply.replay)]
    server.script(say("Sunny."))
    connect(server.url, "", "recorded").reply(Request("", history), Ears())
    [block] = server.requests[1]["messages"][1]["reasoning_details"]
    assert block["text"] == entry["reasoning"]
    assert block["signature"] in (public_data("streams") / entry["file"]).read_text()
