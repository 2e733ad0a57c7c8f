"""Refreshing a person's tokens once, however many threads and processes need it at that moment.

A provider that rotates refresh tokens takes a second use of one for theft, and ends the grant. So
whoever takes the row's lease asks the provider, and the others watch the row for the outcome.
"""

import time
from dataclasses import asdict, replace
from datetime import timedelta

from django.db import InterfaceError, InternalError, OperationalError, connection
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_noop

from tools_admin.exceptions import Unavailable
from tools_admin.lib import threads
from tools_admin.models import Credential, Registration
from tools_admin.sources import oauth
from tools_admin.sources.personal import provider, store
from tools_admin.sources.personal.provider import Tokens

# Longer than the two requests that a refresh can take.
LEASE = timedelta(seconds=2 * oauth.TIMEOUT + 10)
POLL_SECONDS = 0.05
SAVING_SECONDS, SAVING_PAUSE_SECONDS = 300, 0.2


def once(row: Credential, tokens: Tokens, attempt: str = "") -> None:
    """Return when the row has changed: it has new tokens, or it is lost or gone.

    Raise `Unavailable` if the provider cannot say, which leaves the row as it was. `attempt` names
    the one in which the service refused the tokens, if that is the reason.
    """
    now = timezone.now()
    is_free = Q(lease_until=None) | Q(lease_until__lte=now)
    while not store.unchanged(row).filter(is_free).update(lease_until=now + LEASE):
        if wait_for_holder(row):
            return
        now = timezone.now()
        is_free = Q(lease_until__lte=now)
    try:
        ask(row, tokens, attempt)
    except BaseException:
        store.unchanged(row).filter(lease_until=now + LEASE).update(lease_until=None)
        raise


def wait_for_holder(row: Credential) -> bool:
    """True when the row has changed, and False when the holder has died and its lease lapsed."""
    while found := store.unchanged(row).values_list("lease_until").first():
        if found[0] is None:  # It failed. The others do not queue up behind a dead endpoint.
            raise Unavailable(
                gettext_noop("The service's token endpoint did not renew the user's token.")
            )
        if found[0] <= timezone.now():
            return False
        threads.release_connection()
        time.sleep(POLL_SECONDS)
    return True


def ask(row: Credential, tokens: Tokens, attempt: str) -> None:
    assert tokens.provider
    threads.release_connection()
    try:
        new = provider.refresh(tokens.provider, tokens.refresh_token)
    except oauth.Refused as refusal:
        if provider.blames_client(refusal) and tokens.provider.registration:
            Registration.objects.filter(pk=tokens.provider.registration).delete()
        elif not provider.ends_grant(refusal):
            raise
        store.lose(row, f"The provider refused to refresh it ({refusal.code}).")
        return
    new = replace(new, replaced_in=attempt, replaced_at=time.time())
    if not keep(row, new) and not Credential.objects.filter(user=row.user_id, source=row.source_id):
        threads.release_connection()
        provider.revoke(new)  # The person disconnected meanwhile, which revoked only the old ones.


def keep(row: Credential, new: Tokens) -> bool:
    """False if the row has changed. It waits out an outage, since the old tokens are spent."""
    values, deadline = Credential.encrypt(asdict(new)), time.monotonic() + SAVING_SECONDS
    while True:
        try:
            return bool(store.unchanged(row).update(encrypted_values=values, lease_until=None))
        except (OperationalError, InterfaceError, InternalError):
            if time.monotonic() > deadline:
                raise
            connection.close()
            time.sleep(SAVING_PAUSE_SECONDS)
