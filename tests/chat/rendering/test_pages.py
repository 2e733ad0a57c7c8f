"""How many messages a page has."""

from chat.rendering import timeline
from tests.support.scripted import calls, say


def page_sizes(conversation):
    """Latest first. Together the pages have every message once."""
    left, sizes = list(conversation.messages.values_list("pk", flat=True)), []
    end, has_earlier = timeline.NO_END, True
    while has_earlier:
        first, has_earlier = timeline.page_before(conversation, end)
        sizes.append(sum(first <= key < end for key in left))
        end = first
    assert sum(sizes) == len(left)
    return sizes


def test_a_page_of_long_answers_has_fewer_messages(world):
    for _ in range(8):
        world.turn(say("word " * 3000))
    assert page_sizes(world.conversation) == [6, 6, 4]


def test_a_page_has_a_few_messages_however_long_they_are(world):
    for _ in range(3):
        world.turn(say("word " * 13_000))
    assert page_sizes(world.conversation) == [4, 2]


def test_cards_count_towards_the_size_of_a_page(world, monkeypatch):
    monkeypatch.setattr(timeline, "BYTES_A_PAGE", 5 * timeline.BYTES_A_CARD)
    for _ in range(3):
        world.turn(calls(*(("get_order", {"order_id": f"A-{n}"}) for n in range(2))), say("Ok"))
    assert page_sizes(world.conversation) == [7, 2]
