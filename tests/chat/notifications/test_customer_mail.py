"""Mail to a customer who is away."""

import re
from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client
from django.utils import timezone, translation

from agentsite.accounts import erase_person
from audit import log
from chat import sweeper
from chat.actions import approvals, conversations, handoffs, staff_calls
from chat.calls import connecting
from chat.engine import turn_state
from chat.models import Contact, Notification
from chat.notifications import contacts
from chat.rendering import waiting
from tests.support import websites
from tests.support.forms import words
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tools_admin.models import Tool

REFUND = ("refund", {"order_id": "A-77", "amount": 90})
ADDRESS = "customer@example.com"


@pytest.fixture(autouse=True)
def with_an_address(world):
    world.customer = world.add_user("customer", email=ADDRESS)
    world.new_conversation()


def only(mailbox):
    [mail] = mailbox
    mailbox.clear()
    return mail


def test_replies_are_one_mail_until_the_customer_has_been_back(world, mailbox, reply):
    world.turn(say("Hi."), text="Private title")
    reply()
    reply()
    world.deliver(minutes=1)
    assert mailbox == []
    world.deliver(minutes=1)
    mail = only(mailbox)
    assert (mail["To"], mail["Subject"]) == (ADDRESS, "Agentsite: you have a new message")
    assert f"/chat/{world.conversation.pk}/" in mail.get_content()
    assert "Private" not in mailbox.raw
    reply()
    world.deliver(hours=1)
    assert mailbox == []

    def a_day_passes():
        Notification.objects.update(created_at=F("created_at") - timedelta(days=1))

    def read():
        conversations.mark_read(world.customer, world.conversation.pk)

    for meanwhile in [read, world.send, a_day_passes]:
        meanwhile()
        reply()
        world.deliver(minutes=2)
        assert only(mailbox)
    assert [event.details["to"] for event in world.events("conversation.notified")] == [
        "customer"
    ] * 4


def test_a_decision_is_not_lost_behind_a_reply_that_is_being_tried_again(world, mailbox, reply):
    world.turn(calls(REFUND))
    reply()
    world.deliver(minutes=2)
    assert only(mailbox)
    reply()
    world.approve()
    mailbox.refusal = "451 Later"
    world.deliver(minutes=2)
    mailbox.refusal = ""
    world.deliver(minutes=2)
    assert "was approved" in only(mailbox).get_content()
    assert not Notification.objects.exclude(due_at=None).exists()


def test_whoever_has_seen_it_or_answered_gets_none(world, mailbox, reply):
    reply()
    conversations.mark_read(world.customer, world.conversation.pk)
    world.deliver(minutes=2)
    reply()
    world.send()
    world.deliver(minutes=2)
    assert mailbox == []


def test_a_front_end_of_its_own_says_what_its_user_has_seen(world, mailbox, reply):
    websites.set_website(world)
    session = websites.Session(websites.signed(email=ADDRESS, email_verified=True))
    world.new_conversation(session.user)
    path = f"/conversations/{world.conversation.pk}"
    handoffs.ask_for_a_person(session.user, world.conversation.pk)
    assert waiting.standing_of(session.user.conversations.get()).will_be_mailed
    reply()
    assert websites.Session(websites.signed(sub="7")).post(f"{path}/seen").status_code == 404
    assert session.post(f"{path}/seen").status_code == 200
    world.deliver(minutes=2)
    assert mailbox == []


def expire(world):
    world.conversation.calls.update(expires_at=timezone.now())
    sweeper.sweep()


def settle(world):
    world.service.answer = lambda request: Answer({}, 500)
    world.approve()
    world.work()
    conversations.mark_read(world.customer, world.conversation.pk)
    call = world.conversation.calls.get()
    approvals.settle(world.approver, call.pk, call.case, happened=True)


@pytest.mark.parametrize(
    ("decide", "said"),
    [
        (lambda world: world.approve(), "was approved"),
        (lambda world: approvals.reject(world.approver, world.waiting_call().pk), "was declined"),
        (lambda world: world.approve(edited=REFUND[1] | {"amount": 18}), "to confirm it"),
        (lambda world: world.approve(edited=REFUND[1] | {"amount": 80}), "was approved"),
        (expire, "expired"),
        (settle, "have checked"),
    ],
)
def test_each_decision_is_one_mail(world, mailbox, decide, said):
    world.set_catalog(refund={"rules": [{"when": {"amount": {"maximum": 20}}, "then": "user"}]})
    world.turn(calls(REFUND), say("So."), say("So."))
    decide(world)
    world.work()
    world.deliver(minutes=2)
    assert said in only(mailbox).get_content()
    assert not re.search("A-77|Refund", mailbox.raw)


