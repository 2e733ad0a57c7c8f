"""What staff read. Arguments and messages are left out: mail and chat rooms leak."""

import re
from dataclasses import dataclass

from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from audit.lib import site_time
from chat.models import Call, Notification
from chat.models.notifications import Kind
from chat.runtime import site_url

HEADLINES = {
    Kind.REQUESTED: gettext_lazy("Approval needed: %s"),
    Kind.REMINDER: gettext_lazy("Reminder: approval needed: %s"),
    Kind.UNKNOWN: gettext_lazy("Outcome needs checking: %s"),
    Kind.ANSWERED: gettext_lazy("The customer has answered: %s"),
    Kind.WAITING: gettext_lazy("A customer is waiting for a person: %s"),
    Kind.PASSED: gettext_lazy("A conversation was passed on: %s"),
    Kind.RETURNED: gettext_lazy("A conversation is back in the inbox: %s"),
    Kind.WRITTEN: gettext_lazy("A customer is waiting for a reply: %s"),
}


@dataclass(frozen=True)
class Wording:
    headline: str
    lines: list[str]
    link: str


def who_asked(call: Call) -> str:
    if not call.via:
        return _("Asked by %s.") % call.user.username
    # A client names itself, and mail readers and chat rooms would make links of its punctuation.
    client = " ".join(re.findall(r"[^\W_]+", call.client_name))
    words = _("Asked by the outside agent “%(client)s”, in the name of %(user)s.")
    return words % {"client": client, "user": call.user.username}


def of(notification: Notification) -> Wording:
    """In the active language."""
    site, kind = site_url.of_site(), Kind(notification.kind)
    if call := notification.call:
        lines = [who_asked(call)]
        if kind != Kind.UNKNOWN and call.expires_at:
            lines.append(_("It expires at %s.") % site_time.written(call.expires_at))
        link = site + reverse("request", args=[call.pk])
        return Wording(HEADLINES[kind] % call.title, lines, link)
    if conversation := notification.conversation:
        lines = [_("The customer is %s.") % conversation.user.username]
        if handoff := conversation.handoffs.filter(status="taken").first():
            lines.append(_("It is with %s.") % handoff.holder)
        link = site + reverse("inbox_conversation", args=[conversation.pk])
        return Wording(HEADLINES[kind] % conversation.agent.name, lines, link)
    link = site + reverse("admin:chat_budget_changelist")
    return Wording(_("Budget warning"), [str(notification.warning)], link)
