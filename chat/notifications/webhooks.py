"""Signed webhooks."""

import hmac
import html
import time
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from audit.lib.text import to_json
from chat.models import Notification
from chat.notifications import staff_wording
from chat.notifications.transport import Obsolete, Target, Transport, Undelivered
from tools_admin.lib import deadline, threads
from tools_admin.models import User

SECONDS = 10


class StaffWebhook(Transport):
    name = "webhook"

    def targets(self, news: Notification, people: QuerySet[User]) -> list[Target]:
        return [Target()] if settings.AGENTSITE_WEBHOOK_URL and news.is_for_staff else []

    def send(self, notification: Notification) -> None:
        if not settings.AGENTSITE_WEBHOOK_URL:
            raise Obsolete
        words = staff_wording.of(notification)
        text = as_chat_text(" ".join([f"{words.headline}.", *words.lines]))
        # Only `text` is in the body, because some receivers refuse keys that they do not know.
        body = {"text": f"{text}\n{words.link}"}
        post(settings.AGENTSITE_WEBHOOK_URL, settings.AGENTSITE_WEBHOOK_KEY, notification, body)


def as_chat_text(text: str) -> str:
    """Neither markup nor a mention: a username can be "@channel"."""
    return html.escape(text, quote=False).replace("@", "@\u200b")


def post(url: str, key: str, notification: Notification, content: dict[str, Any]) -> None:
    body, now = to_json(content).encode(), str(int(time.time()))
    signed = f"{notification.pk}.{now}.".encode() + body
    headers = {
        "Content-Type": "application/json",
        "Agentsite-Event": notification.kind,
        "Agentsite-Delivery": str(notification.pk),
        "Agentsite-Timestamp": now,
        "Agentsite-Signature": hmac.new(key.encode(), signed, "sha256").hexdigest(),
    }
    threads.release_connection()
    with (
        deadline.http_client(SECONDS) as client,
        client.stream("POST", url, content=body, headers=headers) as reply,
    ):
        if not reply.is_success:
            raise Undelivered(f"HTTP {reply.status_code}")
