import email
import email.policy
import hmac
import json
import socket

import pytest
from aiosmtpd.controller import Controller

from chat.models import Notification
from tests.support.scripted import calls, say
from tests.support.service import Answer, Service
from tools_admin.access import roles

REFUND = ("refund", {"order_id": "A-77", "amount": 20})


@pytest.fixture
def webhook(settings):
    with Service() as receiver:
        settings.AGENTSITE_WEBHOOK_URL, settings.AGENTSITE_WEBHOOK_KEY = receiver.url, "key"
        yield receiver


@pytest.fixture
def inbox(settings):
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    inbox = Inbox()
    server = Controller(inbox, hostname="127.0.0.1", port=port)
    server.start()
    settings.AGENTSITE_EMAIL_URL = f"smtp://127.0.0.1:{port}"
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", port
    yield inbox
    server.stop()


def test_approvers_are_mailed_a_link_and_reminded_if_it_still_waits_for_them(world, inbox):
    world.set_catalog(refund={"rules": [{"then": "two_staff"}]})
    for name in ["approver", "second", "customer"]:
        world.add_user(name, roles.APPROVERS, staff=True, email=f"{name}@example.com")
    world.add_user("auditor", roles.AUDITORS, staff=True, email="auditor@example.com")
    world.turn(calls(REFUND))
    world.deliver()
    assert sorted(mail["To"] for mail in inbox) == ["approver@example.com", "second@example.com"]
    assert inbox[0]["Subject"] == "Approval needed: Refund"
    assert f"/admin/approvals/{world.waiting_call().pk}/" in inbox[0].get_content()
    assert "A-77" not in inbox[0].get_content()

    inbox.clear()
    world.approve()
    world.deliver(hours=17)
    assert inbox == []
    world.deliver(hours=1)
    assert [(mail["To"], mail["Subject"]) for mail in inbox] == [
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
