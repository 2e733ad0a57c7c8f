"""Anthropic's Messages API, against a server written from its documentation."""

import json
from dataclasses import replace
from decimal import Decimal
from importlib import import_module

import pytest
from django.apps import apps

from chat.llm import errors
from chat.llm.client import connect
from chat.llm.presets import Options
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
from chat.providers import probe
from tests.support import scripted
from tests.support.attached import photo, turn_with
from tests.support.claude import (
    Claude,
    blocks_in,
    error,
    events_of,
    of_type,
    stream,
    text,
    thought,
    use,
    violations_in,
)
from tests.support.scripted import Ears, raw
from tools_admin.models import LanguageModel

TOOLS = [ToolSpec("order", "Finds it.", {"type": "object"})]
REQUEST = Request("Be brief.\n\nToday is Monday.", [UserMessage("Where is A-1?")], TOOLS)
MARK = {"cache_control": {"type": "ephemeral"}}
COUNTS = {"input_tokens": 2, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 400}
LOOK = use("get_order", order_id="A-1")


@pytest.fixture(scope="module")
def listening():
    with Claude() as server:
        yield server


@pytest.fixture
def claude(listening):
    listening.reset()
    yield listening
    assert listening.violations == []


@pytest.fixture
def site(world, claude):
    prices = {"input": "4", "cached": "0.2", "cache_write": "5", "output": "20"}
    prices = {f"{kind}_price": Decimal(price) for kind, price in prices.items()}
    world.add_model("claude", claude.url, "key", preset="anthropic", is_default=True, **prices)
    return world


def ask(claude, *replies, options=None, ears=None, **changes):
    claude.replies += replies
    model = connect(claude.url, "key", "m", "anthropic", options or Options())
    return model.reply(replace(REQUEST, **changes), ears or Ears())


def after(reply, result="1"):
    calls = [
        PastCall(f"k{n}", call.wire_id, call.name, json.loads(call.arguments), "done", result)
        for n, call in enumerate(reply.calls)
    ]
    return AssistantMessage(reply.text, calls, reply.origin, json.loads(json.dumps(reply.replay)))


def thoughts_sent(claude):
    return [block["thinking"] for block in of_type("thinking", blocks_in(claude.requests[-1]))]


def counts(world):
    return [one.details["usage"] for one in world.events("model.replied")]


def test_the_request(claude):
    ask(claude, options=Options(thinks=True))
    assert claude.headers[0]["Authorization"] == "Bearer key"
    assert claude.requests[0] == {
        "model": "m",
        "stream": True,
        "max_tokens": 32_000,
        "thinking": {"type": "adaptive", "display": "summarized"},
        **MARK,
        "tools": [
            {"name": "order", "description": "Finds it.", "input_schema": {"type": "object"}} | MARK
        ],
        "system": [text("Be brief.") | MARK, text("Today is Monday.")],
        "messages": [{"role": "user", "content": [text("Where is A-1?")]}],
    }


BLOCKS = [
    thought("Look it up.") | {"signature": "c2ln"},
    text("One moment."),
    use("order", id="A-1") | {"id": "a"},
    text("And the rest."),
    use("order") | {"id": "b"},
]
WHOLE = {"type": "message", "content": BLOCKS, "stop_reason": "tool_use"}


@pytest.mark.parametrize(
    "body",
    [
        stream(*events_of(BLOCKS, COUNTS)),
        json.dumps(WHOLE | {"usage": COUNTS | {"output_tokens": 7}}).encode(),
    ],
    ids=["stream", "document"],
)
def test_the_reply(claude, body):
    reply = ask(claude, raw(body), ears=(ears := Ears()))
    assert reply.text == ears.heard == "One moment.\n\nAnd the rest."
    assert reply.calls == [ToolCall("order", '{"id": "A-1"}', "a"), ToolCall("order", "{}", "b")]
    assert (reply.reasoning, reply.replay["content"]) == ("Look it up.", BLOCKS)
    assert reply.usage == Usage(input=432, cached=30, cache_written=400, output=7)


