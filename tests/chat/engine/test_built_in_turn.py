"""Whole turns on the built-in model, with a script in the place of llama.cpp's server."""

from types import SimpleNamespace

import pytest
from django.utils import translation

from audit import model_requests
from chat.engine import streaming
from chat.engine.warm_up import warm_up
from chat.llm.builtin import model, notes
from chat.providers import selection
from tests.support import scripted
from tests.support.scripted import calls, say


@pytest.fixture
def read(world, settings, monkeypatch, tmp_path):
    """The bodies that the server was asked to read ahead."""
    bodies = []
    server = SimpleNamespace(
        address=world.model.url.removesuffix("/v1"),
        key="key",
        prompts=tmp_path,
        is_running=True,
        read=lambda body, on_tokens: not bodies.append(body),
        prompt_of=lambda body: "",
        save=lambda name: False,
    )
    settings.OPENAI_BASE_URL = settings.OPENAI_MODEL = ""
    monkeypatch.setattr(model, "launch", lambda *given: server)
    monkeypatch.setattr(scripted, "violations_in", lambda body: ())  # Its template is lenient.
    selection.load.cache_clear()
    yield bodies
    selection.load.cache_clear()


def test_a_turn_runs_the_loop_on_the_prompt_that_was_warmed(world, read):
    world.service.answer = lambda request: {"status": "shipped"}
    world.set_catalog(support={"tools": ["refund", "get_order"]})
    warm_up()
    selection.built_in().prepare().result()
    steps = calls(("get_order", {"order_id": "A-1024"})), say("It has shipped.")
    world.turn(*steps, text="Where is my order A-1024?")
    assert [request.path for request in world.service.ledger] == ["/orders/A-1024"]
    assert (world.status, world.last_text) == ("idle", "It has shipped.")
    assert [body["messages"][-1]["content"] for body in read].count("") == 1
    assert model_requests.body_of(world.events("model.asked")[-1]) == world.model.requests[-1]


def test_a_false_claim_is_replaced_in_the_users_language_and_logged(world, read):
    world.turn(*[say("Деньги возвращены.")] * 2, text="Верните деньги")
    assert world.last_text.startswith("Я ничего не изменил")
    assert "Деньги возвращены." in world.events("model.replied")[-1].details["reasoning"]


def test_a_promise_is_still_nudged_by_the_engine(world, read):
    world.turn(say("I'll process the refund."), say("Which order?"), text="Refund me")
    assert (world.last_text, len(world.events("model.corrected"))) == ("Which order?", 1)


def test_progress_is_told_in_the_language_of_the_turn():
    with translation.override("ru"):
        note = streaming.translated(notes.with_share(notes.DOWNLOADING, 1, 4))
    assert note == "Встроенная модель скачивается: 25%"
