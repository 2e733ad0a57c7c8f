"""Mail to a customer who has not seen what staff did. It says that there is news, and where."""

from datetime import datetime, timedelta
from email.utils import formataddr
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chat.models import Conversation, Notification
from chat.models.notifications import Kind
from chat.notifications import contacts, mail
from chat.notifications.transport import Obsolete, Postponed, Receipt, Target, Transport
from chat.runtime import site_url
from tools_admin.models import User

# For this long, further replies need no mail of their own, unless the customer has been back.
ONE_MAIL_FOR = timedelta(days=1)
SENTENCES = {
    Kind.MESSAGE: gettext_lazy("A member of staff has written to you."),
    Kind.APPROVED: gettext_lazy("Your request was approved."),
    Kind.REJECTED: gettext_lazy("Your request was declined."),
    Kind.NEEDS_CONFIRMATION: gettext_lazy("A request is waiting for you to confirm it."),
    Kind.NEEDS_CONNECTION: gettext_lazy("A request is waiting for you to connect your account."),
    Kind.EXPIRED: gettext_lazy("Your request expired before it was decided."),
    Kind.SETTLED: gettext_lazy("Staff have checked what became of your request."),
    Kind.ENDED: gettext_lazy("You can now see how your request went."),
}


class CustomerMail(Transport):
    name = "customer_mail"
    # Whoever has not seen the news by then is away.
    delay = timedelta(minutes=2)

    def targets(self, news: Notification, people: QuerySet[User]) -> list[Target]:
        if news.is_for_staff or not settings.AGENTSITE_EMAIL_URL:
            return []
        return [Target(person) for person in people if contacts.would_reach(person)]

    def send(self, notification: Notification) -> Receipt | None:
        """The oldest row of a conversation speaks for the others, whichever worker has them."""
        conversation = notification.conversation
        assert conversation
        person, rows = conversation.user, unseen_in(conversation)
        news = [row for row in rows if not row.receipt]
        if notification not in news or not contacts.would_reach(person):
            raise Obsolete
        if notification != news[0]:  # That one has to find this one here when its turn comes.
            raise Postponed
        kinds, has_had_one = [Kind(row.kind) for row in news], len(news) < len(rows)
        if has_had_one and set(kinds) == {Kind.MESSAGE}:
            raise Obsolete
        turn = conversation.last_turn()
        with translation.override(turn.language if turn else contacts.language_of(person)):
            letter = letter_to(person, conversation, kinds)
        mail.send(notification, letter)
        with transaction.atomic():
            told = [row.pk for row in news]
            rows_of(conversation).filter(pk__in=told).exclude(pk=notification.pk).delete()
            rows_of(conversation).filter(due_at=None, created_at__lt=long_ago()).delete()
        return {"mailed": True} if Kind.MESSAGE in kinds else None


def rows_of(conversation: Conversation) -> QuerySet[Notification]:
    return conversation.notifications.filter(transport=CustomerMail.name)


def long_ago() -> datetime:
    return timezone.now() - ONE_MAIL_FOR


def seen(conversation: Conversation) -> None:
    rows_of(conversation).delete()


def unseen_in(conversation: Conversation) -> list[Notification]:
    """News and recent receipts, oldest first. Whoever has written since has seen what was there."""
    if conversation.is_deleted or not conversation.is_unread:
        return []
    rows = rows_of(conversation).exclude(due_at=None, created_at__lt=long_ago())
    if said := conversation.messages.filter(role="user").last():
        rows = rows.filter(created_at__gt=said.created_at)
    return list(rows.order_by("created_at", "pk"))


def link_to(conversation: Conversation, person: User) -> str:
    """A website's person can sign in nowhere but there."""
    if not person.website:
        return site_url.of_site() + reverse("conversation", args=[conversation.pk])
    page = person.website.settings.chat_page
    if "{conversation}" in page:
        return page.replace("{conversation}", str(conversation.pk))
    parts, for_the_widget = urlsplit(page), f"agentsite_chat={conversation.pk}"
    return parts._replace(query=f"{parts.query}&{for_the_widget}".lstrip("&")).geturl()


def letter_to(person: User, conversation: Conversation, kinds: list[Kind]) -> EmailMessage:
    sender, opt_out = contacts.sender_for(person), contacts.opt_out_link(person)
    if set(kinds) == {Kind.MESSAGE}:
        subject = _("%s: you have a new message") % sender
    else:
        subject = _("%s: there is news of your request") % sender
    paragraphs = [
        "\n".join(str(SENTENCES[kind]) for kind in dict.fromkeys(kinds)),
        _("Open your chat with %s to see it:") % sender + f"\n{link_to(conversation, person)}",
        _("Replies to this mail do not reach the chat. To stop such mail:") + f"\n{opt_out}\n",
    ]
    headers = {
        "List-Unsubscribe": f"<{opt_out}>",
        "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
    }
    origin = formataddr((sender, mail.own_address())) if person.website else None
    return EmailMessage(subject, "\n\n".join(paragraphs), origin, [person.email], headers=headers)
