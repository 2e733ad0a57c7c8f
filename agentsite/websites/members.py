"""The accounts of a website's people. Their names hold a colon, which no other username can."""

import re
import secrets

from django.utils.translation import gettext as _

from agentsite.websites import identity
from audit import log
from audit.lib import sql
from chat.notifications import contacts
from tools_admin.access import people
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.definitions.website import VISITORS
from tools_admin.models import User, Website

WEBSITE = log.NotAUser("website")
READABLE = re.compile(r"[\w.@+|-]{1,80}", re.ASCII)


def username_for(website: Website, subject: str) -> str:
    shown = subject if READABLE.fullmatch(subject) else f"#{digest(subject)[:32]}"
    return f"{website.name}:{shown}"


def seen(website: Website, claims: identity.Claims) -> User:
    """The person whom the claims are about, made or brought up to date. Call it in a transaction.

    It locks only this person, so sign-ins never wait for each other.
    """
    subject, email = claims["sub"], identity.email_in(claims)
    attributes = identity.attributes_in(claims, website.settings)
    own = {"website": website, "subject": subject, "username": username_for(website, subject)}
    sql.lock(f"person {own['username']}")
    if not (person := User.objects.select_for_update(no_key=True).filter(**own).first()):
        person = User(**own, email=email, attributes=attributes)
        create(person, list(website.groups.values_list("pk", flat=True)))
    if not person.is_active:
        raise identity.Refusal(_("This account is deactivated."))
    if (person.email, person.attributes) != (email, attributes):
        with people.recording(WEBSITE, person):
            person.email, person.attributes = email, attributes
            person.save(update_fields=["email", "attributes"])
    contacts.note(person, is_vouched_for=identity.vouches_for_email(claims))
    return person


def new_visitor(website: Website, network: str) -> User:
    name = website.visitor_prefix + secrets.token_hex(8)
    visitor = User(website=website, username=name, network=network)
    return create(visitor, [people.group_named(WEBSITE, VISITORS).pk])


def create(person: User, groups: list[int]) -> User:
    with people.recording(WEBSITE, person):
        person.set_unusable_password()
        person.save()
        person.groups.add(*groups)
    return person
