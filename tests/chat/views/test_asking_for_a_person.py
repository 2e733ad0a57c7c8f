"""The customer's side of a hand-off: the button, its limits, and staff's messages."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from chat.actions import handoffs, messaging
from chat.billing import handoff_limits
from chat.calls import display
from chat.exceptions import Conflict, TooFast
from chat.models import Budget, Conversation, Handoff, Presence
from chat.rendering.timeline import Timeline
from tests.support.scripted import calls, say
from tests.support.websites import Session, set_website

STAFF = {"handoff": ["user:approver"]}


@pytest.fixture
def user(world, client):
    world.set_agent(**STAFF)
    client.force_login(world.customer)
    client.url = f"/chat/{world.conversation.pk}/"
    return client


def open_to_visitors(world, **limits):
    world.set_agent(**STAFF, grants=["group:customers", "group:visitors"])
    set_website(world, visitors=True, **limits)


def visit(world, address="192.0.2.1"):
    session = Session(headers={"X-Forwarded-For": address})
    world.new_conversation(session.user)
    return session


def ask(world):
    handoffs.ask_for_a_person(world.conversation.user, world.conversation.pk)


def ask_and_stop(world):
    ask(world)
    handoffs.stop_waiting(world.conversation.user, world.conversation.pk)


def test_the_button_is_only_for_agents_with_handoff(world, user):
    pages = ["/", user.url, "/chat/abilities/?agent=support"]
    assert all(" a person<" in user.get(page).text for page in pages)
    world.set_agent(handoff=[])
    assert not any(" a person<" in user.get(page).text for page in pages)
    assert user.post("/", {"agent": "support", "person": ""}).status_code == 409
    assert Conversation.objects.count() == 1


def test_asking_before_any_message_makes_one_conversation_that_the_model_can_go_on_with(
    world, user
):
    [url] = {user.post("/", {"agent": "support", "person": ""}).url for _ in range(2)}
    world.conversation = Handoff.objects.get().conversation
    assert "Asking for a person" in user.get("/chat/list/").text
    assert "Nobody is online" in user.get(url).text
    Presence.objects.create(staff=world.approver, seen_at=timezone.now())
    assert "Staff are online" in user.get(url).text

    handoffs.take(world.approver, world.conversation.pk)
    handoffs.reply(world.approver, world.conversation.pk, "How can I help?")
    world.send("My lamp is broken")
    assert "My lamp is broken" in user.get("/chat/list/").text
    assert "already joined" in user.post(f"{url}stop-waiting/").text
    assert world.model.requests == []
    world.model.script(say("Sorry to hear that."))
    handoffs.release(world.approver, world.conversation.pk)
    world.work()
    assert world.last_text == "Sorry to hear that."
    assert '<div id="handoff" class="handoff"></div>' in user.get(url).text


def test_a_message_from_staff_is_plain_text_under_their_name_everywhere(world, user):
    text = "<b>Two</b> **lamps**"
    world.approver.first_name = "Ann <i>"
    world.approver.save()
    user.post(f"{user.url}person/")
    handoffs.take(world.approver, world.conversation.pk)
    counts = []
    for _ in range(2):
        handoffs.reply(world.approver, world.conversation.pk, text)
        with CaptureQueriesContext(connection) as queries:
            page = user.get(user.url).text
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert "You are talking to Ann &lt;i&gt;<" in page
    assert page.count(">&lt;b&gt;Two&lt;/b&gt; **lamps**<") == 2
    assert "data-unread" in page
    assert "<mark>lamps</mark>" in user.get("/chat/list/?q=lamps").text
    assert "## Ann <i> · Staff · " in user.get(f"{user.url}export.md").text
    last = user.get(f"{user.url}export.json").json()["messages"][-1]
    assert (last["role"], last["author"], last["text"]) == ("staff", "Ann <i>", text)


def test_a_mail_is_promised_only_to_whom_one_would_reach(world, user, settings):
    ask(world)
    world.customer.email = "customer@shop.example"
    world.customer.save()
    assert "you will get a mail" not in user.get(user.url).text
    settings.AGENTSITE_EMAIL_URL = "smtp://mail.invalid"
    assert "you will get a mail" in user.get(user.url).text


def test_a_live_page_asks_about_no_handoff_unless_one_is_open(world, user):
    world.turn(say("Hi."))
    with CaptureQueriesContext(connection) as queries:
        Timeline(0).refresh(world.conversation)
    assert len(queries) == 3


def test_whom_a_budget_has_stopped_can_still_write_to_staff(world, user):
    Budget.objects.update(tokens=0)
    world.turn()
    assert world.status == "failed"
    ask(world)
    with pytest.raises(Conflict, match="Staff will see"):
        messaging.retry(world.customer, world.conversation.pk)
    world.turn(text="It is urgent")
    assert (world.status, world.last_text, world.model.requests) == ("idle", "It is urgent", [])


def test_a_visitor_past_their_limit_can_leave_a_few_messages_and_then_talk(world, monkeypatch):
    monkeypatch.setattr(handoff_limits, "MESSAGES_PAST_THE_LIMIT", 2)
    open_to_visitors(world, visitor_messages_per_hour=1)
    frame = Client(enforce_csrf_checks=True, headers={"Agentsite-Session": visit(world).token})
    world.turn(say("Hello."))
    with pytest.raises(TooFast):
        world.send()
    for button in ["person", "stop-waiting", "person"]:
        assert frame.post(f"/chat/{world.conversation.pk}/{button}/").status_code == 200
    world.turn()
    world.turn()
    with pytest.raises(TooFast):
        world.send()
    handoffs.take(world.approver, world.conversation.pk)
    world.turn(text="Thank you")
    assert (world.last_text, len(world.model.requests)) == ("Thank you", 1)


def test_a_user_can_ask_only_so_often_by_the_button_or_through_the_model(world, user):
    for _ in range(handoff_limits.FOR_A_USER):
        ask_and_stop(world)
    assert "too often. Try again in 60 min." in user.post(f"{user.url}person/").text
    world.turn(calls(("ask_for_a_person", {})), say("I cannot."))
    assert "too often" in world.told[0]["error"]
    assert "too often" in display.why_not(world.conversation.calls.get())
    assert not Handoff.objects.exclude(status="closed").exists()
    Handoff.objects.update(opened_at=timezone.now() - timedelta(hours=1))
    user.post(f"{user.url}person/")
    assert Handoff.objects.filter(status="waiting").exists()


def test_visitors_are_limited_by_network_and_together(world, monkeypatch, settings):
    monkeypatch.setattr(handoff_limits, "FOR_A_NETWORK", 1)
    settings.AGENTSITE_VISITOR_HANDOFFS_PER_HOUR = 2
    open_to_visitors(world)
    for address, refusal in [(1, ""), (1, "your network"), (2, ""), (3, "Too many visitors")]:
        visit(world, f"192.0.2.{address}")
        if refusal:
            with pytest.raises(TooFast, match=refusal):
                ask(world)
        else:
            ask(world)
    world.new_conversation()
    ask(world)
    assert Handoff.objects.count() == 3
