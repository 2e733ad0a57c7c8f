"""The inbox's open pages."""

import threading

import pytest

from audit import log
from chat.actions import erasure, handoffs
from chat.live import inbox as live
from chat.models import Conversation, Presence, Turn
from chat.runtime import events, publisher
from chat.views.inbox import listing
from tests.support.following import Server
from tests.support.scripted import say
from tests.support.sockets import Socket
from tests.support.waiting import until


@pytest.fixture
def server(world):
    with Server() as server:
        yield server


def page_of(server, staff):
    return Socket(server, staff.client, staff.address.replace("admin", "ws"))


def test_the_list_and_the_count_follow_and_a_burst_is_one_redraw(world, ann, server, monkeypatch):
    count = Socket(server, ann.client, "/ws/inbox/count/")
    assert (count.frame(), Presence.objects.count()) == ("0", 0)
    page = Socket(server, ann.client, "/ws/inbox/")
    assert "Nobody is waiting" in page.frame()
    assert Presence.objects.get().staff == ann.user

    reads, read = [], listing.read
    with monkeypatch.context() as patch:
        patch.setattr(publisher, "send", lambda batch: None)
        handoffs.ask_for_a_person(world.customer, world.conversation.pk)
    monkeypatch.setattr(listing, "read", lambda *given: reads.append(1) or read(*given))
    publisher.send([(events.INBOX_TOPIC, {"type": "inbox_changed"})] * 100)
    assert (count.frame(), "customer" in page.frame(), reads) == ("1", True, [1])

    erasure.erase(log.COMMAND_LINE, Conversation.objects.all())
    assert (count.frame(), "Nobody is waiting" in page.frame()) == ("0", True)


def test_a_socket_is_one_opening_and_ends_with_the_right(world, ann, bob, server, monkeypatch):
    assert not page_of(server, ann).is_accepted
    handoffs.ask_for_a_person(world.customer, world.conversation.pk)
    pages = [page_of(server, one) for one in (ann, bob)]
    ann.press("take")
    world.send("My lamp")
    pages[0].until("You have this conversation")
    pages[1].until("My lamp")
    assert len(world.events("conversation.opened")) == 2

    bob.user.groups.clear()
    world.send("A secret")
    assert "secret" not in pages[1].until("closed 4403")
    pages[0].until("A secret")
    monkeypatch.setattr(live, "LOOK_SECONDS", 0)
    ann.user.groups.clear()
    pages[0].ping()
    pages[0].until("closed 4403")


def test_the_customer_gets_no_word_of_the_models_after_a_take_nor_any_note(
    world, ann, server, client
):
    handoffs.ask_for_a_person(world.customer, world.conversation.pk)
    client.force_login(world.customer)
    chat = Socket(server, client, f"/ws/chat/{world.conversation.pk}/")
    more, rest = threading.Event(), threading.Event()
    world.model.script(say("Before. ", more, "Afterwards. ", rest, "Afterwards."))
    world.send()
    working = world.work_in_background()
    chat.until("Before.")
    until(lambda: Turn.objects.exclude(draft="").exists())
    assert ann.press("take") == ""
    more.set()
    ann.press("note", text="Zebra")
    rest.set()
    working.result(20)
    ann.press("reply", text="I am here.")
    heard = chat.until("I am here.") + chat.ping()
    assert ("Afterwards" in heard, "Zebra" in heard) == (False, False)
    said = world.conversation.messages.filter(role="assistant")
    assert [one.text for one in said] == ["Before."]
