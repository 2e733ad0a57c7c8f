"""Big catalogs with an embedding model."""

import pytest
from django.db import connection

from chat import sweeper
from tests.support import catalogs
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tools_admin.search import embedder

NAMES = [f"a_topic{letter}" for letter in "abcdefghjklmnopqrstuvwxyz"] + ["parcel", "password"]


@pytest.fixture
def big(world, embeddings):
    tools = [catalogs.tool(name, "read", "GET", f"/{name}") for name in NAMES]
    agent = {"name": "support", "tools": NAMES, "grants": catalogs.CUSTOMERS}
    world.import_catalog({"tools": tools, "agents": [agent]})
    sweeper.start_embedding()
    world.work()
    embeddings.ledger.clear()


def test_tools_are_chosen_and_found_by_meaning_outside_transactions(
    world, big, embeddings, monkeypatch
):
    in_transaction, ask = [], embedder.meaning_of

    def watched(*arguments):
        in_transaction.append(connection.in_atomic_block)
        return ask(*arguments)

    monkeypatch.setattr(embedder, "meaning_of", watched)
    world.turn(say("Hi"), text="Where is my package?")
    assert list(world.offered)[:2] == ["find_tools", "parcel"]
    assert "password" not in world.offered

    world.turn(calls(("find_tools", {"query": "login"}), ("find_tools", {})), say("Found."))
    assert world.told[0]["tools"][0] == "password"
    assert embeddings.batches == [["Where is my package?"], ["login"]]
    assert in_transaction == [False, False]


def test_a_turn_goes_on_by_words_when_the_embedding_model_is_down(world, big, embeddings):
    embeddings.answer = lambda _: Answer("Down", 503)
    world.turn(calls(("find_tools", {"query": "password"})), say("Hi"), text="My parcel")
    assert (list(world.offered)[1], world.told[0]["tools"]) == ("parcel", ["password"])
    assert (world.last_text, len(embeddings.batches)) == ("Hi", 1)


def test_a_small_catalog_sends_nothing_to_the_embedding_model(world, embeddings):
    sweeper.start_embedding()
    world.turn(say("Hi"))
    assert embeddings.batches == []
