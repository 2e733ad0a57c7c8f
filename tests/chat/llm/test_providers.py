"""What each provider's documentation says that it sends, and wants back."""

import json
from dataclasses import replace

import pytest

from chat.llm import errors
from chat.llm.client import connect
from chat.llm.protocol import AssistantMessage, ModelError, Request, ToolSpec, UserMessage
from tests.support.scripted import Ears, chunk, ending, event, raw, say

QUESTION = UserMessage("Hello")
REQUEST = Request("", [QUESTION])
OVER_QUOTA = {"code": "insufficient_quota", "message": "You exceeded your current quota."}
CORRUPTED = {"code": 400, "message": "Corrupted thought signature."}
OUT_OF_TIME = {
    "type": "response.incomplete",
    "response": {"incomplete_details": {"reason": "reasoning_deadline_exceeded"}},
}


def refusal(status, error, **headers):
    return replace(raw(json.dumps({"error": error}).encode(), status), headers=headers)


def routed(said):
    return refusal(400, {"message": "Provider returned error", "metadata": {"raw": said}})


def reply_to(server, preset, step, request=REQUEST):
    server.script(step)
    return connect(server.url, "", "m", preset).reply(request, Ears())


def next_request(server, preset, step):
    reply = reply_to(server, preset, step)
    history = [QUESTION, AssistantMessage(reply.text, [], reply.origin, reply.replay), QUESTION]
    reply_to(server, preset, say("Fine."), Request("", history))
    return server.requests[-1]


@pytest.mark.parametrize("code", ["misalignment_policy_violation", "bio_policy"])
@pytest.mark.parametrize("form", ["status", "error", "failed"])
def test_a_safety_stop_ends_the_turn(world, code, form):
    error = {"code": code, "message": "Blocked by our safety systems."}
    begun = event({"type": "response.output_text.delta", "delta": "Half"})
    failed = {"type": "response.failed", "response": {"status": "failed", "error": error}}
    steps = {
        "status": refusal(403, error),
        "error": raw(begun + event({"type": "error", **error})),
        "failed": raw(begun + event(failed)),
    }
    world.add_model("main", world.model.url, preset="openai", is_default=True)
    world.add_model("spare", world.model.url)
    world.set_agent(fallback="spare")
    world.turn(steps[form])
    assert (world.status, len(world.model.requests)) == ("failed", 1)
    assert "safety policy" in world.last_text


@pytest.mark.parametrize(
    ("preset", "step", "problem"),
    [
        ("openai", refusal(429, OVER_QUOTA), errors.QUOTA),
        ("openai", refusal(400, {"code": "cyber_policy"}), errors.SAFETY_STOP),
        ("openai", refusal(400, {"code": "invalid_encrypted_content"}), errors.OLD_REASONING),
        ("openai", raw(event(OUT_OF_TIME)), errors.TOO_SLOW),
        ("gemini", refusal(400, CORRUPTED), errors.OLD_REASONING),
        ("openrouter", routed(json.dumps({"error": CORRUPTED})), errors.OLD_REASONING),
        ("qwen", refusal(429, OVER_QUOTA), errors.THROTTLED),
        ("qwen", raw(event({"error": OVER_QUOTA})), errors.THROTTLED),
        (
            "qwen",
            refusal(429, OVER_QUOTA | {"message": "Free allocated quota exceeded."}),
            errors.QUOTA,
        ),
        ("qwen", refusal(400, {"code": "Arrearage"}), errors.QUOTA),
        ("openrouter", refusal(402, {"code": 402}), errors.QUOTA),
        ("openrouter", refusal(402, {"code": 402}, **{"Retry-After": "3"}), errors.THROTTLED),
        ("openrouter", refusal(403, {"message": "Your input was flagged"}), errors.SAFETY_STOP),
        ("openrouter", refusal(502, {"metadata": {"error_type": "refusal"}}), errors.SAFETY_STOP),
        (
            "openrouter",
            refusal(400, {"metadata": {"error_type": "context_length_exceeded"}}),
            errors.TOO_LONG,
        ),
        ("deepseek", raw(chunk({"content": "Half"}) + ending("aborted")), errors.CUT),
        ("gemini", raw(chunk({"content": "Half"}) + ending("RECITATION")), errors.FILTERED),
    ],
)
def test_failures(server, preset, step, problem):
    with pytest.raises(ModelError) as caught:
        reply_to(server, preset, step)
    assert caught.value.sentence == problem.sentence


