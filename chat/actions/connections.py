"""What a person does about their own accounts at sources. Pages and the API come through here."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from audit import log
from audit.lib import sql
from chat.billing import rates
from chat.calls import call_state, connecting
from chat.engine import turn_state
from chat.exceptions import Invalid, NotFound
from chat.runtime import locks
from tools_admin.access import rights
from tools_admin.exceptions import CannotConnect, NotSetUp
from tools_admin.models import Credential, Source, User
from tools_admin.sources.personal import flow, store

logger = logging.getLogger(__name__)

TOKENS_A_MINUTE = 20
NOT_CONFIRMED = gettext_lazy(
    "It is removed here, but the service did not confirm. Revoke it there as well."
)


@dataclass(frozen=True)
class Listed:
    """A source that a person has connected, or could."""

    source: Source
    connected_at: datetime | None = None
    works: bool = False
    can_connect: bool = True


def listed(user: User) -> list[Listed]:
    usable = sources_of(user)
    found = {source.name: Listed(source) for source in usable}
    for one in store.of_user(user):
        can_connect = one.source in usable
        found[one.source.name] = Listed(one.source, one.connected_at, one.works, can_connect)
    return [found[name] for name in sorted(found)]


def sources_of(user: User) -> set[Source]:
    """Those that the person can connect: the ones that their tools call as them."""
    personal = set(filter(store.is_personal, Source.objects.all()))
    if not personal:
        return set()
    agents = rights.agents_for(user)
    return personal & {tool.source for one in agents for tool in rights.tools_for(user, one.live)}


def connectable(user: User, source: Source | None) -> Source:
    """An administrator may connect any, to list its tools and to try them."""
    is_admin = user.has_perm("tools_admin.change_source")
    if source and store.is_personal(source) and (is_admin or source in sources_of(user)):
        return source
    raise NotFound(_("You have no such service to connect."))


@contextmanager
def refusing(user: User) -> Iterator[None]:
    """A fault in a source's settings is named only to someone who can mend it, and in the log."""
    try:
        yield
    except CannotConnect as error:
        if isinstance(error, NotSetUp) and not user.has_perm("tools_admin.change_source"):
            logger.warning("An account could not be connected: %s", error)
            why = _("Nothing was connected, because of a problem on our side. Try again later.")
            raise Invalid(why) from None
        raise Invalid(str(error)) from None


def begin(user: User, source: Source, redirect_uri: str) -> tuple[str, str]:
    with refusing(user):
        return flow.begin(user, source, redirect_uri)


def finish(user: User, state: str, params: Mapping[str, str]) -> None:
    with refusing(user):
        resume_calls(user, flow.finish(user, state, params))


def give_token(user: User, source: Source, token: str) -> None:
    rates.check_events(TOKENS_A_MINUTE, "account.connected", user)
    with refusing(user):
        store.save_token(user, source, token)
    resume_calls(user, source)


def resume_calls(user: User, source: Source) -> None:
    """Call it once the credential is committed. See `connecting.is_missing` for the lock."""
    with transaction.atomic():
        locks.lock_user(user.pk)
        waiting = list(connecting.waiting_for(user, source))
    for found in waiting:
        with suppress(NotFound), turn_state.locked_call(found) as call:
            if call.awaits_connection:
                connecting.carry_on(call)
                turn_state.resume_after(call)


def sweep_waiting_calls() -> None:
    """A job of the sweeper, for calls that no click on Connect is going to wake."""
    if not sql.exists("chat_call", "status = 'waiting' AND awaiting = 'auth'"):
        return
    waiting = connecting.waiting()
    for source in Source.with_removed.filter(pk__in=waiting.values("version__source")):
        if source.removed_at or not store.is_personal(source):
            cancel_calls(source)
    # The process that took a credential may have died before it resumed its calls.
    own = waiting.filter(user=OuterRef("user"), version__source=OuterRef("source"))
    held = Credential.objects.filter(Exists(own)).exclude(encrypted_values="")
    for row in held.select_related("user", "source"):
        if store.works(row, row.source):
            resume_calls(row.user, row.source)


def cancel_calls(source: Source) -> None:
    """They were to run with their users' accounts, so they do not go on with any other."""
    for found in connecting.waiting().filter(version__source=source):
        with suppress(NotFound), turn_state.locked_call(found) as call:
            if call.awaits_connection:
                call_state.end(call, connecting.no_longer_possible(call))
                turn_state.resume_after(call)


def disconnect(actor: log.Actor, user: User, source: Source | None) -> bool:
    """False if the provider did not confirm. A second click does nothing, and is no error."""
    return not source or store.disconnect(actor, user, source)
