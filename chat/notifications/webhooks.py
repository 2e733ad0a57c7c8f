"""The staff webhook, and how every webhook is signed and posted."""

import hmac
import html
import time
from typing import Any

import httpx2
from django.conf import settings
from django.db.models import QuerySet
from django.utils import translation

from audit.lib.text import to_json
from chat.llm.http_errors import retry_after
from chat.models import Notification
from chat.notifications import staff_wording
from chat.notifications.transport import Obsolete, Target, Transport, Undelivered
from tools_admin.lib import deadline, threads, tls
from tools_admin.models import User

SECONDS = 10


class StaffWebhook(Transport):
    name = "webhook"

    def targets(self, news: Notification, people: QuerySet[User]) -> list[Target]:
        return [Target()] if settings.AGENTSITE_WEBHOOK_URL and news.is_for_staff else []

    def send(self, notification: Notification) -> None:
        if not settings.AGENTSITE_WEBHOOK_URL:
            raise Obsolete
        with translation.override(settings.LANGUAGE_CODE):
            words = staff_wording.of(notification)
        text = as_chat_text(" ".join([f"{words.headline}.", *words.lines]))
        # Only `text` is in the body, because some receivers refuse keys that they do not know.
        body = {"text": f"{text}\n{words.link}"}
        post(settings.AGENTSITE_WEBHOOK_URL, settings.AGENTSITE_WEBHOOK_KEY, notification, body)


def as_chat_text(text: str) -> str:
    """Neither markup nor a mention: a username can be "@channel"."""
    return html.escape(text, quote=False).replace("@", "@\u200b")


def post(url: str, key: str, notification: Notification, content: dict[str, Any]) -> None:
    """No redirect is followed, and the body of the answer is never read."""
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
    try:
        with (
            deadline.http_client(SECONDS, verify=tls.context()) as client,
            client.stream("POST", url, content=body, headers=headers) as reply,
        ):
            if not reply.is_success:
                pause = retry_after(reply.headers) or 0
                raise Undelivered(f"HTTP {reply.status_code}", retry_after=pause)
    except (OSError, ValueError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        # Not the message, which can quote the webhook's address, itself a secret.
        raise Undelivered(type(error).__name__) from None
