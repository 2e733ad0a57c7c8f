"""Search by words, and keeping the index."""

import random
import subprocess
import sys

import pytest
from django.db import transaction

from tests.benchmarks import passage_search
from tests.support.embeddings import new_source, put, texts_found
from tests.support.needs import public_data
from tools_admin import search
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.models import Block, Passage, Posting
from tools_admin.search import tools

pytestmark = pytest.mark.django_db


@pytest.fixture
def source():
    return new_source()


def test_words_match_in_any_form_and_in_titles_and_headings(source):
    pieces = [search.Piece("Within a week.", "Refunds", 3), search.Piece("Посылки идут три дня.")]
    search.put(source, 7, search.prepare("Policy", pieces))
    [found] = search.search(source, "refunded", 5).passages
    assert (found.document, found.title, found.heading, found.page) == (7, "Policy", "Refunds", 3)
    assert texts_found(source, "где моя посылка?") == ["Посылки идут три дня."]
    assert len(texts_found(source, "policies")) == 2


@pytest.mark.parametrize(
    "query", ["", "the of", "zebra", "%_'\"\x00\ud800", pytest.param("w " * 100_000, id="long")]
)
def test_a_query_with_no_known_word_finds_nothing(source, query):
    assert texts_found(source, query) == []
    put(source, 1, "Refunds take a week.", "The.")
    assert texts_found(source, query) == []


def test_a_source_has_only_its_own_passages(source):
    other = new_source("staff")
    put(source, 1, "Public refunds.")
    put(other, 1, "Secret refunds.")
    assert texts_found(source, "secret refunds") == ["Public refunds."]
    search.remove(source, 1)
    assert texts_found(source, "refunds") == []
    assert texts_found(other, "refunds") == ["Secret refunds."]


def test_a_new_version_keeps_the_passages_that_did_not_change(source):
    put(source, 1, "Old prices.", "Same terms.", "Same terms.")
    kept = list(Passage.objects.filter(text="Same terms.").order_by("pk").values_list("pk"))
    put(source, 1, "Same terms.", "Same terms.", "New prices.")
    assert list(Passage.objects.order_by("position").values_list("pk"))[:2] == kept
    assert texts_found(source, "old prices") == ["New prices."]
    assert not Posting.objects.filter(term="old").exists()
    search.remove(source, 1)
    assert [table.objects.count() for table in [Block, Posting, Passage]] == [0, 0, 0]


def test_a_change_is_undone_with_its_transaction(source):
    put(source, 1, "Old prices.")
    with transaction.atomic():
        put(source, 1, "New prices.")
        transaction.set_rollback(True)
    assert texts_found(source, "prices") == ["Old prices."]


def test_after_any_changes_the_order_is_that_of_ranking_the_texts_afresh(source, monkeypatch):
    monkeypatch.setattr("tools_admin.search.index.BLOCK_SIZE", 8)
    monkeypatch.setattr("tools_admin.search.passages.BLOCK_SIZE", 8)
    chance, words = random.Random(1), ["red", "green", "blue", "tall", "short", "ёлка", "окно"]
    for _ in range(40):
        texts = [" ".join(chance.choices(words, k=chance.randint(1, 6))) for _ in range(12)]
        put(source, chance.randrange(6), *texts[: chance.randrange(13)])
    passages = list(Passage.objects.order_by("block", "place"))
    assert Block.objects.count() > 3
    # "a" is not a term, so these have just the passages' words.
    same = [Definition(name="a", description=one.text) for one in passages]
    for query in ["red", "green tall", "елки blue short"]:
        expected = [passages[position] for position in tools.rank(same, query, 10)]
        assert search.search(source, query, 10).passages == expected


@pytest.mark.parametrize(("language", "least"), [("en", 0.97), ("ru", 0.95)])
def test_the_xquad_passage_with_the_answer_is_in_the_first_three(source, language, least):
    questions = passage_search.load(source, public_data("xquad"), language)
    assert len(questions) == 632
    assert passage_search.share(passage_search.ranks(source, questions), 3) >= least


def test_loading_search_does_not_load_numpy():
    code = "import sys, django; django.setup(); import chat.tasks; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
