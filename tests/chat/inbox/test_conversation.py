"""A conversation's page in the inbox."""

import re

from django.apps import apps

from agentsite.accounts import erase_person, tokens
from audit import chain, log, sealer
from audit.models import Event
from chat.actions import erasure, handoffs, messaging
from chat.models import Conversation, Handoff, Presence, StaffNote
from chat.rendering import timeline
from chat.scenarios import from_turn
from chat.scenarios.formats import training
from tests.support import catalogs
from tests.support.following import Server
from tests.support.scripted import calls, say
from tools_admin.models import User

ORDER = ("get_order", {"order_id": "A-1"})
REFUND = ("refund", {"order_id": "A-1", "amount": 20})


def ask(world):
    handoffs.ask_for_a_person(world.customer, world.conversation.pk)


def by_api(world, staff):
    """What they are given by a request, and by the event stream."""
    token, key = tokens.issue(log.COMMAND_LINE, staff.user), world.conversation.pk
    bearer = {"Authorization": f"Bearer {token}"}
    answer = staff.client.get(f"/api/conversations/{key}", headers=bearer).json()
    with Server() as server:
        return [str(answer), str([one.data for one in server.follow(token, key).until("status")])]


def tables_holding(text):
    sealer.seal()
    every = apps.get_models()
    return [one.__name__ for one in every if text in str(list(one._base_manager.values_list()))]


def test_it_opens_only_after_a_hand_off_and_each_opening_is_logged(world, bob):
    world.turn(say("Hi **there**."), text="<i>Hello")
    chat = f"/chat/{world.conversation.pk}/"
    assert [bob.client.get(one).status_code for one in (bob.address, chat)] == [404, 404]
    assert "no such conversation" in bob.press("note", text="Hm")
    ask(world)
    page = bob.client.get(chat, follow=True).text
    assert all(one in page for one in ["&lt;i&gt;Hello", "<strong>there</strong>", "C-1"])
    assert [one.actor for one in world.events("conversation.opened")] == ["bob"]


def test_staff_get_none_of_the_customers_buttons_and_a_link_to_what_they_decide(world, ann, bob):
    world.turn(calls(REFUND))
    link = f"/admin/approvals/{world.waiting_call().pk}/"
    assert link in ann.html()
    assert ann.address in ann.client.get(link).text
    ask(world)
    assert link not in bob.html()
    world.turn(calls(("add_note", {"text": "Hi"})))
    page = ann.html()
    assert "Waiting for the customer" in page
    assert not re.search(r'"/calls/|"/chat/|data-rate', page)


def test_an_approver_outside_handoff_gets_no_link_and_no_page(world, ann, client):
    world.turn(calls(REFUND))
    client.force_login(world.approver)
    assert ann.address not in client.get("/admin/approvals/").text
    assert client.get(ann.address).status_code == 404


def test_sensitive_values_are_masked_and_other_agents_calls_left_out(world, ann):
    User.objects.filter(pk=world.customer.pk).update(attributes={"customer_id": "C-73519046"})
    world.set_catalog(get_order={"sensitive": ["customer", "order_id"]}, support=catalogs.HANDOFF)
    other = catalogs.shop("")["agents"][0] | {"name": "other"}
    world.import_catalog({"agents": [other]})
    world.service.answer = lambda request: {"owner": "C-73519046", "state": "shipped"}
    world.turn(calls(("get_order", {"order_id": "A-9876543"})), say("Shipped."))
    world.conversation = messaging.start_conversation(world.customer, "other")
    world.turn(calls(REFUND))
    world.new_conversation()
    world.turn(calls(("get_order", {"order_id": "A-1234567"})), say("Shipped."))
    ask(world)
    page = ann.reads()
    assert "conversations Looked up order [masked]" in page
    for given in [page, *by_api(world, ann)]:
        assert "shipped" in given
        assert not re.search("73519046|9876543|1234567|Refund", given)


