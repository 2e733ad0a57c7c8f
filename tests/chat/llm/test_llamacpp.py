"""The adapters and the whole loop against llama.cpp's server, with a real, very small model."""

import json

import jsonschema
import pytest

from chat.llm.client import connect
from chat.llm.presets import Options
from chat.llm.protocol import ModelError, Note, Request, ToolSpec, UserMessage, WantedCall
from chat.prompt import history
from chat.providers import probe
from tests.support import llamacpp
from tests.support.scripted import Ears

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def url():
    with llamacpp.serving(llamacpp.weights_of(llamacpp.SMALLEST)) as url:
        yield url


@pytest.fixture(params=["chat", "responses", "messages"])
def real(request, url):
    return connect(url, llamacpp.KEY, "", "llamacpp", Options(request.param, 0, max_tokens=100))


def failure_of(model, text):
    with pytest.raises(ModelError) as caught:
        model.reply(Request("", [UserMessage(text)]), Ears())
    return caught.value


def test_a_message_becomes_a_call_and_its_result_an_answer(world, settings, url, monkeypatch):
    # So small a model answers differently at each time of day.
    monkeypatch.setattr("chat.llm.transcript.with_stamps", iter)
    monkeypatch.setattr(history, "date_line", lambda day: "Today is Saturday, 2027-01-02.")
    settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY = url, llamacpp.KEY
    world.set_catalog(support={"tools": ["get_order"], "require_call": True})
    world.new_conversation()
    world.service.answer = lambda request: {"city": "Leeds"}
    world.turn(text="Where is order A-1024?")
    assert [request.path for request in world.service.ledger] == ["/orders/A-1024"]
    assert world.statuses == ["done"]
    assert "Leeds" in world.last_text


def test_the_trial(real):
    result = probe.run(real)
    assert [finding for finding in result.findings if finding.level != "works"] == []
    assert [usage.input > usage.output > 0 for _, _, usage in result.steps] == [True] * 3


def test_a_wanted_call_is_held_to_its_values_after_the_cached_tools(url):
    def taking(order):
        return {"type": "object", "properties": {"order": order}, "required": ["order"]}

    model, ears = connect(url, llamacpp.KEY, "", "llamacpp", Options(max_tokens=100)), Ears()
    asked = [UserMessage("Refund my kettle")]
    tools = [ToolSpec("refund", "Refunds an order.", taking({"type": "string"}))]
    first = model.reply(Request("Help.", asked, tools), Ears())
    wanted = WantedCall("refund", taking({"enum": ["K-77"]}))
    second = model.reply(Request("Help.", [*asked, Note("Again.")], tools, wanted=wanted), ears)
    assert ([json.loads(one.arguments) for one in second.calls], ears.heard) == (
        [{"order": "K-77"}],
        "",
    )
    assert second.usage.cached >= first.usage.input - 1


def test_an_overflow(real):
    failure = failure_of(real, "word " * llamacpp.WINDOW)
    assert (failure.cause, failure.usage) == ("overflow", None)


def test_a_picture_is_refused_as_one(real):
    with pytest.raises(ModelError) as caught:
        real.reply(Request("", [probe.picture_question()]), Ears())
    assert caught.value.cause == "blind"


def test_a_wrong_key(url):
    failure = failure_of(connect(url, "wrong", ""), "Hello")
    assert (failure.cause, failure.setting) == ("refused", "key")


def test_the_token_limit(url):
    model = connect(url, llamacpp.KEY, "", "llamacpp", Options(max_tokens=3))
    failure = failure_of(model, "Tell me a story.")
    assert (failure.cause, failure.usage.output) == ("final", 3)


def test_a_schema(url):
    schema = {
        "type": "object",
        "properties": {"city": {"enum": ["Leeds", "Paris"]}},
        "required": ["city"],
        "additionalProperties": False,
    }
    model = connect(url, llamacpp.KEY, "", "llamacpp", Options(max_tokens=100))
    reply = model.reply(Request("", [UserMessage("Name a city.")], schema=schema), Ears())
    assert jsonschema.Draft202012Validator(schema).is_valid(json.loads(reply.text))
