"""Keeping guesses at passwords and codes slow, without letting a guesser shut the owner out.

A browser that the user has been signed in with has a count of its own, which no other can use up.
"""

import ipaddress
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from agentsite.accounts import known_browsers
from agentsite.accounts.models import Attempt
from audit import log
from audit.chain import keyed_digest
from tools_admin.models import User

FIVE_MINUTES, HOUR = timedelta(minutes=5), timedelta(hours=1)


@dataclass(frozen=True)
class Limit:
    counter: str
    most: int = 10
    period: timedelta = FIVE_MINUTES

    @property
    def key(self) -> str:
        """People type passwords into the name field, so what is counted is not kept as it is."""
        return keyed_digest("attempt", self.counter)


def on_passwords(request: Any, name: str) -> list[Limit]:
    """Among unknown browsers, one address can use up only a part of what all may try."""
    user = User.objects.filter(username=name).first()
    if user and (mark := known_browsers.known_mark(request, user)):
        return [Limit(f"password in {mark}")]
    from_here = f"password from {network_of(request)} for {name}"
    return [Limit(from_here), Limit(from_here, 20, HOUR), Limit(f"password for {name}", 100, HOUR)]


def on_codes(request: Any, user: User) -> list[Limit]:
    """Whoever guesses codes knows the password, so a new password starts a new count."""
    return [Limit(f"code in {known_browsers.known_mark(request, user) or user.password}")]


def network_of(request: Any) -> str:
    """A proxy on a private address is believed. A lie gains no more than all addresses may try."""
    with suppress(ValueError):
        address = ipaddress.ip_address(request.META.get("REMOTE_ADDR", ""))
        if address.is_private and (forwarded := request.headers.get("X-Forwarded-For")):
            address = ipaddress.ip_address(forwarded.rpartition(",")[2].strip())
        if isinstance(address, ipaddress.IPv6Address):
            return str(address.ipv4_mapped or ipaddress.ip_network((address, 64), strict=False))
        return str(address)
    return "nowhere"


def count_attempt(limits: Sequence[Limit]) -> list[Attempt]:
    """Counted before it is checked, so that guesses sent all at once get no further."""
    refuse_past(limits)  # First without the lock, which a flood would hold.
    Attempt.objects.filter(at__lt=timezone.now() - HOUR).delete()
    keys = {limit.key for limit in limits}
    with log.locked(*keys):
        refuse_past(limits)
        return [Attempt.objects.create(key=key) for key in keys]


def forgive(attempts: Sequence[Attempt]) -> None:
    Attempt.objects.filter(pk__in=[one.pk for one in attempts]).delete()


def refuse_past(limits: Sequence[Limit]) -> None:
    for limit in limits:
        recent = Attempt.objects.filter(key=limit.key, at__gt=timezone.now() - limit.period)
        if recent.count() >= limit.most:
            raise ValidationError(
                _(
                    "Too many wrong tries. Try again later, use a browser that you have "
                    "signed in with before, or set a new password."
                )
            )