def test_thinking_goes_back_in_its_place(claude):
    hidden = {"type": "redacted_thinking", "data": "c2VjcmV0"}
    blocks = [
        hidden,
        thought("First."),
        text("Wait."),
        use("order"),
        thought(),
        use("order", n=1.5),
    ]
    ask(claude, history=[*REQUEST.history, after(ask(claude, blocks))])
    sent = claude.requests[1]["messages"][1]["content"]
    assert [block["type"] for block in sent] == [block["type"] for block in blocks]


@pytest.mark.parametrize(
    ("change", "result", "kept"),
    [
        ({}, "1", ["One.", "Two."]),
        ({}, '"left out"', ["One."]),
        ({"instructions": "Be brief.\n\nToday is Tuesday."}, "1", []),
        ({"tools": [*TOOLS, replace(TOOLS[0], name="refund")]}, "1", []),
    ],
)
def test_thinking_is_left_out_once_what_came_before_has_changed(claude, change, result, kept):
    first = ask(claude, [thought("One."), use("order")])
    second = ask(claude, [thought("Two."), use("order")], history=[*REQUEST.history, after(first)])
    history = [*REQUEST.history, after(first, result), after(second)]
    third = ask(claude, [thought("Three."), use("order")], history=history, **change)
    assert thoughts_sent(claude) == kept
    ask(claude, history=[*history, after(third)], **change)
    assert thoughts_sent(claude) == [*kept, "Three."]


def test_a_message_that_was_changed_goes_back_as_it_now_is(claude):
    said = after(ask(claude, [thought("One."), text("Wait."), use("order", n="5")]))
    converted = replace(said, calls=[replace(said.calls[0], arguments={"n": 5})])
    for changed, sent in [(converted, ["Wait.", 5]), (replace(said, text="No."), ["No.", "5"])]:
        ask(claude, history=[*REQUEST.history, changed])
        words, call = claude.requests[-1]["messages"][1]["content"]
        assert [words["text"], call["input"]["n"]] == sent


def test_the_server_refuses_thinking_after_a_change(claude):
    ask(claude, history=[*REQUEST.history, after(ask(claude, [thought(), use("order")]))])
    [complaint] = violations_in(claude.requests[1] | {"system": [text("Be long.")]})
    assert "different conversation" in complaint


BEGUN = list(events_of([text("Half"), use("order", sum=1200) | {"id": "a"}], COUNTS))[:-4]
SPENT = {"details": {"error_code": "enforced_spend_limit_reached"}}


def stopped(reason):
    return {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {}}


@pytest.mark.parametrize(
    ("end", "problem"),
    [
        ({"type": "ping"}, errors.CUT),
        ({"type": "message_stop"}, errors.CUT),
        (stopped("max_tokens"), errors.TOKEN_LIMIT),
        (stopped("model_context_window_exceeded"), errors.TOKEN_LIMIT),
        (stopped("refusal"), errors.SAFETY_STOP),
        (stopped("schema_enforcement_failed"), errors.BAD_CALL),
        (error("overloaded_error", "Overloaded"), errors.OUTAGE),
        (error("rate_limit_error"), errors.THROTTLED),
        (error("billing_error"), errors.QUOTA),
    ],
)
def test_a_reply_that_does_not_finish_is_an_error_and_is_billed(claude, end, problem):
    with pytest.raises(ModelError) as caught:
        ask(claude, raw(stream(*BEGUN, end)))
    assert caught.value.sentence == problem.sentence
    assert caught.value.usage == Usage(input=432, cached=30, cache_written=400)


