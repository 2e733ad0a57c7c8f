"""Search with an embedding model, and when that fails or changes."""

from datetime import timedelta

import numpy as np
import pytest
from django.db import transaction
from django.utils import timezone

from audit.models import Event, Spend
from tests.support.embeddings import answer_with, new_source, put, texts_found, vector_of
from tests.support.service import Answer
from tools_admin import search
from tools_admin.models import EmbeddingState, Passage
from tools_admin.search import backlog, embedder, vectors

REFUNDS, PARCELS, HOURS = "Refunds take a week.", "Parcels go by post.", "We open at nine."


@pytest.fixture
def source(embeddings):
    put(source := new_source(), 1, HOURS, PARCELS, REFUNDS)
    return source


def let_time_pass():
    long_ago = timezone.now() - timedelta(hours=1)
    EmbeddingState.objects.update(lease_until=long_ago, query_failed_at=long_ago)


def test_passages_are_embedded_in_batches_and_found_by_meaning(source, embeddings, settings):
    settings.AGENTSITE_EMBEDDING_BATCH_SIZE, settings.AGENTSITE_EMBEDDING_PRICE = 2, "2"
    settings.AGENTSITE_EMBEDDING_QUERY_PREFIX = "query:"
    settings.AGENTSITE_EMBEDDING_PASSAGE_PREFIX = "passage:"
    settings.OPENAI_API_KEY = "for-another-address"
    early = search.search(source, "my money", 1)
    assert (early.passages, early.problem) == ([], "The documents have not been embedded yet.")

    assert backlog.is_due()
    backlog.work()
    assert not backlog.is_due()
    found = search.search(source, "my money", 1, "ann")
    assert (found.passages[0].text, found.by_meaning, found.problem) == (REFUNDS, True, "")
    assert embeddings.batches == [
        [f"passage: {HOURS}", f"passage: {PARCELS}"],
        [f"passage: {REFUNDS}"],
        ["query: my money"],
    ]
    last = embeddings.ledger[-1]
    assert (last.path, last.headers["Authorization"]) == ("/v1/embeddings", None)
    spent = Spend.objects.filter(purpose="find", model="synonyms").exclude(user="")
    assert {*spent.values_list("user", "input", "cost")} == {
        ("(system)", 30, 60_000),
        ("ann", 10, 20_000),
    }


def test_a_change_counts_at_once_and_only_what_changed_is_embedded(source, embeddings):
    backlog.work()
    assert texts_found(source, "money", 1) == [REFUNDS]
    put(source, 1, HOURS, PARCELS, "Passwords are secret.")
    assert REFUNDS not in texts_found(source, "money")
    assert texts_found(source, "secret", 2).count("Passwords are secret.") == 1
    backlog.work()
    assert embeddings.batches[-1] == ["Passwords are secret."]
    assert texts_found(source, "login", 1) == ["Passwords are secret."]


def test_vectors_of_two_models_are_never_compared(source, embeddings, settings):
    backlog.work()
    settings.AGENTSITE_EMBEDDING_MODEL, settings.AGENTSITE_EMBEDDING_BATCH_SIZE = "mirrored", 1
    embeddings.answer = answer_with(lambda text: vector_of(text)[::-1])
    assert texts_found(source, "money") == []
    backlog.work(lambda: len(embeddings.batches) > 1)
    assert Passage.objects.values("space").distinct().count() == 2
    assert texts_found(source, "money") == []

    settings.AGENTSITE_EMBEDDING_MODEL = "synonyms"
    embeddings.reset()
    backlog.work()
    assert embeddings.batches == [[HOURS]]

    settings.AGENTSITE_EMBEDDING_MODEL = "mirrored"
    embeddings.answer = answer_with(lambda text: vector_of(text)[::-1])
    backlog.work()
    assert texts_found(source, "money", 1) == [REFUNDS]


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (lambda _: Answer("Too busy for refunds", 503), "an error. HTTP 503"),
        (lambda _: Answer("Wrong key sk-sec***", 401), "key was not accepted. HTTP 401"),
        (lambda _: Answer(b"<html>"), "one vector for each text."),
        (lambda _: {"data": []}, "one vector for each text."),
        (answer_with(lambda _: [1e308, 1e308]), "one vector for each text."),
        (answer_with(lambda _: [1, 0]), "Press “Embed everything again”."),
    ],
)
def test_when_the_model_fails_words_decide_until_it_is_back(source, embeddings, answer, problem):
    backlog.work()
    embeddings.answer = answer
    for _ in range(2):
        found = search.search(source, "refunds", 5)
        assert ([one.text for one in found.passages], found.by_meaning) == ([REFUNDS], False)
        assert found.problem.endswith(problem)
    assert len(embeddings.batches) == 2  # The second search did not ask.
    assert Event.objects.filter(kind="embeddings.failed").count() == 1

    embeddings.reset()
    let_time_pass()
    assert texts_found(source, "money", 1) == [REFUNDS]
    assert embedder.problems(embedder.current()) == []


def test_a_search_does_not_wait_for_a_silent_model(source, embeddings, settings):
    backlog.work()
    embeddings.hang()
    settings.AGENTSITE_EMBEDDING_SECONDS = 0.05
    found = search.search(source, "refunds", 5)
    assert found.passages[0].text == REFUNDS
    assert found.problem == "The embedding model did not answer in time."


def test_embedding_goes_on_after_an_outage_and_after_a_dead_worker(source, embeddings, settings):
    settings.AGENTSITE_EMBEDDING_API_KEY = "sk-secret"
    embeddings.answer = lambda _: Answer(b"Slow down, sk-secret", 429)
    backlog.work()
    backlog.work()
    assert (len(embeddings.batches), backlog.is_due()) == (1, False)
    assert "HTTP 429: Slow down, …" in search.search(source, "refunds", 5).problem

    embeddings.reset()
    let_time_pass()
    assert backlog.renewed(embedder.current(), None)
    backlog.work()
    assert embeddings.batches == []
    let_time_pass()
    backlog.work()
    assert texts_found(source, "money", 1) == [REFUNDS]
    assert embedder.problems(embedder.current()) == []


def test_a_text_that_is_too_long_for_the_model_is_cut(source, embeddings):
    usual = embeddings.answer
    too_large = Answer({"error": "input is too large to process"}, 500)
    embeddings.answer = lambda request: (
        too_large if max(map(len, request.body["input"])) > 300 else usual(request)
    )
    put(source, 2, long := "Passwords. " + "And so on. " * 100)
    backlog.work()
    assert texts_found(source, "login " * 100, 1) == [long]


def test_no_transaction_waits_for_the_model(source):
    backlog.work()
    with transaction.atomic(), pytest.raises(transaction.TransactionManagementError):
        search.search(source, "money", 5)


@pytest.mark.parametrize("dimensions", [100, 384])
def test_a_sketch_finds_the_nearest_even_in_a_narrow_cone(dimensions):
    chance = np.random.default_rng(1)
    rows = chance.normal(size=(500, dimensions)) + 5 * chance.normal(size=dimensions)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    made = vectors.Sketch.of({2 * at: vectors.packed(row) for at, row in enumerate(rows)})
    sketch = vectors.Sketch.unpacked(made.packed())
    for at in range(20):
        query = 0.6 * rows[at] + 0.4 * rows[at + 100]
        assert 2 * at in sketch.places[sketch.distances(query).argsort()[:3]]
