"""Telling staff. A notification is a row until it is delivered, so a crash loses none."""

import hmac
import html
import logging
import time
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

import httpx2
from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from audit import log
from audit.lib import instances, sql
from audit.lib.text import to_json
from chat.models import BudgetWarning, Call, Notification, approval_queue
from chat.runtime import dispatch, site_url
from tools_admin.access import rights
from tools_admin.lib import deadline, threads
from tools_admin.models import User

logger = logging.getLogger(__name__)

RETRY_SECONDS = [30, 60, 300, 900, 3600, 3600, 3600]
WEBHOOK_SECONDS = 10
REMIND_WITH_SHARE_LEFT = 0.25
HEADLINES = {
    "requested": "Approval needed",
    "reminder": "Reminder: approval needed",
    "unknown": "Outcome needs checking",
}


def ask_to_decide(call: Call) -> None:
    assert call.expires_at
    call.notifications.all().delete()
    if call.awaiting == "staff":
        now = timezone.now()
        plan(call, "requested", now)
        plan(call, "reminder", call.expires_at - (call.expires_at - now) * REMIND_WITH_SHARE_LEFT)


def ask_to_check(call: Call) -> None:
    plan(call, "unknown", timezone.now())


def warn(warning: BudgetWarning) -> None:
    add(rights.administrators(), warning=warning, kind="budget", due_at=timezone.now())


def plan(call: Call, kind: str, due_at: datetime) -> None:
    people = User.objects.none()
    if settings.AGENTSITE_EMAIL_URL and call.tool:
        people = rights.approvers_of(call.tool).exclude(pk=call.user_id)
        if kind == "unknown" and not people:
            people = rights.administrators().exclude(pk=call.user_id)
    add(people, call=call, kind=kind, due_at=due_at)


def add(people: QuerySet[User], **fields: Any) -> None:
    recipients: list[int | None] = [None] if settings.AGENTSITE_WEBHOOK_URL else []
    if settings.AGENTSITE_EMAIL_URL:
        recipients += people.exclude(email="").values_list("pk", flat=True)
    Notification.objects.bulk_create(Notification(recipient_id=key, **fields) for key in recipients)


def send_due() -> None:
    """Taking a row books its next try, so a lost task or a dead worker is a failure like any."""
    now = timezone.now()
    for due in instances.select(Notification, "WHERE due_at <= %s", sql.time(now)):
        pause = timedelta(seconds=RETRY_SECONDS[min(due.tries, len(RETRY_SECONDS) - 1)])
        untaken = Notification.objects.filter(pk=due.pk, due_at=due.due_at)
        if untaken.update(due_at=now + pause, tries=due.tries + 1):
            dispatch.on_commit(dispatch.NOTIFY, due.pk)


def deliver(key: UUID) -> None:
    row = Notification.objects.filter(pk=key)
    if not (notification := row.select_related("call__user", "recipient").first()):
        return
    if not is_still_true(notification):
        row.delete()
        return
    threads.release_connection()
    problem = attempt(notification)
    if problem:
        logger.warning("A notification was not delivered (try %d): %s", notification.tries, problem)
        if notification.tries <= len(RETRY_SECONDS):
            return
    with transaction.atomic():
        if row.delete()[0]:
            record(notification, problem)


def record(notification: Notification, problem: str) -> None:
    to, status = str(notification.recipient or "webhook"), "undelivered" if problem else ""
    details = {"to": to, "kind": notification.kind, "problem": problem or None}
    if not (call := notification.call):
        log.record("budget.notified", log.SYSTEM, "", details, status=status)
        return
    log.record(
        "approval.notified",
        log.SYSTEM,
        call.name,
        details,
        status=status,
        user=call.user.username,
        conversation=call.conversation_id,
        turn=call.turn_id,
        call=call.pk,
    )


def is_still_true(notification: Notification) -> bool:
    call, recipient = notification.call, notification.recipient
    if not (settings.AGENTSITE_EMAIL_URL if recipient else settings.AGENTSITE_WEBHOOK_URL):
        return False
    if not call:
        return not recipient or rights.administrators().filter(pk=recipient.pk).exists()
    is_check = notification.kind == "unknown"
    if not recipient:
        return call.status == "unknown" if is_check else call.awaiting == "staff"
    theirs = (
        approval_queue.needing_checks(recipient)
        if is_check
        else approval_queue.waiting_for(recipient)
    )
    return theirs.filter(pk=call.pk).exists()


def wording(notification: Notification) -> tuple[str, list[str], str]:
    """A headline, some lines and a path. Arguments are left out: mail and chat rooms leak."""
    if not (call := notification.call):
        return (
            "Budget warning",
            [str(notification.warning)],
            reverse("admin:chat_budget_changelist"),
        )
    lines = [f"Asked by {call.user.username}."]
    if notification.kind != "unknown":
        lines.append(f"It expires at {call.expires_at:%Y-%m-%d %H:%M} UTC.")
    headline = f"{HEADLINES[notification.kind]}: {call.title}"
    return headline, lines, reverse("request", args=[call.pk])


def attempt(notification: Notification) -> str:
    """Return what went wrong, if anything."""
    headline, lines, path = wording(notification)
    link = site_url.of_site() + path
    try:
        if notification.recipient:
            send_mail(headline, "\n".join([*lines, link]), None, [notification.recipient.email])
            return ""
        return post(notification, f"{as_chat_text(' '.join([f'{headline}.', *lines]))}\n{link}")
    except (OSError, ValueError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        # Not the message, which can quote the webhook's address, itself a secret.
        return type(error).__name__


def as_chat_text(text: str) -> str:
    """Neither markup nor a mention: a username can be "@channel"."""
    return html.escape(text, quote=False).replace("@", "@\u200b")


def post(notification: Notification, text: str) -> str:
    # Only `text` is in the body, because some receivers refuse keys that they do not know.
    body, now = to_json({"text": text}).encode(), str(int(time.time()))
    signed = f"{notification.pk}.{now}.".encode() + body
    headers = {
        "Content-Type": "application/json",
        "Agentsite-Event": notification.kind,
        "Agentsite-Delivery": str(notification.pk),
        "Agentsite-Timestamp": now,
        "Agentsite-Signature": hmac.new(
            settings.AGENTSITE_WEBHOOK_KEY.encode(), signed, "sha256"
        ).hexdigest(),
    }
    url = settings.AGENTSITE_WEBHOOK_URL
    with (
        deadline.http_client(WEBHOOK_SECONDS) as client,
        client.stream("POST", url, content=body, headers=headers) as reply,
    ):
        return "" if reply.is_success else f"HTTP {reply.status_code}"