def test_an_approved_request_that_lacks_a_connection_is_news(world, mailbox):
    world.turn(calls(REFUND))
    world.approve()
    conversations.mark_read(world.customer, world.conversation.pk)
    with turn_state.locked_call(world.conversation.calls.get()) as call:
        connecting.wait(call)
    world.deliver(minutes=2)
    assert "connect your account" in only(mailbox).get_content()


def test_an_approvers_question_is_a_message(world, mailbox):
    world.turn(calls(REFUND))
    approvals.ask(world.approver, world.waiting_call().pk, "Private words?")
    world.deliver(minutes=2)
    assert only(mailbox)["Subject"] == "Agentsite: you have a new message"
    assert "Private" not in mailbox.raw
    for answer in ["This.", "That."]:  # Whoever has answered has been back.
        world.send(answer)
        approvals.ask(world.approver, world.waiting_call().pk, "And?")
        world.deliver(minutes=2)
        assert only(mailbox)


def test_a_change_that_staff_make_is_news_and_a_look_up_is_not(world, mailbox, reply):
    def make(tool, **arguments):
        key = Tool.objects.get(name=tool).pk
        staff_calls.make(world.approver, world.conversation.pk, key, arguments)
        world.work()
        world.deliver(minutes=2)

    reply()
    conversations.mark_read(world.customer, world.conversation.pk)
    make("get_order", order_id="A-1")
    assert mailbox == []
    make("add_note", text="x")
    assert "to confirm it" in only(mailbox).get_content()


def test_what_the_customer_does_and_the_first_of_two_clicks_are_no_news(world, mailbox):
    world.set_catalog(refund={"rules": [{"then": "two_staff"}]})
    world.turn(calls(("add_note", {"text": "x"})), say("Noted."))
    world.approve(world.customer)
    world.work()
    world.turn(calls(REFUND))
    world.approve()
    approvals.withdraw(world.customer, world.waiting_call().pk)
    assert not Notification.objects.exists()


@pytest.mark.parametrize(
    ("page", "link"),
    [
        ("/{conversation}", "/%s"),
        ("/help", "/help?agentsite_chat=%s"),
        ("/?a=1#/help", "/?a=1&agentsite_chat=%s#/help"),
    ],
)
def test_a_websites_person_is_mailed_in_its_name_and_sent_to_it(world, mailbox, reply, page, link):
    websites.set_website(world, title="Лавка, Inc.", chat_url=f"https://shop.example{page}")
    world.new_conversation(
        websites.Session(websites.signed(email=ADDRESS, email_verified=True)).user
    )
    with translation.override("ru"):
        world.turn(say("Hi."))
    reply()
    world.deliver(minutes=2)
    mail = only(mailbox)
    assert mail["From"].addresses[0].display_name == "Лавка, Inc."
    assert mail["Subject"].strip() == "Лавка, Inc.: у вас новое сообщение"
    assert re.findall(r"http\S+", mail.get_content()) == [
        "https://shop.example" + link % world.conversation.pk,
        mail["List-Unsubscribe"].strip(" <>"),
    ]


def test_a_websites_address_counts_only_while_its_tokens_say_that_it_is_verified(world, mailbox):
    def is_reached(verified, **website):
        websites.set_website(world, **website)
        token = websites.signed(email=ADDRESS, email_verified=verified)
        return contacts.would_reach(websites.Session(token).user)

    claims = [None, True, None, "true", False, "false"]
    assert list(map(is_reached, claims)) == [False, True, False, True, False, False]
    assert not is_reached(True, origins=[])


def test_one_click_stops_the_mail_and_opening_the_link_does_not(world, mailbox, reply):
    reply()
    world.deliver(minutes=2)
    assert only(mailbox)["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    link = re.search(r"List-Unsubscribe:\s+<(http\S+)>", mailbox.raw)[1]
    stranger, click = Client(enforce_csrf_checks=True), {"List-Unsubscribe": "One-Click"}
    assert "Stop this mail" in words(stranger.get(link))
    assert stranger.post(f"{link[:-2]}/", click).status_code == 404
    assert contacts.would_reach(world.customer)

    world.send()
    reply()
    assert [stranger.post(link, click).status_code for _ in range(2)] == [200, 200]
    world.deliver(minutes=2)
    assert mailbox == []
    stranger.post(link, {"mail": "on"})
    assert [event.status for event in world.events("user.mail_switched")] == ["off", "on"]
    world.add_user("customer", email="new@example.com")
    assert stranger.post(link, click).status_code == 404


def test_the_account_page_has_a_switch_which_is_erased_with_its_owner(world, mailbox, client):
    client.force_login(world.customer)
    assert "Stop this mail" in words(client.get("/accounts/me/"))
    page = client.post("/accounts/me/mail/", {"mail": "off"}, follow=True)
    assert "Turn it back on" in words(page)
    assert not contacts.would_reach(world.customer)
    erase_person.erase(log.COMMAND_LINE, world.customer)
    assert not Contact.objects.exists()
