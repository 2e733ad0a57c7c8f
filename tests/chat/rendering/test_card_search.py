"""The sidebar's search finds what a user's cards show, and nothing else that their calls hold."""

import pytest
from django.utils import translation

from chat.actions import approvals, conversations, messaging
from chat.models import Conversation
from chat.rendering import card_search, sidebar
from tests.support.forms import words
from tests.support.scripted import calls, say
from tests.support.service import Answer

LOOK = calls(("get_order", {"order_id": "A-77"}))


@pytest.fixture
def search(world, client):
    client.force_login(world.customer)

    def search(query, language="en"):
        found = words(
            client.get("/chat/list/", {"q": query}, headers={"Accept-Language": language})
        )
        return found if found.startswith("Hello") else ""

    return search


def look(world, answer):
    world.service.answer = lambda request: answer
    world.turn(LOOK, say("Ok"))


def test_details_results_and_labels_are_found(world, search):
    labels = {"en": {}, "ru": {"done": "Найден заказ", "words": {"shipped": "отправлен"}}}
    world.set_catalog(get_order={"labels": labels})
    look(world, {"gift_items": ['Ёлка 12" <b>'], "status": "shipped"})
    for query in ["a-77", "ЕЛКА", '12"', "<b>", "gift items", "looked елка"]:
        assert search(query), query
    assert search("найден отправлен", "ru")
    assert "Gift items Ёлка" in search("елка")
    for query in ["елка hello", "gift_items", "bdi", "&lt;"]:
        assert not search(query), query


def test_what_a_card_does_not_show_is_not_found(world, search):
    look(world, [*range(100), "overleaf"])
    look(world, Answer({"error": "Lost parcel"}, 404))
    world.conversation.calls.update(detail="traceback")
    failed = world.conversation.calls.last()
    assert search("lost parcel")
    assert (failed.bound, "advice" in failed.result) == ({"customer": "C-1"}, True)
    for query in ["C-1", "advice", "traceback", "overleaf", failed.digest]:
        assert not search(query), query


def test_cards_that_are_replaced_deleted_or_anothers_are_not_found(world, search):
    look(world, "replaced")
    world.model.script(say("Ok"))
    first = world.conversation.messages.first().pk
    messaging.send_message(world.customer, world.conversation.pk, "Hello!", replaces=first)
    world.work()
    world.new_conversation()
    look(world, "deleted")
    conversations.delete(world.customer, world.conversation.pk)
    world.new_conversation(world.add_user("other", "customers", customer_id="C-2"))
    look(world, "theirs")
    assert [search(query) for query in ["replaced", "deleted", "theirs"]] == ["", "", ""]


def test_cards_and_messages_share_the_pages_latest_first(world, monkeypatch):
    monkeypatch.setattr(sidebar, "CONVERSATIONS_A_PAGE", 2)
    made = []
    for is_card in [True, False, False, False, True, False, True]:
        world.new_conversation()
        made.insert(0, world.conversation.pk)
        if is_card:
            look(world, "kettle")
        else:
            world.turn(say("kettle"))
    pages = [sidebar.listed(world.customer, "kettle", number) for number in range(4)]
    assert [one.pk for page in pages for one in page["past"]] == made
    assert [page["next_page"] for page in pages] == [1, 2, 3, False]


def end_in_every_way(world):
    look(world, Answer({"error": "Lost parcel"}, 404))
    world.turn(calls(("get_order", {"order_id": "nonsense"})), say("Ok"))
    world.turn(calls(("no_such_tool", {})), say("Ok"))
    world.turn(calls(("add_note", {"text": "Ring twice"})))
    world.turn(calls(("refund", {"order_id": "A-1", "amount": 5})), say("Ok"))
    approvals.reject(world.approver, world.waiting_call().pk, "Out of warranty")
    world.work()
    assert world.statuses == ["failed", "invalid", "denied", "cancelled", "rejected"]


@pytest.mark.parametrize("language", ["en", "ru"])
def test_every_word_of_a_card_that_was_not_done_is_found(world, language):
    end_in_every_way(world)
    with translation.override(language):
        for call in world.conversation.calls.all():
            for word in set(card_search.LETTERS.findall(card_search.text_of(call))):
                assert call in card_search.candidates(Conversation.objects.all(), word), word


def test_a_card_that_was_not_done_is_drawn_only_if_it_may_have_the_word(world):
    end_in_every_way(world)
    for word, names in {"kettle": [], "warranty": ["refund"]}.items():
        drawn = card_search.candidates(Conversation.objects.all(), word).exclude(version=None)
        assert [call.name for call in drawn] == names


def test_a_comment_that_the_model_was_not_told_is_found(world, search):
    """As is one given with a refusal to connect an account."""
    world.turn(calls(("add_note", {"text": "Ring twice"})), say("Ok"))
    call = world.waiting_call()
    approvals.reject(world.customer, call.pk)
    call.decisions.update(comment="Forgot my password")
    assert search("forgot")
