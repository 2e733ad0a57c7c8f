"""Whether mail would reach a person, in which language, and how they turn it off."""

from typing import Any

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils.crypto import constant_time_compare

from audit import log
from audit.chain import keyed_digest
from chat.models import Contact, Turn
from chat.runtime import site_url
from tools_admin.models import User


def of(person: User) -> Contact:
    return Contact.objects.filter(pk=person.pk).first() or Contact(user_id=person.pk)


def note(person: User, **fields: Any) -> bool:
    """Return whether that changed anything."""
    stored = of(person)
    if all(getattr(stored, name) == value for name, value in fields.items()):
        return False
    Contact.objects.update_or_create(user_id=person.pk, defaults=fields)
    return True


def would_reach(person: User) -> bool:
    """Whether this customer is mailed about what they have not seen.

    An account of the site's own has no address but one that can be trusted with a password link:
    an administrator gave it, its owner proved it to sign up, or their provider has verified it.
    """
    if not (settings.AGENTSITE_EMAIL_URL and person.email and person.is_active):
        return False
    contact = of(person)
    if not (website := person.website):
        return contact.wants_mail
    has_a_page = website.enabled and bool(website.settings.chat_page)
    return contact.wants_mail and contact.is_vouched_for and has_a_page


def language_of(person: User) -> str:
    turns = Turn.objects.filter(user=person).order_by("created_at")
    chatted_in = turns.values_list("language", flat=True)
    return of(person).language or chatted_in.last() or settings.LANGUAGE_CODE


def sender_for(person: User) -> str:
    """The name by which they know us, on one line."""
    website = person.website
    name = website.settings.title or website.name if website else settings.AGENTSITE_NAME
    return " ".join(name.split())


@transaction.atomic
def set_wants_mail(person: User, *, wanted: bool) -> None:
    if note(person, wants_mail=wanted):
        log.record("user.mail_switched", person, person.username, status="on" if wanted else "off")


def opt_out_key(person: User) -> str:
    """It works for as long as the address is theirs, and does nothing but switch mail."""
    return keyed_digest("opt-out", f"{person.pk} {person.email}")[:32]


def opt_out_link(person: User) -> str:
    return site_url.of_site() + reverse("opt_out", args=[person.pk, opt_out_key(person)])


def opting_out(user_id: int, key: str) -> User | None:
    person = User.objects.exclude(email="").filter(pk=user_id).first()
    return person if person and constant_time_compare(key, opt_out_key(person)) else None
