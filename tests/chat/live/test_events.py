"""Events, and a page that follows them, with the network's faults in the test's hands."""

import asyncio
import json
import random
import threading
from contextlib import AsyncExitStack, suppress
from html.parser import HTMLParser
from uuid import uuid4
from xml.etree import ElementTree

import pytest
from django.db import connection, transaction
from django.http import HttpRequest
from django.test.utils import CaptureQueriesContext

from chat.actions import approvals, messaging
from chat.live.consumers import ChatPage
from chat.rendering import timeline
from chat.runtime import events, publisher
from tests.support import attaching
from tests.support.scripted import calls, fail, say
from tests.support.waiting import until

LOOK = calls(("get_order", {"order_id": "A-1"}), ("get_order", {"order_id": "A-2"}), text="Wait")
REFUND = calls(("refund", {"order_id": "A-1", "amount": 20}))
REGIONS = ["title", "items", "draft", "state", "buttons", "handoff", "addressee"]


class Tree(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.builder = ElementTree.TreeBuilder()
        self.feed(f"<body>{html}</body>")
        self.root = self.builder.close()

    def handle_starttag(self, tag, attributes):
        self.builder.start(tag, {name: value or "" for name, value in attributes})
        if tag in {"input", "br"}:
            self.builder.end(tag)

    def handle_endtag(self, tag):
        self.builder.end(tag)

    def handle_data(self, data):
        self.builder.data(data.strip())


def run(coroutine):
    with suppress(StopIteration):
        coroutine.send(None)
        pytest.fail("The page waited for something.")


class Page(ChatPage):
    """With no socket and no threads. It applies what it is sent as htmx does."""

    is_trusted, language, zone = True, "en", "UTC"

    def __init__(self, world):
        super().__init__()
        self.scope = {"url_route": {"kwargs": {"id": world.conversation.pk}}}
        self.request, self.user = HttpRequest(), world.customer
        self.body = Tree("".join(f'<div id="{name}"></div>' for name in [*REGIONS, "past"])).root
        self.admit(self.user)
        run(self.bring_up_to_date())

    async def as_user(self, work, on=None):
        return self.localised(work)

    async def send(self, html):
        for new in Tree(html).root:
            how, _, key = new.get("hx-swap-oob", f"outerHTML:#{new.get('id')}").partition(":#")
            old = self.find(key)
            old[:] = [*old, *new] if how == "beforeend" else new[:]
            if how == "outerHTML":
                old.tag, old.attrib, old.text = new.tag, new.attrib, new.text

    def find(self, key):
        return self.body.find(f".//*[@id='{key}']")

    def take(self, batch):
        run(self.apply(batch))

    @property
    def draft(self):
        return "".join(self.find("draft").itertext())

    @property
    def shows(self):
        return [ElementTree.tostring(self.find(name)) for name in REGIONS]


@pytest.fixture
def sent(monkeypatch):
    """The batches that have left, each after a trip through JSON."""
    batches = []

    def send(batch):
        batches.append(json.loads(json.dumps([event for _, event in batch])))

    monkeypatch.setattr("chat.runtime.publisher.send", send)
    return batches


def answer_slowly(world, sent):
    """A turn whose answer ends only once its text has been sent."""
    hold = threading.Event()
    world.model.script(say("One ", "two", hold))
    world.send()
    working = world.work_in_background()
    until(lambda: any(batch[0].get("text") == "One two" for batch in sent))
    hold.set()
    working.result()


def story(world):
    """Yields whenever the conversation has moved."""
    world.turn(LOOK, say("One.\n\n", "**Two**"))
    yield
    world.turn(REFUND)
    yield
    approvals.ask(world.approver, world.waiting_call().pk, "Why?")
    yield
    world.send("It broke.")
    yield
    world.turn(say("Meanwhile"), say("Refunded."))
    yield
    approvals.ask(world.approver, world.waiting_call().pk, "When?")
    yield
    world.approve()
    yield
    world.work()
    yield
    world.turn(fail(400, "Retired"))
    yield
    world.turn(say("First"))
    yield
    world.model.script(say("Second"))
    answer = world.conversation.messages.last()
    messaging.regenerate(world.customer, world.conversation.pk, answer.pk)
    yield
    world.work()
    yield


def test_a_transaction_sends_its_events_together_but_for_those_rolled_back(world, sent):
    with transaction.atomic():
        events.queue_changed()
        with suppress(ZeroDivisionError), transaction.atomic():
            events.access_changed(1)
            raise ZeroDivisionError
        events.list_changed(1)
        assert sent == []
    with suppress(ZeroDivisionError), transaction.atomic():
        events.access_changed(1)
        raise ZeroDivisionError
    events.queue_changed()
    kinds = [[event["type"] for event in batch] for batch in sent]
    assert kinds == [["queue_changed", "list_changed"], ["queue_changed"]]


@pytest.mark.parametrize("at_once", [1, 3, 100])
def test_a_page_that_follows_events_equals_a_fresh_one(world, sent, at_once):
    page = Page(world)
    for _ in story(world):
        while sent:
            page.take([event for batch in sent[:at_once] for event in batch])
            del sent[:at_once]
        assert page.shows == Page(world).shows


@pytest.mark.parametrize("seed", range(4))
def test_a_refresh_mends_what_lost_and_crossed_events_left(world, sent, seed):
    chance, pages = random.Random(seed), [Page(world) for _ in range(5)]
    for _ in story(world):
        fresh = Page(world).shows
        for page in pages:
            late = sorted(enumerate(sent), key=lambda one: one[0] + 3 * chance.random())
            for _, batch in late:
                if chance.random() < 0.7:
                    page.take(batch)
            if chance.random() < 0.6:
                run(page.bring_up_to_date())
                assert page.shows == fresh
        sent.clear()


def test_a_ping_brings_what_was_missed_while_redis_was_away(world, sent, settings, monkeypatch):
    class Line(AsyncExitStack):
        """A Redis client and its subscription, which has just been made again."""

        def pubsub(self):
            return self

        async def subscribe(self, channel):
            self.confirmation = {"type": "subscribe", "channel": channel}

        async def listen(self):
            yield self.confirmation
            raise asyncio.CancelledError

    world.turn(REFUND, say("Refunded."))
    page = Page(world)
    before = page.shows
    world.approve()
    world.work()
    run(page.receive("ping"))
    assert page.shows == before

    settings.REDIS_URL = "redis://"
    monkeypatch.setattr(publisher, "connect", lambda library, timeout: Line())
    monkeypatch.setattr(publisher, "is_listening", asyncio.Event())
    monkeypatch.setattr(publisher, "listening_since", 0.0)
    with suppress(asyncio.CancelledError):
        run(publisher.relay_forever())
    run(page.receive("ping"))
    assert page.shows == Page(world).shows != before


def test_a_message_and_its_answer_are_shown_without_a_query(world, sent):
    world.turn(say("Hi"))
    page = Page(world)
    sent.clear()
    answer_slowly(world, sent)
    drafts = []
    with CaptureQueriesContext(connection) as queries:
        for batch in sent:
            page.take(batch)
            drafts.append(page.draft)
    assert (len(queries), "One two" in drafts, page.shows) == (0, True, Page(world).shows)


def test_text_of_an_earlier_turn_is_not_shown(world, sent):
    page = Page(world)
    answer_slowly(world, sent)
    text = next(batch for batch in sent if batch[0]["type"] == "text_written")
    world.send()
    for batch in [*sent, text]:
        page.take(batch)
    assert page.draft == ""


@pytest.mark.parametrize("text", ["Look", ""])
def test_files_appear_on_an_open_page_as_on_a_fresh_one(world, sent, text):
    attaching.allow_receipts(world)
    page = Page(world)
    for steps in [[say("Seen")], [attaching.RECEIPT, say("Here")]]:
        world.model.script(*steps)
        ids = [attaching.photo(world).pk]
        messaging.send_message(world.customer, world.conversation.pk, text, attachments=ids)
        while sent or world.queue:
            for event in sent.pop(0) if sent else world.do_one_task() or []:
                page.take([event])
        assert page.shows == Page(world).shows
    names = [one.get("download") for one in page.body.iterfind(".//a[@download]")]
    assert names == ["damage.jpg", "damage.jpg", "receipt.bin"]


@pytest.mark.parametrize("number", [1, 17])
def test_a_page_goes_back_when_an_edit_replaces_all_that_it_began_with(
    world, sent, settings, number
):
    settings.AGENTSITE_MESSAGES_PER_MINUTE = 100
    for count in range(34):
        world.turn(say("Ok"), text=f"Question {count}")
    page = Page(world)
    page.timeline.first = timeline.page_before(world.conversation)[0]
    ElementTree.SubElement(ElementTree.SubElement(page.body, "div", id="earlier"), "article")
    sent.clear()
    old = world.conversation.messages.get(text=f"Question {number}")
    messaging.send_message(world.customer, world.conversation.pk, "Edited", replaces=old.pk)
    for batch in sent:
        page.take(batch)
    shown = "".join(page.find("items").itertext())
    assert f"Question {number - 1}" in shown
    assert "Edited" in shown
    assert [one.tag for one in page.find("earlier")] == ["button"] * (number > 15)


@pytest.mark.parametrize(("length", "threads"), [(100, 0), (5000, 1)])
def test_much_text_at_once_is_rendered_off_the_loop_that_all_pages_share(
    world, monkeypatch, length, threads
):
    world.send()
    world.conversation.turns.update(status="running", lease=uuid4())
    page, off_loop = Page(world), []

    async def as_user(work, on=None):
        off_loop.append(work)
        return page.localised(work)

    monkeypatch.setattr(page, "as_user", as_user)
    key = world.conversation.last_turn().draft_key
    page.take([{"type": "text_written", "draft_key": key, "offset": 0, "text": "a" * length}])
    assert (page.draft, len(off_loop)) == ("a" * length, threads)
