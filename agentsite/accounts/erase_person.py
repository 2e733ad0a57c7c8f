"""Erasing a person. Their row stays, under a pseudonym, because the past refers to it.

It is done in short transactions, with the account last. If it is cut short, doing it again ends it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from allauth.account.models import EmailAddress
from allauth.account.utils import user_pk_to_url_str
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.contrib.admin.models import LogEntry
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.db.models import F, QuerySet
from django.utils.translation import gettext as _

from agentsite.accounts.models import PasswordLink, Token
from agentsite.accounts.pseudonyms import Identity, Tenure
from audit import amendments, chain, log, sealer
from audit.lib import site_time
from audit.lib.text import leaves
from audit.models import Event, Spend
from chat.actions import erasure, former_staff
from chat.billing.report import AMOUNTS
from chat.exceptions import Conflict
from chat.models import (
    Budget,
    BudgetWarning,
    Contact,
    Notification,
    Presence,
    Run,
    Scenario,
    StaffNote,
)
from chat.runtime import locks
from chat.scenarios import store
from tools_admin.access import people, rights
from tools_admin.access.controls import require
from tools_admin.models import AgentVersion, Authorization, Credential, ToolVersion, User
from tools_admin.sources.personal import store as connected


@dataclass(frozen=True)
class Erased:
    """If any conversations are `kept`, the account has only been deactivated."""

    conversations: int
    kept: int = 0
    scenarios: tuple[str, ...] = ()


def why_not(actor: log.Actor, user: User) -> str:
    if people.is_erased(user):
        return _("This person has already been erased.")
    if actor.pk == user.pk:
        return _("Nobody erases their own account. Ask another administrator.")
    if list(rights.administrators()) == [user]:
        return _("This is the last administrator. Appoint another one first.")
    return ""


def erase(actor: log.Actor, user: User) -> Erased:
    require(actor, "change_user")
    # Read first, so that it is whole unless the check below finds that another erasure has ended.
    identity = Identity(user)
    with log.exclusive():
        locks.lock_user(user.pk)  # A message that is being sent is either seen below, or refused.
        user.refresh_from_db()
        if why := why_not(actor, user):
            raise Conflict(why)
        people.deactivate(actor, user)
    connected.disconnect_all(actor, user)
    conversations, kept = erasure.erase_user(actor, user)
    if kept:
        return Erased(conversations, kept)

    scenarios = scenarios_of(identity)
    names = tuple(map(str, scenarios))
    for scenario in scenarios:
        store.remove(log.SYSTEM, scenario)
    end_sessions(user)
    rename_in_notes(identity)
    former_staff.remove_name(user)
    for tenure in identity.tenures:
        rename_in_tables(tenure, identity.pseudonym)

    history, last = {event.number for event in identity.history}, 0
    # Again for what was written meanwhile, so that little is left to read under the lock.
    for _round in range(2):
        since, last = last, last_number()
        numbers = [number for number in naming(identity, since, last) if number not in history]
        amendments.amend_in_batches(numbers, identity.reword, identity.pseudonym)
    with log.exclusive(), people.locked(user):
        user.refresh_from_db()
        if not people.is_erased(user):
            empty_account(user)
            # The account's history is how a second run would know the person's former names.
            rest = sorted({*history, *naming(identity, last, last_number())})
            amendments.amend(rest, identity.reword, identity.pseudonym)
            log.record("user.erased", actor, user.username)
    former_staff.redraw_pages(user)
    erasure.left_in_wal.set()
    erasure.empty_wal()
    return Erased(conversations, scenarios=names)


def last_number() -> int:
    return sealer.sealed().latest("number").number


def scenarios_of(identity: Identity) -> list[Scenario]:
    """Those that were saved from the person's turns, or that name them."""
    sent = Event.objects.filter(actor__in=[*identity.usernames, identity.pseudonym])
    spoke_in = sent.filter(actor_id=identity.id, kind="message.sent").values("conversation")
    own = Scenario.objects.filter(from_conversation__in=spoke_in)
    keys = set(own.values_list("pk", flat=True))
    return [
        scenario
        for scenario in Scenario.objects.select_related("agent").iterator()
        if scenario.pk in keys
        or any(
            identity.surely_named.search(str(text))
            for _name, text in leaves([scenario.name, scenario.content])
        )
    ]


