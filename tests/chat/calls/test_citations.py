"""An answer cites what was retrieved in its conversation, as it was then, and nothing else."""

import json

import pytest
from django.template.loader import render_to_string
from django.test import Client

from chat.api import content, shapes
from chat.calls import citations
from chat.rendering import sidebar, timeline
from chat.rendering.markdown_stream import Writing
from chat.runtime import publisher
from chat.views import export
from chat.views.inbox import transcript
from tests.support import help_pages
from tests.support.scripted import calls, say

TEXT = "You have 30 days. <script>alert(1)</script>"
SEARCH = calls(("search_help", {"query": "How many days?"}))


@pytest.fixture
def source(world, monkeypatch):
    help_pages.read_in_process(monkeypatch)
    source = help_pages.give_source(world)
    help_pages.add(source, "returns.txt", f"Returns\n{TEXT}")
    help_pages.index()
    return source


@pytest.fixture
def mark(source):
    return help_pages.found(source, "days")[0]["cite"]


def test_a_citation_is_everywhere_as_it_was_retrieved(world, source, mark, monkeypatch):
    live, sent = timeline.Timeline(0), []
    live.refresh(world.conversation)
    monkeypatch.setattr(publisher, "send", lambda batch: sent.extend(one for _, one in batch))
    world.turn(SEARCH, say(f"Thirty days {mark}. Or a year [doc:00000]."))
    passage = {"document": "returns.txt", "heading": "Returns", "text": TEXT}
    assert world.told[0]["passages"] == [{"cite": mark} | passage]
    assert mark in world.told[0]["note"]
    help_pages.add(source, "returns.txt", "Returns\nYou have 60 days.")
    help_pages.index()

    answer, client = world.conversation.messages.last(), Client()
    client.force_login(world.customer)
    drawn = timeline.html_of(answer, (True, 0))
    assert drawn in live.apply([one for one in sent if one["type"] in timeline.CHANGES])
    assert drawn in client.get(f"/chat/{world.conversation.pk}/").text
    for html in [drawn, transcript.said(answer, str)]:
        assert html.count(f'popovertarget="passage-{answer.pk}-1"') == 3
        assert "You have 30 days. &lt;script&gt;" in html
        assert "Or a year." in html
        assert "doc:" not in html

    on_a_card = render_to_string("approvals/said.html", {"said": [answer]})
    assert "Thirty days [1]. Or a year.\n\n[1] Returns · returns.txt" in on_a_card
    [listed] = sidebar.listed(world.customer, "thirty")["past"]
    assert "".join(listed.excerpt) == "Thirty days. Or a year."

    cited = [{"number": 1, "mark": mark, "source": "help", "page": None} | passage]
    assert shapes.MessageView(**content.of_message(answer)).model_dump()["citations"] == cited
    assert json.loads(export.as_json(world.conversation))["messages"][-1]["citations"] == cited
    ending = f"Thirty days [1]. Or a year.\n\n> [1] Returns · returns.txt\n> \n> {TEXT}\n"
    assert export.as_markdown(world.conversation).endswith(ending)


def test_only_a_search_in_this_conversation_gives_a_source(world, mark):
    world.turn(SEARCH, say("I have looked."))
    world.turn(say(f"As I found {mark}."))
    assert len(world.conversation.messages.last().citations) == 1

    world.new_conversation()
    world.turn(calls(("get_order", {"order_id": "A-1"})), say("I have looked."))
    lookalike = json.dumps({"passages": [{"cite": mark, "document": "a", "text": "b"}]})
    assert world.conversation.calls.filter(status="done").update(result=lookalike) == 1
    world.turn(say(f"It says so {mark}."))
    assert world.conversation.messages.last().citations == []


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Yes [doc:aaaaa, doc:bbbbb].", "Yes [1][2]."),
        ("Yes (doc: AAAAA)【doc:bbbbb】", "Yes [1][2]"),
        ("See doc:bbbbb.", "See [2]."),
        ("Yes [doc:12345; doc:aaaaa] [doc:1].", "Yes [1]."),
        ("Keep [1], doc:12345 and (doc: README).", "Keep [1], doc:12345 and (doc: README)."),
    ],
)
def test_marks_are_read_as_models_write_them(written, shown):
    cited = [{"mark": "[doc:aaaaa]", "number": 1}, {"mark": "[doc:bbbbb]", "number": 2}]
    assert citations.numbered(written, cited) == shown


def test_a_draft_shows_no_marks():
    writing = Writing()
    for piece in ["Thirty days [doc", ":aaaaa]", " or", " so."]:
        writing.add(piece)
    assert writing.html == "<p>Thirty days or so.</p>\n"
