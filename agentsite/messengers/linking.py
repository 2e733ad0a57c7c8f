"""Making a link. A code goes from the site to the bot, and a number from the bot to the site.

With the code alone, a stranger's code sent in good faith, or one's own seen by a stranger, would
make a link. This way each side is shown who the other is, and has to act on that.
"""

import secrets
from datetime import timedelta

from django.conf import settings
from django.db import IntegrityError
from django.db.models import F, QuerySet
from django.utils import timezone, translation
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.translation import gettext as _

from agentsite.accounts.tokens import hashed
from agentsite.messengers import links
from agentsite.messengers.literal import visible
from agentsite.messengers.models import Attempt, Link
from agentsite.messengers.service import Message, Service, Span
from audit import log
from chat.exceptions import Conflict, Forbidden, Invalid
from chat.notifications import contacts
from chat.runtime import site_url
from tools_admin.access import people
from tools_admin.models import User

LIFETIME = timedelta(minutes=10)
MOST_TRIES = 5


def new_code() -> str:
    return secrets.token_hex(12)


def begin(actor: User, service: Service, code: str) -> None:
    """Any earlier code of theirs for this service stops working."""
    if not actor.is_staff:
        raise Forbidden(_("Only staff can link a messenger."))
    with people.locked(actor):
        Attempt.objects.filter(user=actor, service=service.name).delete()
        Attempt.objects.create(
            user=actor,
            service=service.name,
            code_hash=hashed(code),
            expires_at=timezone.now() + LIFETIME,
        )


def attempts_with(service: Service, code: str) -> QuerySet[Attempt]:
    live = Attempt.objects.filter(expires_at__gt=timezone.now(), tries__lt=MOST_TRIES)
    return live.filter(service=service.name, code_hash=hashed(code))


def number_for(attempt: Attempt) -> str:
    """Derived, so that a message that is delivered twice gets the same answer."""
    secret = salted_hmac(__name__, f"{attempt.code_hash} {attempt.account}", algorithm="sha256")
    return f"{int(secret.hexdigest(), 16) % 10**6:06}"


def take_code(service: Service, account: str, name: str, code: str) -> Message:
    """Someone has written to the bot. A code belongs to the first account that sends it."""
    attempts = attempts_with(service, code.strip())
    attempts.filter(account="").update(account=account, name=visible(name.strip())[:200])
    if not (attempt := attempts.filter(account=account).select_related("user").first()):
        words = _(
            "That is not a code, or it is used or too old. "
            "Staff get one on their account page, to link this account."
        )
        return Message(settings.AGENTSITE_NAME, lines=[[Span(words)]])
    with translation.override(contacts.language_of(attempt.user)):
        warning = _(
            "If that account is yours, enter the number on the page that gave you the code. "
            "If someone else gave you the code, stop here. Never tell anyone the number."
        )
        lines = [
            [Span(_("Site") + ": "), Span(site_url.of_site(), "code")],
            [Span(_("Account") + ": "), Span(attempt.user.username, "code")],
            [Span(warning)],
            [Span(number_for(attempt), "code")],
        ]
        return Message(_("Link %s") % service.title, lines=lines)


def finish(actor: User, service: Service, code: str, number: str) -> None:
    attempts = attempts_with(service, code).filter(user=actor).exclude(account="")
    over = Conflict(_("The code is used or too old, or the number was wrong too often."))
    attempt = attempts.first()
    if not (attempt and attempts.update(tries=F("tries") + 1)):
        raise over
    if not constant_time_compare("".join(number.split()), number_for(attempt)):
        log.record_denial(actor, f"link to {service.name}", "wrong number")
        raise Invalid(_("That is not the number that the bot sent."))
    try:
        with people.locked(actor):
            if not Attempt.objects.filter(pk=attempt.pk).delete()[0]:
                raise over
            for earlier in Link.objects.filter(user=actor, service=service.name):
                links.remove(actor, earlier, "replaced")
            link = Link.objects.create(
                user=actor,
                service=service.name,
                realm=service.bot.realm,
                account=attempt.account,
                name=attempt.name,
            )
            links.record("user.messenger_linked", actor, link)
    except IntegrityError:
        raise Conflict(_("That account is linked to another user. Unlink it there.")) from None
