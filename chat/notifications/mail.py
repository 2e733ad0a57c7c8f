"""Mail to staff."""

from django.conf import settings
from django.core.mail import send_mail
from django.db.models import QuerySet

from chat.models import Notification
from chat.notifications import staff_wording
from chat.notifications.transport import Obsolete, Target, Transport
from tools_admin.lib import threads
from tools_admin.models import User


class StaffMail(Transport):
    name = "mail"

    def targets(self, news: Notification, people: QuerySet[User]) -> list[Target]:
        if not (settings.AGENTSITE_EMAIL_URL and news.is_for_staff):
            return []
        return [Target(person) for person in people.exclude(email="")]

    def send(self, notification: Notification) -> None:
        if not (settings.AGENTSITE_EMAIL_URL and (person := notification.recipient)):
            raise Obsolete
        words = staff_wording.of(notification)
        threads.release_connection()
        send_mail(words.headline, "\n".join([*words.lines, words.link]), None, [person.email])
