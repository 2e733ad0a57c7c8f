"""What one approver's message about a request should say now."""

from collections.abc import Iterator
from dataclasses import replace

from django.urls import reverse
from django.utils.translation import gettext as _

from agentsite.messengers.details import Details
from agentsite.messengers.literal import row
from agentsite.messengers.models import Card
from agentsite.messengers.service import Button, Line, Message, Service, Span
from chat.actions import fetching
from chat.calls import progress
from chat.models import Call, approval_queue
from chat.runtime import site_url
from tools_admin.models import User

APPROVE, REJECT = "a", "r"


def is_allowed(call: Call) -> bool:
    return bool(call.tool and call.tool.decide_in_messengers)


def waits_for(staff: User, call: Call) -> bool:
    """As staff. Their own confirmations are given in their chat."""
    return approval_queue.waiting_for(staff).filter(pk=call.pk, awaiting="staff").exists()


def button_data(service: Service, card: Card, verb: str) -> str:
    """Where the digest is cut short, over 200 bits of it are left."""
    return f"{verb}:{card.presses}:{card.digest}"[: service.button_size]


def message_for(service: Service, card: Card, headline: str, *, fits: bool = True) -> Message:
    """`headline` is the one for as long as the request waits for this person."""
    call, staff = card.call, card.link.user
    link = site_url.of_site() + reverse("request", args=[call.pk])
    if not Call.objects.filter(approval_queue.overseen_by(staff), pk=call.pk).exists():
        return Message(call.title, link, [[Span(_("This is no longer yours to decide."))]])
    is_open = card.digest == call.digest and waits_for(staff, call)
    client = [row(_("Outside agent"), call.client_name)] if call.via else []
    brief = Message(headline if is_open else call.title, link, [*client, *standing(card)])
    if not is_allowed(call):
        return brief
    if not fits:
        note = [Span(_("It is too long to show here. Open it in the console."))]
        return replace(brief, lines=[*brief.lines, note])
    details, buttons = Details(call), []
    lines = [*details.lines, *brief.lines]
    if is_open and details.hides_more:
        lines.append([Span(_("Part of it is masked here. Decide it in the console."))])
    elif is_open:
        buttons = [Button(_("Reject"), button_data(service, card, REJECT), is_approval=False)]
        if fetching.sent_by(call):
            lines.append([Span(_("It sends a file. Look at that and approve it in the console."))])
        else:
            approve = Button(_("Approve"), button_data(service, card, APPROVE), is_approval=True)
            buttons.insert(0, approve)
    return replace(brief, lines=lines, buttons=buttons, has_arguments=True)


def standing(card: Card) -> Iterator[Line]:
    """Who has decided, and what has come of it. Comments stay in the console."""
    call = card.call
    decisions = list(call.decisions.filter(void=False, role="staff").select_related("actor"))
    if card.digest != call.digest:
        yield [Span(_("The request has changed since this message was sent."))]
    for decision in decisions:
        yield row(
            _("Approved by") if decision.approved else _("Rejected by"), decision.actor.username
        )
    if not call.awaiting:
        yield [Span(_("Status"), "bold"), Span(f": {call.status_label}")]
    elif decisions or call.awaiting != "staff":
        yield [Span(progress.of(call))]