def test_a_list_of_flaws_is_quoted(server):
    flaws = {"detail": [{"loc": ["body", "stream_options"], "msg": "Not permitted"}]}
    with pytest.raises(ModelError, match=r"stream_options.*Not permitted"):
        reply_to(server, "mistral", refusal(422, {"message": flaws}))


@pytest.mark.parametrize("said", ["No such field.", '{"error": {"message": "No such field."}}'])
def test_openrouters_provider_is_quoted(server, said):
    with pytest.raises(ModelError) as caught:
        reply_to(server, "openrouter", routed(said))
    assert caught.value.said == "No such field."


DETAILS = {"reasoning_details": [{"type": "reasoning.text", "text": "Hmm."}]}


@pytest.mark.parametrize(
    ("preset", "beside", "back"),
    [("vllm", {}, {"reasoning": "Hmm."}), ("openrouter", DETAILS, DETAILS), ("groq", {}, {})],
)
def test_reasoning_goes_back_once_under_its_own_name(server, preset, beside, back):
    step = raw(chunk({"reasoning": "Hmm.", **beside}) + chunk({"content": "Hi."}, "stop"))
    said = next_request(server, preset, step)["messages"][1]
    assert said == {"role": "assistant", "content": "Hi.", **back}


def test_mistrals_thinking_goes_back_in_the_content(server):
    def part(words, **more):
        return {"type": "thinking", "thinking": [{"type": "text", "text": words}], **more}

    parts = [[part("Hm")], [part("m.", signature="c2ln"), {"type": "text", "text": "H"}], "i."]
    step = raw(b"".join(chunk({"content": one}) for one in parts) + ending("stop"))
    said = next_request(server, "mistral", step)["messages"][1]
    assert said["content"] == [part("Hmm.", signature="c2ln"), {"type": "text", "text": "Hi."}]


@pytest.mark.parametrize(
    ("preset", "reasons", "asks"),
    [("azure", True, True), ("azure", False, False), ("openai", True, False)],
)
def test_azure_is_asked_for_reasoning_once_its_model_has_reasoned(server, preset, reasons, asks):
    said = {"type": "message", "role": "assistant", "content": [{"text": "Hi."}]}
    output = [{"type": "reasoning"}] * reasons + [said]
    step = raw(event({"type": "response.completed", "response": {"output": output}}))
    assert ("include" in next_request(server, preset, step)) == asks
    assert "include" not in server.requests[0]


def test_gemini_is_sent_its_subset_of_a_schema(server):
    schema = {"type": "object", "additionalProperties": False}
    for request in ({"tools": [ToolSpec("order", "", schema)]}, {"schema": schema}):
        reply_to(server, "gemini", say("{}"), replace(REQUEST, **request))
    offered, asked = server.requests
    assert offered["tools"][0]["function"]["parameters"] == {"type": "object"}
    assert asked["response_format"]["json_schema"]["schema"] == {"type": "object"}


def test_writes_to_the_cache_are_counted(server):
    details = {"cached_tokens": 2, "cache_write_tokens": 5}
    usage = {"prompt_tokens_details": details, "input_tokens_details": details}
    output = [{"type": "message", "content": [{"text": "Hi."}]}]
    ends = {
        "openrouter": {"choices": [{"delta": {"content": "Hi."}, "finish_reason": "stop"}]},
        "openai": {"object": "response", "status": "completed", "output": output},
    }
    for preset, end in ends.items():
        assert reply_to(server, preset, raw(event(end | {"usage": usage}))).usage.cache_written == 5
