"""A website's webhook, which hears what its people are told, whether or not they are away."""

from typing import Any

from cryptography.fernet import InvalidToken
from django.db.models import QuerySet

from audit import log
from chat.models import Failure, Notification
from chat.notifications import webhooks
from chat.notifications.transport import Obsolete, Target, Transport, Undelivered
from tools_admin.access.controls import require
from tools_admin.models import User, Website


class WebsiteWebhook(Transport):
    name = "website"

    def targets(self, news: Notification, people: QuerySet[User]) -> list[Target]:
        if news.is_for_staff or not news.conversation:
            return []
        website = news.conversation.user.website
        return [Target(endpoint=website.name)] if website and listens(website) else []

    def send(self, notification: Notification) -> None:
        website = Website.objects.filter(name=notification.endpoint).first()
        if not (website and listens(website)):
            raise Obsolete
        post(website, notification)


def listens(website: Website) -> bool:
    return website.enabled and bool(website.settings.webhook_url)


def body_of(website: Website, news: Notification) -> dict[str, Any]:
    conversation = news.conversation
    return {
        "id": str(news.pk),
        "event": news.kind,
        "created_at": news.created_at.isoformat(),
        "website": website.name,
        "sub": conversation.user.subject or None if conversation else None,
        "conversation": str(conversation.pk) if conversation else None,
        "call": {"id": str(news.call_id), "status": news.call_status} if news.call_id else None,
    }


def post(website: Website, news: Notification) -> None:
    settings = website.settings
    try:
        secret = settings.secrets(website.read_values())["webhook_secret"]
    except InvalidToken:
        raise Undelivered("The secret cannot be decrypted") from None
    webhooks.post(settings.webhook_url, secret, news, body_of(website, news))


def send_test(actor: User, website: Website) -> str:
    """At once, and once. Return what went wrong, if anything."""
    require(actor, "change_website")
    problem = ""
    try:
        post(website, Notification(kind="test"))
    except Undelivered as failure:
        problem = failure.problem
    details, status = ({"problem": problem}, "undelivered") if problem else ({}, "")
    log.record("website.webhook_tested", actor, website.name, details, status=status)
    return problem


def backlog(website: Website) -> int:
    return Notification.objects.filter(transport=WebsiteWebhook.name, endpoint=website.name).count()


def last_failure(website: Website) -> Failure | None:
    return Failure.objects.filter(transport=WebsiteWebhook.name, endpoint=website.name).first()
