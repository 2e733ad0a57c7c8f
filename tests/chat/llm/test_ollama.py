"""The README's command for Ollama: an address and a model's name, and nothing else."""

import threading

import pytest

from chat.llm import client
from tests.support import scripted
from tests.support.ollama import Handler, StandIn


@pytest.fixture
def ollama(world, settings):
    with StandIn() as server:
        settings.OPENAI_BASE_URL, settings.OPENAI_MODEL = server.url, "qwen3"
        yield server


def test_a_turn_with_thinking_and_calls(world, ollama):
    wanted = [
        {"id": f"call_{n}", "function": {"name": "get_order", "arguments": {"order_id": f"A-{n}"}}}
        for n in (1, 2)
    ]
    ollama.replies.append([{"thinking": "Hmm."}, *({"tool_calls": [one]} for one in wanted)])
    ollama.replies.append([{"content": "Both\u2028"}, {"content": "shipped."}])
    world.turn()
    assert (world.statuses, world.last_text) == (["done", "done"], "Both\u2028shipped.")
    *_, asked, first, second = ollama.requests[-1]["messages"]
    assert [one["function"] for one in asked["tool_calls"]] == [one["function"] for one in wanted]
    assert asked["thinking"] == "Hmm."
    assert first["tool_name"] == second["tool_name"] == "get_order"
    assert [one.details["usage"]["output"] for one in world.events("model.replied")] == [3, 2]


def test_a_long_conversation_is_fitted_to_the_real_window(world, ollama):
    for number in range(8):
        world.turn(text=f"Question {number}. " + "word " * 600)
        assert world.last_text == "Yes."
    assert len(ollama.requests) == 8
    assert "Question 0" not in str(ollama.requests[-1])


def test_a_window_that_is_learnt_late_costs_one_request_and_no_more_history(
    world, ollama, settings
):
    ollama.window = 32_768
    for number in range(16):
        world.turn(text=f"Question {number}. " + "word " * 200)
    with StandIn() as smaller:
        settings.OPENAI_BASE_URL = smaller.url
        world.turn()
    assert (world.last_text, len(smaller.requests)) == ("Yes.", 2)
    assert "Question 15" in str(smaller.requests[-1])


def test_a_smaller_window_of_ours_stands(world, ollama, settings):
    ollama.window, settings.AGENTSITE_CONTEXT_WINDOW = 32_768, 4096
    for number in range(8):
        world.turn(text=f"Question {number}. " + "word " * 600)
    assert "Question 0" not in str(ollama.requests[-1])


@pytest.mark.parametrize(("words", "done_reason"), [(4000, "stop"), (1, "length")])
def test_what_cannot_fit_fails_and_says_what_to_change(world, ollama, words, done_reason):
    ollama.done_reason = done_reason
    world.turn(text="word " * words)
    assert world.status == "failed"
    assert "OLLAMA_CONTEXT_LENGTH" in world.cause_in_log
    assert "4096" in world.cause_in_log
    assert world.last_text == "This conversation is too long for the model. Start a new one."


@pytest.mark.parametrize("trouble", ["drops", "hangs", "gateway"])
def test_a_server_with_no_root_page_is_not_waited_for_or_asked_for_ever(
    world, model, monkeypatch, trouble
):
    asked, over = [], threading.Event()

    def get(handler):
        asked.append(handler.path)
        handler.close_connection = True
        if trouble == "hangs":
            over.wait()
        elif trouble == "gateway":
            handler.send_error(502)

    # With this much time, a turn that waited for the page would never end.
    monkeypatch.setattr(client, "INQUIRY_SECONDS", 3600)
    monkeypatch.setattr(scripted._Handler, "do_GET", get, raising=False)
    client.connect.cache_clear()
    for _ in range(6):
        world.turn(scripted.say("Yes."))
        assert (world.status, world.last_text) == ("idle", "Yes.")
    over.set()
    assert 1 <= len(asked) <= 3


def test_ollama_is_recognised_when_it_starts_after_the_site(world, ollama, monkeypatch):
    with monkeypatch.context() as starting:
        for method in ("do_GET", "do_POST"):
            starting.setattr(Handler, method, lambda handler: None)
        world.turn()
    assert world.status == "failed"
    world.turn()
    assert world.last_text == "Yes."
