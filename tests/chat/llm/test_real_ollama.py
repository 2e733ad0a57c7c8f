"""Ollama itself, with the smallest model. These run where `ollama` is on the PATH."""

import shutil
from dataclasses import replace

import pytest

from chat.llm.client import connect
from chat.llm.presets import Options
from chat.llm.protocol import AssistantMessage, ModelError, PastCall, Request, UserMessage
from tests.support import llamacpp
from tests.support.attached import photo, png, turn_with
from tests.support.ollama import WITH_EXAMPLES, real_ollama
from tests.support.scripted import Ears

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("ollama"), reason="needs ollama on the PATH"),
]
WINDOW = 2048


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    weights = llamacpp.weights_of(llamacpp.SMALLEST)
    with real_ollama(tmp_path_factory.mktemp("ollama"), weights, WINDOW) as address:
        yield address


@pytest.fixture(autouse=True)
def as_in_the_readme(world, settings, address):
    settings.OPENAI_BASE_URL, settings.OPENAI_MODEL = address, "smol"


def test_a_question_past_the_window_is_not_cut(world):
    world.turn(text="one two three " * 1000)
    assert world.status == "failed"
    assert "OLLAMA_CONTEXT_LENGTH" in world.last_text
    assert str(WINDOW) in world.last_text


def test_a_short_question_is_answered_and_counted(world):
    world.turn(text="What is the capital of France? Answer in one word.")
    assert world.status == "idle"
    (replied,) = world.events("model.replied")
    assert 0 < replied.details["usage"]["input"] < WINDOW
    assert world.conversation.last_turn().cut["window"] == WINDOW


def test_a_model_that_is_wrongly_said_to_see_still_answers(world, settings):
    """Ollama does not refuse the picture. It drops it."""
    settings.AGENTSITE_MODEL_SEES = "yes"
    world.set_agent(attachments=True, tools=[])
    turn_with(world, [replace(photo(side=8), preview=png())], text="Say hello in one word.")
    assert (world.status, len(world.events("model.asked"))) == ("idle", 1)


@pytest.mark.parametrize("api", ["", "chat"])
def test_reasoning_that_is_sent_back_reaches_the_model(address, api):
    model = connect(address, "", "smol", "ollama", Options(api, max_tokens=1))

    def tokens_with(replay):
        call = PastCall("key", "a", "atlas", {}, "done", '"Paris"')
        history = [UserMessage("Where?"), AssistantMessage("", [call], model.origin, replay)]
        with pytest.raises(ModelError, match="token limit") as caught:
            model.reply(Request("Be brief.", history), Ears())
        return caught.value.usage.input

    assert tokens_with({"message": {"reasoning": "Look it up. " * 10}}) > tokens_with({}) + 30


def test_its_messages_api(address):
    model = connect(address, "", "smol", "ollama", Options("messages"))
    question = UserMessage("What is the capital of France? Answer in one word.")
    reply = model.reply(Request("Be brief.\n\nToday is Monday.", [question]), Ears())
    assert "Paris" in reply.text
    assert reply.usage.input > 0


def test_a_message_becomes_a_call_and_its_result_an_answer(world, tmp_path):
    world.set_agent(tools=["get_order"])
    world.service.answer = lambda request: {"city": "Leeds"}
    weights = llamacpp.weights_of(llamacpp.SMALLEST)
    with real_ollama(tmp_path, weights, WINDOW, WITH_EXAMPLES) as address:
        options = {"max_tokens": 100}
        world.add_model("smol", address, preset="ollama", is_default=True, options=options)
        world.turn(text="Where is order A-1024?")
    assert [request.path for request in world.service.ledger] == ["/orders/A-1024"]
    assert (world.status, world.statuses) == ("idle", ["done"])
    assert "Leeds" in world.last_text