@pytest.mark.parametrize(
    ("status", "body", "problem"),
    [
        (529, error("overloaded_error"), errors.OUTAGE),
        (429, error("rate_limit_error", **SPENT), errors.QUOTA),
        (400, error("", "You have reached your specified API usage limits."), errors.QUOTA),
        (400, error("", "prompt is too long: 200001 tokens > 200000 maximum"), errors.TOO_LONG),
        (400, error("", "input length and `max_tokens` exceed context limit"), errors.TOO_LONG),
        (404, error("not_found_error", "model: m"), errors.NOT_FOUND),
        (200, {"choices": []}, errors.NOT_A_MODEL),
    ],
)
def test_refused_requests(claude, status, body, problem):
    with pytest.raises(ModelError) as caught:
        ask(claude, raw(json.dumps(body).encode(), status, "application/json"))
    assert caught.value.sentence == problem.sentence


@pytest.mark.parametrize(("part", "is_held"), [({"type": "string"}, True), ({}, False)])
def test_an_answer_is_held_to_a_schema_where_that_forbids_nothing(claude, part, is_held):
    schema = {"type": "object", "properties": {"city": part}, "required": ["city"]}
    ask(claude, schema=schema)
    held = {"type": "json_schema", "schema": schema | {"additionalProperties": False}}
    assert claude.requests[0].get("output_config") == ({"format": held} if is_held else None)
    assert json.dumps(schema) in claude.requests[0]["messages"][0]["content"][0]["text"]


def test_the_compatible_api_is_sent_a_schema_only_in_words():
    model = connect("", "key", "m", "anthropic", Options("chat"))
    body = model.body_for(replace(REQUEST, schema={"type": "object"}))
    assert "response_format" not in body
    assert "JSON Schema" in body["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("must_call", "choice"), [(True, {"type": "any"}), ("order", {"type": "tool", "name": "order"})]
)
def test_a_model_that_takes_a_forced_call_can_be_sent_one(must_call, choice):
    model = connect("", "key", "m", "anthropic", Options(can_force_call=True))
    assert model.body_for(replace(REQUEST, must_call=must_call))["tool_choice"] == choice


def test_the_trial(claude):
    find = [thought(), use("find_parcel", parcel_id="P-42")]
    claude.replies += [find, [text("It is in 731.")], find, [text("584")]]
    findings = probe.run(connect(claude.url, "key", "m", "anthropic"), sees=True).findings
    assert {finding.level for finding in findings} == {"works"}


def test_each_request_reads_the_one_before_from_the_cache(site, claude):
    looks = [use("get_order", order_id=f"A-{n}") for n in range(2)]
    claude.replies += [[thought("Look."), *looks], [thought("Tell."), text("Shipped.")]]
    site.turn()
    site.turn()
    first, second, third = counts(site)
    assert (second["cached"], third["cached"]) == (first["input"] - 3, second["input"] - 3)
    assert thoughts_sent(claude) == ["Look.", "Tell."]
    price = 3 * 4000 + second["cached"] * 200 + second["cache_written"] * 5000 + 7 * 20_000
    assert site.events("model.replied")[1].details["cost"] == price


def test_another_conversation_shares_the_tools_and_instructions(site, claude):
    site.turn(text="One")
    site.new_conversation()
    site.turn(text="Another")
    assert counts(site)[1]["cached"] > 0.8 * counts(site)[1]["input"]


def test_a_picture_is_sent_and_thinking_about_it_goes_back(site, claude):
    site.set_agent(attachments=True)
    claude.replies.append([thought("A dent."), LOOK])
    turn_with(site, [photo()])
    [picture] = of_type("image", blocks_in(claude.requests[1]))
    assert picture["source"]["media_type"] == "image/jpeg"
    assert (site.last_text, thoughts_sent(claude)) == ("Yes.", ["A dent."])


def test_a_long_conversation_is_trimmed_without_a_refusal(site, claude):
    LanguageModel.objects.update(window=4096)
    for number in range(6):
        site.turn(text=f"Question {number}. " + "word " * 600)
    assert (len(claude.requests), site.last_text) == (6, "Yes.")
    assert "Question 0" not in str(claude.requests[-1])


