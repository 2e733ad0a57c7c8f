import pytest

from tests.support.caller import Caller
from tests.support.scripted import calls, say

SCHEMA = {
    "type": "object",
    "properties": {"order": {"$ref": "#/$defs/order"}, "angry": {"type": "boolean"}},
    "required": ["order", "angry"],
    "$defs": {"order": {"type": "string", "pattern": "^A-[0-9]+$"}},
}
GOOD = '{"order": "A-1", "angry": true}'


def ask(world, *steps, schema=SCHEMA):
    caller, path = Caller(world.customer), f"/conversations/{world.conversation.pk}"
    world.model.script(*steps)
    answer = caller.post(f"{path}/messages", text="Classify: A-1 is late!", schema=schema)
    world.work()
    return caller.get(path).json() if answer.status_code == 202 else answer


@pytest.mark.parametrize("written", [GOOD, f"```json\n{GOOD}\n```\n"])
def test_the_answer_is_a_validated_object(world, written):
    state = ask(world, say(written))
    assert state["messages"][-1]["data"] == {"order": "A-1", "angry": True}
    assert "tools" not in world.model.requests[0]
    world.turn(say("Hi"))
    assert "tools" in world.model.requests[1]


def test_the_model_is_told_what_did_not_fit(world):
    state = ask(world, say('{"order": "A-1\\n", "angry": "yes"}'), calls(("refund", {})), say(GOOD))
    advice = world.model.requests[1]["messages"][-1]["content"]
    assert "$.order" in advice
    assert "$.angry" in advice
    assert ([one["role"] for one in state["messages"]], state["calls"]) == (
        ["user", "assistant"],
        [],
    )


def test_three_misfits_are_an_error_and_a_retry_keeps_the_schema(world):
    state = ask(world, say("Sure!"), say("[1]"), say('{"angry": false}'))
    assert state["status"] == "failed"
    assert "did not fit the schema" in state["messages"][-1]["text"]
    assert "'order' is a required property" in state["messages"][-1]["text"]
    world.model.script(say(GOOD))
    Caller(world.customer).post(f"/conversations/{world.conversation.pk}/retry")
    world.work()
    assert world.conversation.messages.last().data["order"] == "A-1"


def test_a_pattern_that_backtracks_is_checked_at_once(world):
    part = {"$schema": "https://json-schema.org/draft/2020-12/schema", "pattern": "^(a+)+$"}
    steps = [say('{"x": "' + "a" * 60 + end + '"}') for end in ["!", ""]]
    assert ask(world, *steps, schema={"properties": {"x": part}})["messages"][-1]["data"] == {
        "x": "a" * 60
    }


def test_a_reference_and_what_stands_beside_it_both_hold(world):
    properties = {"n": {"$ref": "#/$defs/n", "maximum": 100}, "r": {"format": "regex"}}
    schema = {"properties": properties, "$defs": {"n": {"maximum": 5}}}
    state = ask(
        world, say('{"n": 50}'), say('{"n": 5, "r": "a{99999999999999999999}"}'), schema=schema
    )
    assert state["messages"][-1]["data"]["n"] == 5


def test_a_schema_that_cannot_be_used_is_refused_before_anything_is_stored(world):
    for schema, words in [
        ({"type": "array"}, "top level must be a plain object"),
        ({"type": "thing"}, "not valid JSON Schema"),
        ({"properties": {"a": {"$ref": "https://example.com/a"}}}, "not in this schema"),
        (
            {"$ref": "#/$defs/a", "$defs": {"a": {"properties": {"a": {"$ref": "#/$defs/a"}}}}},
            "circular",
        ),
        ({"properties": {"a": {"pattern": "(a"}}}, "a ( is not closed"),
        ({"dependencies": {"a": 1}}, "not valid JSON Schema"),
        ({"properties": {"a": {"pattern": "a{99999999999999999999}"}}}, "too large"),
        ({"description": "x" * 50_000}, "longer than 50,000"),
    ]:
        answer = ask(world, schema=schema)
        assert (answer.status_code, words in answer.json()["detail"]) == (422, True), words
    assert not world.conversation.turns.exists()