def test_what_came_from_the_customers_own_account_is_not_shown(world, ann):
    source = catalogs.shop(world.service.url)["sources"][0]
    world.import_catalog({"sources": [source | {"user_headers": {"Sudo": "user.username"}}]})
    world.service.answer = lambda request: {"diary": "private words"}
    world.turn(calls(ORDER), say("Found."))
    ask(world)
    for given in [ann.reads(), *by_api(world, ann)]:
        assert ("A-1" in given, "private words" in given) == (True, False)
    assert "own account" in ann.reads()


def test_a_reply_needs_the_conversation_and_is_sent_once(world, ann, bob):
    ask(world)
    assert ann.press("reply", text="Hi", key="k") == "Take this conversation first."
    ann.press("take")
    assert bob.press("take") == "ann@shop.example has taken this conversation."
    assert [ann.press("reply", text="Hi", key="k") for _ in range(2)] == ["", ""]
    assert world.conversation.messages.filter(role="staff").count() == 1
    assert "The customer sees you as ann." in ann.reads()
    assert ann.press("pass", to="0") == "There is no such colleague."
    assert (ann.press("pass"), Handoff.objects.get().status) == ("", "waiting")


def test_a_note_reaches_staff_and_nobody_else(world, ann, bob, taken, client):
    world.send("Hello")
    assert [bob.press("note", text="Zebra <b>", key="k") for _ in range(2)] == ["", ""]
    assert re.findall("Note, only for staff · bob.*?Zebra &lt;b&gt;", ann.reads())
    assert StaffNote.objects.count() == 1
    world.model.script(say("Back."))
    ann.press("release")
    world.work()

    key = world.conversation.pk
    client.force_login(world.customer)
    bearer = {"Authorization": f"Bearer {tokens.issue(log.COMMAND_LINE, world.customer)}"}
    pages = [f"/chat/{key}/{end}" for end in ["", "export.md", "export.json"]]
    given = [client.get(one).text for one in pages]
    given += [client.get(f"/api/conversations/{key}", headers=bearer).text]
    given += [world.model.requests, from_turn.content_of(world.conversation.last_turn())]
    given += [training.of_conversation(world.conversation)]
    assert [("Hello" in str(one), "Zebra" in str(one)) for one in given] == [(True, False)] * 7
    assert "Hello" not in client.get("/chat/list/?q=Zebra").text
    assert tables_holding("Zebra") == ["StaffNote"]


def test_earlier_messages_come_in_pages_with_each_note_in_its_place(world, ann, taken, monkeypatch):
    monkeypatch.setattr(timeline, "MESSAGES_A_PAGE", 2)
    for number in range(3):
        ann.press("reply", text=f"said{number}")
        ann.press("note", text=f"noted{number}")
    found, html = [], ann.html()
    while html:
        found[:0] = re.findall(r"(?:said|noted)\d", html)
        earlier = re.search(r'hx-get="([^"]+/before/[^"]+)"', html)
        html = earlier and ann.client.get(earlier[1]).text
    assert found == [f"{kind}{number}" for number in range(3) for kind in ["said", "noted"]]


def test_erasing_the_conversation_takes_its_hand_offs_and_notes(world, ann, taken):
    ann.press("note", text="Zebra")
    assert erasure.erase(log.COMMAND_LINE, Conversation.objects.all()) == 1
    assert (tables_holding("Zebra"), Handoff.objects.count()) == ([], 0)
    assert "not in your inbox" in ann.reads()


def test_erasing_a_member_of_staff_leaves_their_name_nowhere(world, ann, bob, taken):
    User.objects.filter(pk=bob.user.pk).update(first_name="Roberto", last_name="Quill")
    world.set_agent(handoff=["group:support", "user:bob"])
    ann.press("note", text="Ask Roberto Quill.")
    ann.press("pass", to=bob.user.pk)
    bob.client.get("/admin/inbox/")
    bob.press("reply", text="Hello")
    bob.press("note", text="Roberto was here.")
    erase_person.erase(log.COMMAND_LINE, User.objects.get(pk=bob.user.pk))
    assert (tables_holding("Roberto"), Presence.objects.count()) == ([], 0)
    assert not [one.kind for one in Event.objects.all() if "bob" in str(one.details)]
    assert "A member of staff has joined" in ann.reads()
    assert Conversation.objects.get().rewinds == 1
    chain.verify()
