"""A press of Approve or Reject, from a sender whom the service has vouched for."""

from dataclasses import dataclass

from django.db.models import F
from django.utils import translation
from django.utils.translation import gettext as _

from agentsite.messengers import cards, links
from agentsite.messengers.models import Card, Link
from agentsite.messengers.service import Place, Service
from audit import log, masking
from chat.actions import approvals
from chat.exceptions import Conflict, Forbidden, Refused
from chat.models import Call, approval_queue
from chat.notifications import contacts, outbox


@dataclass(frozen=True)
class Outcome:
    words: str
    is_done: bool = False


def press(service: Service, account: str, place: Place, data: str) -> Outcome:
    subject = f"a button in {service.title}"
    if not (link := links.working(service).filter(account=account).first()):
        log.record_denial(log.VISITOR, subject, "the sender is not linked")
        return Outcome(_("This account is not linked to a member of staff, so nothing was done."))
    with translation.override(contacts.language_of(link.user)):
        if not (card := link.cards.filter(chat=place.chat, message=place.message).first()):
            log.record_denial(link.user, subject, "not a message that was sent to them")
            return Outcome(_("This message was not sent to you, or its request is gone."))
        try:
            return Outcome(decide(service, link, card, data), is_done=True)
        except Refused as refusal:
            outbox.call_changed(card.call)  # Its buttons are out of date.
            # The reason can quote an argument.
            return Outcome(masking.mask_for(card.call.conversation_id)(str(refusal)))


def decide(service: Service, link: Link, card: Card, data: str) -> str:
    staff, call, verb = link.user, card.call, data.partition(":")[0]
    # A Telegram client can send any data, also that of a button that the card does not have.
    is_offered = data in card.buttons and data == cards.button_data(service, card, verb)
    unpressed = Card.objects.filter(pk=card.pk, presses=card.presses)
    is_fresh = is_offered and unpressed.update(presses=F("presses") + 1)
    if not Call.objects.filter(approval_queue.overseen_by(staff), pk=call.pk).exists():
        log.record_denial(staff, f"request {call.pk}", "not theirs to decide")
        raise Forbidden(_("This is no longer yours to decide."))
    if not cards.is_allowed(call):
        log.record_denial(staff, f"request {call.pk}", f"not to be decided in {service.title}")
        raise Forbidden(_("Requests of this tool are decided in the console."))
    # Before the action, which would let the first of two approvers take it back.
    approvals.check_is_their_turn(staff, call)
    if card.digest != call.digest:
        raise Conflict(_("This request has changed since you saw it. Look at it again."))
    if not is_fresh:
        raise Conflict(_("This button has been used, or is out of date. Nothing was done."))
    if verb == cards.REJECT:
        approvals.reject(staff, call.pk, digest=card.digest, via=service.name)
        return _("You have rejected it.")
    awaited = approvals.approve(staff, call.pk, card.digest, via=service.name)
    return (
        _("You have approved it. It waits for someone else.")
        if awaited
        else _("You have approved it.")
    )