def test_a_first_call_is_asked_for_in_words(site, claude):
    site.set_agent(first_tool="get_order")
    claude.replies.append([thought(), LOOK])
    site.turn()
    assert "call the tool get_order" in blocks_in(claude.requests[0])[-1]["text"]
    assert (site.statuses, site.last_text) == (["done"], "Yes.")


def test_a_refusal_ends_the_turn_with_its_reason(site, claude):
    site.add_model("spare", site.model.url)
    site.set_agent(fallback="spare")
    details = {"type": "refusal", "explanation": "It could enable harm."}
    blocks = [text("Half"), LOOK | {"id": "a"}]
    claude.replies.append(raw(stream(*events_of(blocks, COUNTS, "refusal", stop_details=details))))
    site.turn()
    assert (site.status, site.statuses, site.model.requests) == ("failed", [], [])
    assert "It could enable harm." in site.last_text


def test_thinking_that_is_refused_is_not_sent_again(site, claude):
    said = "messages.1.content.0: Invalid `signature` in `thinking` block."
    refused = raw(json.dumps(error("invalid_request_error", said)).encode(), 400)
    claude.replies += [[thought("Old."), LOOK], refused, [thought("New."), text("Shipped.")]]
    site.turn()
    assert (site.statuses, site.last_text, thoughts_sent(claude)) == (["done"], "Shipped.", [])
    site.turn()
    assert (len(claude.requests), thoughts_sent(claude)) == (4, ["New."])


def test_a_model_on_chat_completions_takes_over_and_hands_back(site, claude):
    site.add_model("spare", site.model.url)
    site.set_agent(fallback="spare")
    claude.replies += [[thought("Private."), LOOK], raw(b"{}", 401)]
    site.turn(scripted.calls(("get_order", {"order_id": "A-2"})), scripted.say("Both shipped."))
    assert (site.statuses, site.last_text) == (["done", "done"], "Both shipped.")
    assert "Private." not in str(site.model.requests)
    site.turn()
    assert (site.last_text, thoughts_sent(claude)) == ("Yes.", ["Private."])
    assert len(of_type("tool_result", blocks_in(claude.requests[-1]))) == 2


def test_it_takes_over_from_a_model_on_chat_completions_and_hands_back(site, claude):
    site.add_model("main", site.model.url)
    site.set_agent(model="main", fallback="claude")
    claude.replies += [[thought("Private."), LOOK], [text("Both shipped.")]]
    site.turn(scripted.calls(("get_order", {"order_id": "A-2"})), scripted.fail(401, "No."))
    assert (site.statuses, site.last_text) == (["done", "done"], "Both shipped.")
    site.turn(scripted.say("Welcome."))
    assert (site.last_text, len(site.told)) == ("Welcome.", 2)
    assert "Private." not in str(site.model.requests)


def test_a_conversation_begun_on_the_compatible_api_goes_on(site, claude):
    rows = LanguageModel.objects
    rows.update(base_url=site.model.url, options={"api": "chat"})
    site.turn(scripted.calls(("get_order", {"order_id": "A-1"})), scripted.say("Shipped."))
    rows.update(base_url=claude.url, options={})
    site.turn()
    assert (site.statuses, site.last_text) == (["done"], "Yes.")


def test_stored_models_move_to_this_api_only_where_it_will_work(world):
    direct, stored = "https://api.anthropic.com/v1", {"preset": "anthropic"}
    world.add_model("direct", direct, **stored)
    world.add_model("proxied", "https://proxy.example/v1", **stored)
    world.add_model("hot", direct, options={"temperature": 1.5}, **stored)
    migration = import_module("tools_admin.migrations.0014_cache_writes")
    migration.keep_anthropic_models_working(apps, None)
    assert [row.options.get("api") for row in LanguageModel.objects.all()] == [None, "chat", "chat"]
