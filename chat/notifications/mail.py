"""Mail to staff, and sending any notification as a letter."""

from email.utils import parseaddr
from smtplib import SMTPRecipientsRefused, SMTPResponseException

from django.conf import settings
from django.core.mail import EmailMessage
from django.db.models import QuerySet
from django.utils import translation

from chat.models import Notification
from chat.notifications import contacts, staff_wording
from chat.notifications.transport import Obsolete, Target, Transport, Undelivered
from tools_admin.lib import threads
from tools_admin.models import User


class StaffMail(Transport):
    name = "mail"

    def targets(self, news: Notification, people: QuerySet[User]) -> list[Target]:
        if not (settings.AGENTSITE_EMAIL_URL and news.is_for_staff):
            return []
        return [Target(person) for person in people.exclude(email="")]

    def send(self, notification: Notification) -> None:
        person = notification.recipient
        if not (settings.AGENTSITE_EMAIL_URL and person and person.email):
            raise Obsolete
        with translation.override(contacts.language_of(person)):
            words = staff_wording.of(notification)
        text = "\n".join([*words.lines, words.link])
        send(notification, EmailMessage(words.headline, text, to=[person.email]))


def own_address() -> str:
    return parseaddr(settings.DEFAULT_FROM_EMAIL)[1]


def send(notification: Notification, letter: EmailMessage) -> None:
    """Every try has the same Message-ID, by which mailboxes drop a second copy."""
    domain = own_address().rpartition("@")[2].encode("idna").decode()
    letter.extra_headers["Message-ID"] = f"<{notification.pk}@{domain}>"
    letter.extra_headers["Auto-Submitted"] = "auto-generated"
    threads.release_connection()
    try:
        letter.send()
    except SMTPRecipientsRefused as refusal:
        [(code, _said)] = refusal.recipients.values()
        raise Undelivered(f"SMTP {code}", is_final=code >= 500) from None
    except SMTPResponseException as refusal:
        raise Undelivered(f"SMTP {refusal.smtp_code}") from None