def naming(identity: Identity, since: int, last: int) -> Iterator[int]:
    """The events after `since` that name the person. No one query reads much of the log."""
    for start in range(since, last, chain.SPAN):
        span = Event.objects.filter(number__range=(start + 1, min(start + chain.SPAN, last)))
        for event in chain.in_order(span.filter(identity.may_be_in())):
            if identity.reword(event) != amendments.Wording.of(event):
                yield event.number


def end_sessions(user: User) -> None:
    """Also one that has expired, or that is still waiting for a two-step code."""

    def is_theirs(data: dict[str, Any]) -> bool:
        waiting = data.get("account_login", {}).get("user_pk")
        return data.get(SESSION_KEY) == str(user.pk) or waiting == user_pk_to_url_str(user)

    keys = [one.pk for one in Session.objects.iterator() if is_theirs(one.get_decoded())]
    Session.objects.filter(pk__in=keys).delete()


def within(tenure: Tenure, rows: QuerySet[Any], field: str) -> QuerySet[Any]:
    bounds = {f"{field}__gte": tenure.since, f"{field}__lte": tenure.until}
    return rows.filter(
        **{key: site_time.day_of(at) if field == "day" else at for key, at in bounds.items() if at}
    )


def rename_in_tables(tenure: Tenure, pseudonym: str) -> None:
    """Those that hold a name and not a foreign key."""
    name = tenure.name
    spent = list(within(tenure, Spend.objects.filter(user=name), "day").values_list("pk"))
    for (key,) in spent:
        move_spending(key, pseudonym)
    with log.locked():
        within(tenure, Run.objects.filter(actor=name), "created_at").update(actor=pseudonym)
        for model in (ToolVersion, AgentVersion):
            within(tenure, model.objects.filter(author=name), "created_at").update(author=pseudonym)
            credit = f" by {name}, on top of version "
            for version in model.objects.filter(note__contains=credit):
                note = version.note.replace(credit, f" by {pseudonym}, on top of version ")
                model.objects.filter(pk=version.pk).update(note=note)
        if not tenure.until:
            BudgetWarning.objects.filter(user=name).delete()
        budgets = LogEntry.objects.filter(
            content_type__model="budget", object_repr__startswith=f"{name}: "
        )
        within(tenure, budgets, "action_time").delete()


def rename_in_notes(identity: Identity) -> None:
    """What staff noted about other people's conversations stays, without this person's name."""
    theirs = [
        note
        for note in StaffNote.objects.iterator()
        if note.author_id == identity.id or identity.surely_named.search(note.text)
    ]
    for note in theirs:
        StaffNote.objects.filter(pk=note.pk).update(text=identity.unnamed(note.text))


def move_spending(key: int, pseudonym: str) -> None:
    """Someone who was renamed has two rows for that day, which are added up."""
    with log.locked():
        row = Spend.objects.filter(pk=key).exclude(user=pseudonym)
        for spent in row.select_for_update():
            same = {field: getattr(spent, field) for field in ["day", "purpose", "agent", "model"]}
            amounts = {amount: F(amount) + getattr(spent, amount) for amount in AMOUNTS}
            if Spend.objects.filter(**same, user=pseudonym).update(**amounts):
                row.delete()
            else:
                row.update(user=pseudonym)


def empty_account(user: User) -> None:
    """They stay among a tool's named approvers: a tool that names none is open to any Approver."""
    ways_in = (Token, PasswordLink, Authenticator, SocialAccount, EmailAddress)
    for model in (*ways_in, Authorization, Credential, Budget, Contact, LogEntry):
        model.objects.filter(user=user).delete()
    Notification.objects.filter(recipient=user).delete()
    LogEntry.objects.filter(content_type__model="user", object_id=str(user.pk)).delete()
    for held in (user.groups, user.user_permissions, user.tool_set, user.agent_set):
        held.clear()
    user.denied_tools.clear()
    user.takes_over.clear()
    Presence.objects.filter(staff=user).delete()
    user.username = people.pseudonym(user)
    user.first_name = user.last_name = user.email = ""
    user.attributes, user.last_login = {}, None
    user.website, user.subject, user.network = None, "", ""
    user.is_active = user.is_staff = user.is_superuser = False
    user.set_unusable_password()
    user.save()
