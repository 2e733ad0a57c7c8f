"""What a tool's card shows, and in what shape."""

from selectolax.lexbor import LexborHTMLParser

from chat.rendering.fragments import fragment
from tests.support.scripted import calls, say
from tests.support.service import Answer

LOOK = calls(("get_order", {"order_id": "A-1"}))


def card_after(world, answer, step=LOOK):
    world.service.answer = lambda request: answer
    world.turn(step, say("Ok"))
    return LexborHTMLParser(fragment("call", call=world.conversation.calls.last()))


def texts(card, selector):
    return [one.text(separator=" ", strip=True) for one in card.css(selector)]


def test_a_lists_items_have_no_numbers(world):
    card = card_after(world, {"items": ["Backpack", "<b>Bottle"], "lines": [{"count": 7}, {}]})
    assert texts(card, ".result li") == ["Backpack", "<b>Bottle", "Count 7", "—"]
    assert texts(card, ".result dt") == ["Items", "Lines", "Count"]


def test_why_a_call_failed_is_seen_without_opening_its_card(world):
    card = card_after(world, Answer({"error": "No such <b>order"}, 404))
    assert "No such <b>order" in texts(card, "section > .why")[0]
    card = card_after(world, {}, calls(("get_order", {"order_id": "nonsense"})))
    assert "did not fit the tool" in texts(card, "section > .why")[0]


def test_a_long_result_ends_in_dots_and_not_in_advice_for_the_model(world):
    for rows in [["word " * 150] * 50, list(range(9000))]:
        card = card_after(world, rows)
        assert texts(card, ".result li").count("…") == 1
        assert texts(card, ".result dt") == []
