import email
import email.policy
import socket

import pytest
from aiosmtpd.controller import Controller

from chat.actions import handoffs
from tests.support.service import Service


class Mailbox(list):
    refusal = ""

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.refusal or "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.raw = envelope.content.decode()
        return "250 OK"

    def take(self):
        """To whom and about what, of those since this was last asked."""
        taken = sorted((mail["To"].partition("@")[0], mail["Subject"]) for mail in self)
        self.clear()
        return taken


@pytest.fixture
def mailbox(settings):
    """A real SMTP server."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    mailbox = Mailbox()
    server = Controller(mailbox, hostname="127.0.0.1", port=port, server_hostname="localhost")
    server.start()
    settings.AGENTSITE_EMAIL_URL = f"smtp://127.0.0.1:{port}"
    settings.EMAIL_BACKEND = "agentsite.server.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", port
    yield mailbox
    server.stop()


@pytest.fixture
def receiver():
    with Service() as receiver:
        yield receiver


@pytest.fixture
def webhook(settings, receiver):
    settings.AGENTSITE_WEBHOOK_URL, settings.AGENTSITE_WEBHOOK_KEY = receiver.url, "key"
    return receiver


@pytest.fixture
def reply(world):
    """Staff take the world's conversation, and write in it."""
    world.set_agent(handoff=["user:approver"])

    def reply(text="Private words"):
        if not world.conversation.handoffs.exists():
            handoffs.ask_for_a_person(world.conversation.user, world.conversation.pk)
        handoffs.take(world.approver, world.conversation.pk)
        handoffs.reply(world.approver, world.conversation.pk, text)

    return reply
