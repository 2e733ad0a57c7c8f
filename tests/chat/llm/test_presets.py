"""What presets and options put in a request. Only the scripted server is ever called."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from chat.llm import errors
from chat.llm.client import connect
from chat.llm.presets import PRESETS, Options, preset_for
from chat.llm.protocol import (
    AssistantMessage,
    ModelError,
    Note,
    PastCall,
    Request,
    ToolSpec,
    UserMessage,
)
from tests.support.scripted import Ears, say

TOOLS = [ToolSpec(name, "Does it.", {"type": "object"}) for name in ("order", "refund")]
REQUEST = Request("Be brief.", [UserMessage("Where is A-1?")], TOOLS)
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}


@pytest.fixture
def sent(server):
    def sent(preset, options=None, **changes):
        server.script(say("Fine."))
        model = connect(server.url, "", "m", preset, options or Options())
        assert model.reply(replace(REQUEST, **changes), Ears()).text == "Fine."
        return server.requests[-1]

    return sent


def test_presets_load_without_the_openai_package():
    script = "import sys, chat.llm.presets, chat.providers.probe; print('openai' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


@pytest.mark.parametrize("preset", PRESETS.values(), ids=PRESETS)
def test_a_hosted_preset_is_known_by_its_address(preset):
    address = preset.base_url.replace("<resource>", "acme") or "http://[broken"
    assert preset_for(address).key == ("other" if preset.is_local else preset.key)


@pytest.mark.parametrize("preset", [key for key in PRESETS if PRESETS[key].api != "messages"])
def test_no_preset_sends_more_than_it_needs(sent, preset):
    needed = {"model", "stream", "stream_options", "store", "tools", "instructions"}
    assert set(sent(preset)) - needed in ({"messages"}, {"input"})


@pytest.mark.parametrize(
    ("preset", "api", "field"),
    [
        ("openai", "", "max_output_tokens"),
        ("openai", "chat", "max_completion_tokens"),
        ("mistral", "", "max_tokens"),
        ("other", "responses", "max_output_tokens"),
    ],
)
def test_options_are_sent_under_the_providers_names(sent, preset, api, field):
    body = sent(preset, Options(api, temperature=0, max_tokens=50))
    assert (body[field], body["temperature"]) == (50, 0)


@pytest.mark.parametrize(
    ("preset", "choice", "asks"),
    [("vllm", None, True), ("vllm", False, False), ("other", True, True), ("openai", True, False)],
)
def test_asking_for_usage(sent, preset, choice, asks):
    assert ("stream_options" in sent(preset, Options(ask_for_usage=choice))) == asks


@pytest.mark.parametrize(
    ("preset", "must_call", "choice", "offered"),
    [
        ("other", True, "required", 2),
        ("other", "refund", {"type": "function", "function": {"name": "refund"}}, 2),
        ("openai", "refund", {"type": "function", "name": "refund"}, 2),
        ("llamacpp", "refund", "required", 1),
        ("deepseek", True, "required", 2),
    ],
)
def test_a_forced_call(sent, preset, must_call, choice, offered):
    body = sent(preset, Options(can_force_call=True), must_call=must_call)
    assert (body["tool_choice"], len(body["tools"])) == (choice, offered)
    assert "refund" in json.dumps(body["tools"])


@pytest.mark.parametrize(
    ("preset", "can_force", "must_call", "problem"),
    [
        ("ollama", None, True, errors.CANNOT_FORCE),
        ("openai", False, "order", errors.CANNOT_FORCE),
        ("other", None, "unknown", errors.NOTHING_TO_FORCE),
    ],
)
def test_a_call_that_cannot_be_forced_is_an_error(
    server, sent, preset, can_force, must_call, problem
):
    with pytest.raises(ModelError, match=problem.sentence):
        sent(preset, Options(can_force_call=can_force), must_call=must_call)
    assert server.requests == []


NAMED = {"name": "answer", "schema": SCHEMA}


@pytest.mark.parametrize(
    ("preset", "demand"),
    [
        ("other", {}),
        ("deepseek", {"response_format": {"type": "json_object"}}),
        ("vllm", {"response_format": {"type": "json_schema", "json_schema": NAMED}}),
        ("openai", {"text": {"format": {"type": "json_schema", **NAMED, "strict": False}}}),
    ],
)
def test_a_schema_goes_with_the_question_and_replaces_the_tools(sent, preset, demand):
    history = [*REQUEST.history, AssistantMessage("Leeds"), Note("That was not JSON.")]
    body = sent(preset, history=history, schema=SCHEMA, must_call=True)
    watched = ("response_format", "text", "tools", "tool_choice")
    assert {name: body[name] for name in watched if name in body} == demand
    question, _, note = (body.get("messages") or body["input"])[-3:]
    assert question["content"].startswith("Where is A-1?")
    assert json.loads(question["content"].splitlines()[-1]) == SCHEMA
    assert note["content"].endswith("That was not JSON.")


@pytest.mark.parametrize("preset", ["openai", "vllm"])
@pytest.mark.parametrize(
    ("first", "second"), [({"must_call": True}, {}), ({"schema": SCHEMA},) * 2]
)
def test_a_request_begins_with_the_bytes_of_the_one_before(server, sent, preset, first, second):
    options, call = (
        Options(temperature=1, max_tokens=9),
        PastCall("k", "", "order", {}, "done", "1"),
    )
    sent(preset, options, **first)
    sent(preset, options, history=[*REQUEST.history, AssistantMessage("", [call])], **second)
    shared, _, rest = server.bodies[0].rpartition(b"], ")
    assert server.bodies[1].startswith(shared)
    assert rest.startswith((b'"tool_choice"', b'"response_format"', b'"text"'))
