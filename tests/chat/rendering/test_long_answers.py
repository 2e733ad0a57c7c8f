"""No answer is long enough, or intricate enough, to tie up whoever shows it."""

import html
import itertools

import pytest

from chat.models import Message
from chat.rendering.markdown_stream import Writing
from tests.support.scripted import Step, chunk, say

HEAVY = {
    "a table with short rows": ("|a" * 120 + "\n" + "|-" * 120 + "\n" + "a\n" * 240 + "\n") * 10,
    "a long address, often used": f"[a]: http://example.com/{'a' * 20_000}\n\n" + "[a] " * 5000,
    "a huge list": "- <b>\n" * 30_000,
    "countless addresses": "https://a.example/page " * 4001,
    "deep quotes": (">" * 19 + "a\n\n") * 5000,
}


def page_of(world, client):
    client.force_login(world.customer)
    return client.get(f"/chat/{world.conversation.pk}/").text


def test_an_endless_answer_is_ended_and_the_limit_named(world):
    world.turn(Step(itertools.repeat(chunk({"content": "word " * 200}))))
    assert world.model.hung_up.wait(10)
    assert world.status == "failed"
    assert "200,000 characters" in world.last_text
    assert len(world.model.requests) == 1


def test_an_answer_at_the_limit_is_formatted(world, client):
    paragraph = "Some **bold** words".ljust(98, "s") + "\n\n"
    world.turn(say(paragraph * 2000))
    assert page_of(world, client).count("<strong>bold</strong>") == 2000


def test_long_thinking_is_no_part_of_the_answer(world):
    world.turn(say("<think>", *["hmm " * 1000] * 100, "</thi", "nk>Yes."))
    assert world.last_text == "Yes."
    assert world.conversation.messages.last().reasoning == "hmm " * 100_000


def test_a_big_table_is_still_a_table(world, client):
    world.turn(say("|a|b|c|d|\n|-|-|-|-|\n" + "|A-1024|shipped|12.50|yes|\n" * 2000))
    assert page_of(world, client).count("<td>shipped</td>") == 2000


@pytest.mark.parametrize("kind", HEAVY)
def test_a_heavy_answer_is_shown_whole_as_it_was_written(world, client, kind):
    world.turn(say(HEAVY[kind]))
    assert f">{html.escape(HEAVY[kind])}</span>" in page_of(world, client)


@pytest.mark.parametrize("kind", HEAVY)
def test_a_heavy_answer_streams_to_its_end_in_proportion(kind):
    text, writing = HEAVY[kind] + "\n\nThe <b>end", Writing()
    pieces = [writing.add(text[start : start + 700]) for start in range(0, len(text), 700)]
    shown = "".join(pieces) + writing.html
    assert shown.count("The &lt;b&gt;end") == 1
    assert len(shown) < 10 * len(text)


def test_a_stored_answer_past_the_limit_is_shown_whole(world, client):
    text = "Some **bold** words.\n\n" * 20_000
    world.turn(say("Short"))
    Message.objects.filter(role="assistant").update(text=text)
    assert f">{text}</span>" in page_of(world, client)


def test_only_so_much_code_is_coloured(world, client):
    block = "```python\n" + "total = total + 1\n" * 1000 + "```\n"
    world.turn(say(block * 5))
    page = page_of(world, client)
    assert (page.count("<pre"), page.count('<span class="t-mi">1</span>')) == (5, 2000)
