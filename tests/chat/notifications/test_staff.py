"""What staff are told, by mail and on their webhook."""

import hmac
import json

import pytest
from django.test import Client
from django.utils import timezone

from chat.actions import handoffs
from chat.models import Notification, Presence
from chat.notifications import staff
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tools_admin.access import roles

REFUND = ("refund", {"order_id": "A-77", "amount": 20})


def test_approvers_are_mailed_a_link_and_reminded_if_it_still_waits_for_them(world, mailbox):
    world.set_catalog(refund={"rules": [{"then": "two_staff"}]})
    for name in ["approver", "second", "customer"]:
        world.add_user(name, roles.APPROVERS, staff=True, email=f"{name}@example.com")
    world.add_user("auditor", roles.AUDITORS, staff=True, email="auditor@example.com")
    world.turn(calls(REFUND))
    world.deliver()
    assert sorted(mail["To"] for mail in mailbox) == ["approver@example.com", "second@example.com"]
    assert mailbox[0]["Subject"] == "Approval needed: Refund"
    assert f"/admin/approvals/{world.waiting_call().pk}/" in mailbox[0].get_content()
    assert "A-77" not in mailbox[0].get_content()

    mailbox.clear()
    world.approve()
    world.deliver(hours=17)
    assert mailbox == []
    world.deliver(hours=1)
    assert [(mail["To"], mail["Subject"]) for mail in mailbox] == [
        ("second@example.com", "Reminder: approval needed: Refund")
    ]


def test_the_webhook_is_signed_and_holds_only_text(world, webhook):
    world.new_conversation(world.add_user("@channel", "customers", customer_id="C-2"))
    world.turn(calls(REFUND))
    world.deliver()
    (request,) = webhook.ledger
    assert list(request.body) == ["text"]
    assert request.body["text"].startswith("Approval needed: Refund. Asked by @\u200bchannel.")
    headers, body = request.headers, json.dumps(request.body, ensure_ascii=False)
    signed = f"{headers['Agentsite-Delivery']}.{headers['Agentsite-Timestamp']}.{body}"
    assert headers["Agentsite-Signature"] == hmac.new(b"key", signed.encode(), "sha256").hexdigest()


def test_a_failed_delivery_is_retried_and_in_the_end_recorded(world, webhook):
    webhook.answer = lambda request: Answer({}, 500)
    world.turn(calls(REFUND))
    world.deliver()
    world.deliver(seconds=10)
    assert len(webhook.ledger) == 1
    for _ in range(10):
        world.deliver(hours=1)
    assert len({request.headers["Agentsite-Delivery"] for request in webhook.ledger}) == 1
    assert len(webhook.ledger) == 8
    (event,) = world.events("approval.notified")
    assert (event.status, event.details["problem"]) == ("undelivered", "HTTP 500")


def test_staff_hear_of_an_unknown_outcome_but_not_of_what_is_no_longer_theirs(world, webhook):
    world.turn(calls(("add_note", {"text": "x"})))
    world.deliver(hours=20)
    world.service.answer = lambda request: Answer({}, 500)
    world.turn(calls(REFUND), say("It is being checked."))
    world.approve()
    world.work()
    world.deliver(hours=20)
    assert [request.headers["Agentsite-Event"] for request in webhook.ledger] == ["unknown"]
    assert not Notification.objects.exists()


def test_whoever_made_a_call_is_not_asked_and_the_others_hear_the_answer(world, mailbox):
    maker, _asker, _other = (
        world.add_user(name, roles.APPROVERS, staff=True, email=f"{name}@example.com")
        for name in ["maker", "asker", "other"]
    )
    world.turn(calls(REFUND))
    world.conversation.calls.update(made_by=maker)
    staff.ask_to_decide(world.waiting_call())
    staff.tell_of_answer(world.waiting_call())
    assert not Notification.objects.filter(recipient=maker).exists()
    world.deliver()
    assert mailbox.take() == [
        ("asker", "Approval needed: Refund"),
        ("asker", "The customer has answered: Refund"),
        ("other", "Approval needed: Refund"),
        ("other", "The customer has answered: Refund"),
    ]


def test_staff_are_mailed_in_the_language_that_they_last_used(world, mailbox):
    person, client = world.add_user("approver", email="approver@example.com"), Client()
    person.set_password("a long password")
    person.save()
    typed = {"username": "approver", "password": "a long password"}
    client.post("/accounts/login/", typed, headers={"Accept-Language": "ru"})
    world.turn(calls(REFUND))
    world.deliver()
    assert mailbox.take() == [("approver", "Нужно одобрение: Refund")]
    client.post("/language/", {"language": "en"})
    world.deliver(hours=18)
    assert mailbox.take() == [("approver", "Reminder: approval needed: Refund")]


@pytest.fixture
def team(world):
    team = [
        world.add_user(name, "support", staff=True, email=f"{name}@example.com")
        for name in ["ann", "bob"]
    ]
    world.set_agent(handoff=["group:support"])
    handoffs.ask_for_a_person(world.customer, world.conversation.pk)
    return team


def test_staff_hear_of_a_conversation_that_waits_is_passed_or_returns(
    world, mailbox, webhook, team
):
    (ann, bob), key = team, world.conversation.pk
    world.deliver()
    assert mailbox == []
    world.deliver(minutes=1)
    assert f"/admin/inbox/{key}/" in mailbox[0].get_content()
    waiting = "A customer is waiting for a person: support"
    assert mailbox.take() == [("ann", waiting), ("bob", waiting)]
    handoffs.take(ann, key)
    world.deliver()
    handoffs.pass_on(ann, key, bob)
    world.deliver()
    assert mailbox.take() == [("bob", "A conversation was passed on: support")]
    handoffs.pass_on(bob, key, None)
    world.deliver()
    assert mailbox.take() == [("ann", "A conversation is back in the inbox: support")]
    events = [request.headers["Agentsite-Event"] for request in webhook.ledger]
    assert events == ["waiting", "passed", "returned"]


def test_a_holder_is_told_once_of_what_they_have_missed(world, mailbox, team):
    ann, key = team[0], world.conversation.pk
    handoffs.take(ann, key)
    world.send("Private words")
    world.send("Hello?")
    world.deliver(minutes=2)
    assert "Private" not in mailbox.raw
    assert mailbox.take() == [("ann", "A customer is waiting for a reply: support")]
    world.send()
    handoffs.reply(ann, key, "Here.")
    world.deliver(minutes=2)
    world.send()
    Presence.objects.update_or_create(staff=ann, defaults={"seen_at": timezone.now()})
    world.deliver(minutes=2)
    assert mailbox == []
