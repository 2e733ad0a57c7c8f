"""A messenger as a transport of the outbox: it sends cards, updates them and clears them."""

from dataclasses import asdict

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from agentsite.messengers import cards, links
from agentsite.messengers.models import Card, Link
from agentsite.messengers.service import Message, Place, Service, TooLong
from audit import log
from chat.models import Notification
from chat.models.notifications import Kind
from chat.notifications import contacts, delivery, staff_wording
from chat.notifications.transport import Obsolete, Receipt, Target, Transport, Undelivered
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.models import User

# An endpoint of its own, so that no request waits behind a great many erased ones.
CLEARING = "clearing"


class Messenger(Transport):
    follows_calls = True

    def __init__(self, service: Service) -> None:
        self.service, self.name = service, service.name

    def targets(self, news: Notification, people: QuerySet[User]) -> list[Target]:
        if not (self.service.is_on and news.is_for_staff):
            return []
        linked = links.working(self.service).filter(user__in=people.values("pk"))
        return [Target(link.user) for link in linked]

    def send(self, notification: Notification) -> Receipt | None:
        if notification.endpoint == CLEARING:
            self.clear(notification)
            return None
        if not (link := links.working(self.service).filter(user=notification.recipient).first()):
            raise Obsolete
        with translation.override(contacts.language_of(link.user)):
            words = staff_wording.of(notification)
            if notification.kind not in {Kind.REQUESTED, Kind.REMINDER}:
                self.service.post(link.account, Message(words.headline, words.link))
                return None
            card = card_of(notification, link)
            try:
                self.show(card, cards.message_for(self.service, card, words.headline))
            except TooLong:
                self.show(card, cards.message_for(self.service, card, words.headline, fits=False))
        return {"card": card.pk}

    def show(self, card: Card, message: Message) -> None:
        if card.shown == (shown := digest(asdict(message))):
            return
        if card.pk:
            self.service.edit(Place(card.chat, card.message), message)
        else:
            place = self.service.post(card.link.account, message)
            card.chat, card.message = place.chat, place.message
        card.shown, card.buttons = shown, [button.data for button in message.buttons]
        card.had_arguments |= message.has_arguments
        if not save(card):  # Its link or its conversation went while it was being sent.
            ask_to_clear(card)
            raise Obsolete

    def clear(self, notification: Notification) -> None:
        receipt = notification.receipt
        if not (self.service.is_on and receipt["realm"] == self.service.bot.realm):
            raise Obsolete
        with translation.override(receipt["language"]):
            message = Message(_("The details of this request have been removed."))
        try:
            self.service.edit(Place(receipt["chat"], receipt["message"]), message)
        except Undelivered as failure:
            if not failure.is_final and notification.tries <= len(delivery.RETRY_SECONDS):
                raise
            details = {"problem": failure.problem}
            log.record("message.not_cleared", log.SYSTEM, self.name, details, status="undelivered")


def card_of(notification: Notification, link: Link) -> Card:
    assert notification.call
    if not notification.receipt:
        return Card(link=link, call=notification.call, digest=notification.call.digest)
    if not (card := link.cards.filter(pk=notification.receipt["card"]).first()):
        raise Obsolete
    card.call = notification.call
    return card


def save(card: Card) -> bool:
    """But for its count of presses, which may have gone up meanwhile."""
    if card.pk:
        fields = {name: getattr(card, name) for name in ["shown", "buttons", "had_arguments"]}
        return bool(Card.objects.filter(pk=card.pk).update(**fields))
    try:
        with transaction.atomic():
            card.save()
    except IntegrityError:
        return False
    return True


def ask_to_clear(card: Card) -> None:
    """This row of the outbox refers to nothing, and so outlasts what is being erased."""
    if card.had_arguments:
        link, place = card.link, Place(card.chat, card.message)
        Notification.objects.create(
            kind=Kind.REQUESTED,
            transport=link.service,
            endpoint=CLEARING,
            due_at=timezone.now(),
            receipt={
                "realm": link.realm,
                "language": contacts.language_of(link.user),
                **asdict(place),
            },
        )
