"""Sessions: the bearer tokens that a website's people and visitors chat with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from agentsite.accounts import tokens
from agentsite.websites import identity, members
from audit import log
from audit.lib import sql
from audit.lib.digests import keyed_digest
from chat.actions import carry_over
from chat.billing import rates, visitor_limits
from chat.exceptions import Forbidden
from chat.runtime import events
from tools_admin.models import User, Website

VISITOR_LIFE = timedelta(days=30)
MOST_A_MINUTE = 60
# Past this a person's oldest session ends, so that many tabs never shut them out.
MOST_AT_ONCE = 100


@dataclass(frozen=True)
class Session:
    token: str
    expires_at: datetime
    user: User

    @property
    def expires_in(self) -> int:
        """In seconds, for a browser, whose clock may be wrong."""
        return int((self.expires_at - timezone.now()).total_seconds())

    @property
    def person(self) -> str:
        """The same for the same person, and says nothing of who or how many they are."""
        return keyed_digest("person", str(self.user.pk))[:32]


def sign_in(website: Website, jwt: str, visitor_token: str = "") -> Session:
    claims = identity.verify(website, jwt)
    with holding(website) as website:
        person = members.seen(website, claims)
        make_room(person)
        session = begin(person, datetime.fromtimestamp(claims["exp"], UTC))
    if visitor_token:
        take_over(person, visitor_token)
    return session


def visit(website: Website, network: str) -> Session:
    """`network` is the address that the request came from. Only a keyed digest of it is kept."""
    network = keyed_digest("visitor", f"{website.pk} {network}")
    check_visit(website, network)  # First without a transaction, which a flood would hold.
    with holding(website) as website:
        visitor_limits.lock(network)
        check_visit(website, network)
        return begin(members.new_visitor(website, network), timezone.now() + VISITOR_LIFE)


def check_visit(website: Website, network: str) -> None:
    identity.check_is_on(website)
    if not website.settings.visitors:
        raise identity.Refusal(_("This website takes no visitors, so a token is required."))
    visitor_limits.check_new_visitor(website, network)


@contextmanager
def holding(website: Website) -> Iterator[Website]:
    """A transaction in which the website stays as it now is. Any number can hold it at once."""
    with log.locked():
        if not sql.is_sqlite():
            sql.rows("SELECT 1 FROM tools_admin_website WHERE id = %s FOR KEY SHARE", website.pk)
        current = Website.objects.get(pk=website.pk)
        identity.check_is_on(current)
        yield current


def make_room(person: User) -> None:
    """The rate is counted in the log, since a session that has ended leaves no row."""
    rates.check_events(MOST_A_MINUTE, "sign_in.done", person)
    if oldest := list(
        person.tokens.order_by("-pk").values_list("pk", flat=True)[MOST_AT_ONCE - 1 :]
    ):
        person.tokens.filter(pk__in=oldest).delete()
        events.access_changed(person.pk)


def begin(user: User, expires_at: datetime) -> Session:
    token = tokens.new()
    user.tokens.create(
        hash=tokens.hashed(token), expires_at=expires_at, last_used_at=timezone.now()
    )
    log.record("sign_in.done", user, user.username)
    return Session(token, expires_at, user)


def take_over(person: User, visitor_token: str) -> None:
    """A token that has ended is no reason to refuse the sign-in: another tab may have used it."""
    if not (visitor := tokens.owner_of(visitor_token)):
        return
    if not visitor.is_visitor or visitor.website_id != person.website_id:
        log.record_denial(person, "a visitor's conversations", "not a visitor of this website")
        return
    carry_over.conversations(visitor, person)
    end(visitor, visitor_token)


def end(user: User, token: str) -> None:
    if not user.website_id:
        raise Forbidden(_("This is an API token and not a session. Revoke it instead."))
    with log.locked():
        if user.tokens.filter(hash=tokens.hashed(token)).delete()[0]:
            log.record("sign_in.ended", user, user.username)
            events.access_changed(user.pk)
