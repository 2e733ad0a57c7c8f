import json

import pytest

from audit.models import Payload
from tests.support.embeddings import new_source, put, texts_found
from tests.support.forms import Page, signed_in, words
from tests.support.service import Answer
from tools_admin.access import roles
from tools_admin.models import EmbeddingModel
from tools_admin.search import backlog, embedder

PAGE, KEY = "/admin/models/embeddings/", "sk-stored-4f9a1c77"


@pytest.fixture
def admin(world):
    return signed_in(world)


def save(admin, embeddings, **typed):
    usual = {"base_url": f"{embeddings.url}/v1/embeddings", "model": "typed", "key": KEY}
    return Page(admin, PAGE).press(**usual | typed)


def test_a_model_saved_in_the_console_takes_the_environments_place(world, admin, embeddings):
    put(source := new_source(), 1, "We open at nine.", "Refunds take a week.")
    assert "Set in the environment." in words(admin.get(PAGE))
    assert "Passages still to embed: 2." in save(admin, embeddings, price="0.02")
    backlog.work()
    assert "Nothing is waiting" in words(admin.get(f"{PAGE}status/"))
    assert texts_found(source, "money", 1) == ["Refunds take a week."]
    last = embeddings.ledger[-1]
    assert (last.path, last.body["model"]) == ("/v1/embeddings", "typed")
    assert last.headers["Authorization"] == f"Bearer {KEY}"
    kept = [admin.get(PAGE).text, *Payload.objects.values_list("body", flat=True)]
    assert KEY not in json.dumps([kept, EmbeddingModel.objects.get().encrypted_key])
    assert len(world.events("embeddings.changed")) == 1
    assert "Embeddings" in words(admin.get("/admin/"))

    assert "Type the key again." in Page(admin, PAGE).press(base_url=f"{embeddings.url}/other")
    assert "No embedding model is in use" in Page(admin, PAGE).press(enabled=None)
    admin.post(f"{PAGE}remove/")
    assert embedder.current().model == "synonyms"


def test_a_form_that_was_opened_before_another_save_is_refused(admin, embeddings):
    stale = Page(admin, PAGE)
    save(admin, embeddings)
    assert "Someone else changed" in stale.press(base_url=embeddings.url, model="other")


def test_the_test_says_what_works_and_what_the_server_said(admin, embeddings):
    typed = {"base_url": embeddings.url, "model": "typed", "batch_size": 8}
    assert "It matches a question to its answer." in words(admin.post(f"{PAGE}test/", typed))
    embeddings.answer = lambda _: Answer(b"<b>No such model</b>", 404)
    assert "HTTP 404: &lt;b&gt;No such model" in admin.post(f"{PAGE}test/", typed).text
    assert not EmbeddingModel.objects.exists()


def test_administrators_are_told_of_a_failure_and_can_start_again(admin, embeddings):
    put(source := new_source(), 1, "Refunds take a week.")
    backlog.work()
    embeddings.answer = lambda _: Answer("Down", 503)
    texts_found(source, "refunds")
    assert "Search is going without the embedding model" in words(admin.get("/admin/"))

    embeddings.reset()
    for _ in range(2):
        admin.post(f"{PAGE}again/", {"generation": 0})
        backlog.work()
    assert embeddings.batches == [["Refunds take a week."]]
    assert "Search is going without" not in words(admin.get("/admin/"))


def test_only_those_who_manage_models_may(world):
    approver = signed_in(world, roles.APPROVERS)
    answers = [approver.get(PAGE), approver.get(f"{PAGE}status/")]
    answers += [approver.post(PAGE + part) for part in ["", "test/", "again/", "remove/"]]
    assert {answer.status_code for answer in answers} == {403}
