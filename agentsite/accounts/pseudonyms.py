"""What the audit log has called a person, and how its events read without that."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db.models import Max, Q

from audit import chain, masking, sealer
from audit.amendments import Wording
from audit.lib.text import as_text, map_strings
from audit.lib.value_search import RECOGNISABLE_LENGTH, UNMISTAKABLE_LENGTH
from audit.models import Event
from tools_admin.access import people
from tools_admin.access.sensitive_attributes import ACCOUNT_EVENTS
from tools_admin.models import User

ERASED = "[erased]"
PERSONAL_FIELDS = ["first_name", "last_name", "email", "attributes"]
ABOUT_AN_ACCOUNT = ("user.", "sign_in.", "token.", "client.", "audit.erased")
ABOUT_A_BUDGET = {"budget.created", "budget.changed", "budget.removed"}
# The events of a conversation whose details name someone other than their actor.
NAMING = ("approval.notified", "conversation.notified", "handoff.passed")
# The details in which staff, or a mail server, may have mentioned someone.
PROSE = {"arguments", "bound", "broke", "error", "problem", "reason", "result", "text", "why"}


@dataclass(frozen=True)
class Tenure:
    """A username, and when it meant this person. Others may have had it before or since."""

    name: str
    since: datetime | None
    until: datetime | None

    def covers(self, name: str, at: datetime) -> bool:
        return (
            name == self.name and (self.since or at) <= at and (not self.until or at < self.until)
        )


def namings(name: str) -> Iterator[tuple[Event, str | None]]:
    """Newest first, each event that gave this name to someone, with the name they had before."""
    events = sealer.sealed().filter(subject=name, kind__in=ACCOUNT_EVENTS)
    for event in events.select_related("payload").order_by("-number"):
        if change := (event.details or {}).get("username"):
            yield event, change["from"]


def tenures_of(user: User) -> Iterator[Tenure]:
    name: str | None = user.username
    given_up = None
    while name:
        until, naming, former = None, None, None
        for event, before in namings(name):
            if not given_up or event.number < given_up.number:
                naming, former = event, before
                break
            until = event.at
        # Whatever the table of users says, the sealed ids show when the name was someone else's.
        acts = Event.objects.filter(Q(at__lt=until) if until else Q(), actor=name)
        last_of_another = acts.exclude(actor_id=user.pk).aggregate(at=Max("at"))["at"]
        starts = [naming.at] if naming else []
        starts += [last_of_another + datetime.resolution] if last_of_another else []
        yield Tenure(name, max(starts, default=None), until)
        name, given_up = former, naming


def pattern_for(words: set[str]) -> re.Pattern[str]:
    """Whole words and addresses only: `ann` is not in `annual` or in `ann@example.com`."""
    either = "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![\w@])(?<!\w[.+-])(?:{either})(?![\w@]|[.+-]\w)", re.IGNORECASE)


class Identity:
    def __init__(self, user: User) -> None:
        self.id, self.pseudonym = user.pk, people.pseudonym(user)
        self.tenures = list(tenures_of(user))
        self.usernames = {tenure.name for tenure in self.tenures}
        events = Event.objects.filter(subject__in=self.usernames, kind__in=ACCOUNT_EVENTS)
        self.history = [one for one in chain.in_order(events) if self.had(one.subject, one.at)]

        account, states = dict.fromkeys(PERSONAL_FIELDS), [people.snapshot(user)]
        for event in self.history:
            changes = event.details or {}
            for side in ["from", "to"]:
                account = account | {field: change[side] for field, change in changes.items()}
                states.append(account)
        names = [(one["first_name"] or "", one["last_name"] or "") for one in states]
        values = {as_text(value) for one in states for value in (one["attributes"] or {}).values()}
        emails = {one["email"] for one in states if "@" in (one["email"] or "")}
        full_names = {f"{first} {last}" for first, last in names if first and last}
        # Such as a phone number, and not such as the name of a plan.
        codes = {v for v in values if len(v) >= UNMISTAKABLE_LENGTH and re.search(r"[\d@]", v)}
        parts = {part for name in names for part in name} | self.usernames
        if user.website_id:  # They chose this name themselves, so it surely names nobody.
            parts |= {(one["attributes"] or {}).get("name", "") for one in states}
        words = {one for one in parts if len(one) >= RECOGNISABLE_LENGTH}
        self.surely_named = pattern_for(emails | full_names)
        self.maybe_named = pattern_for(emails | full_names | codes | words)

    def had(self, name: str, at: datetime) -> bool:
        return any(tenure.covers(name, at) for tenure in self.tenures)

    def renamed(self, name: str, at: datetime) -> str:
        return self.pseudonym if self.had(name, at) else name

    def unnamed(self, content: Any) -> Any:
        def change(text: str) -> str:
            # Around the pseudonym, which a second run must leave as it is.
            parts = text.split(self.pseudonym)
            return self.pseudonym.join(self.maybe_named.sub(self.pseudonym, one) for one in parts)

        return map_strings(content, change)

    def may_be_in(self) -> Q:
        """The events that could name the person."""
        of_no_conversation = Q(conversation=None) | Q(kind__in=[*NAMING, "audit.erased"])
        return Q(actor_id=self.id) | Q(user__in=self.usernames) | of_no_conversation

    def reword(self, event: Event) -> Wording:
        old = Wording.of(event)
        new = replace(
            old,
            actor=self.pseudonym if event.actor_id == self.id else event.actor,
            user=self.renamed(event.user, event.at),
            subject=self.subject_of(event),
        )
        if not old.details or (event.conversation and event.kind not in NAMING):
            return new
        is_theirs = self.pseudonym in (new.subject, new.user)
        if is_theirs and event.kind == "tool.tried":
            return replace(new, details=masking.ERASED)
        if event.kind.startswith(ABOUT_AN_ACCOUNT):
            return replace(new, details=self.emptied(old.details)) if is_theirs else new
        details = {key: self.detail(key, value, event.at) for key, value in old.details.items()}
        return replace(new, details=details)

    def subject_of(self, event: Event) -> str:
        """By the event's kind, since a tool or an agent may have the same name as a user."""
        if event.kind.startswith(ABOUT_AN_ACCOUNT):
            return self.renamed(event.subject, event.at)
        if event.kind in ABOUT_A_BUDGET:
            name, _, period = event.subject.rpartition(" ")
            return f"{self.renamed(name, event.at)} {period}"
        if event.kind.startswith("scenario.") or event.kind == "scenarios.explained":
            return self.unnamed(event.subject)
        return event.subject

    def detail(self, key: str, value: Any, at: datetime) -> Any:
        if key in {"to", "user"} and isinstance(value, str):
            return self.renamed(value, at)
        if key in {"added", "removed"}:
            labels = {f"user:{name}" for name in self.usernames if self.had(name, at)}
            return map_strings(
                value, lambda one: f"user:{self.pseudonym}" if one in labels else one
            )
        return self.unnamed(value) if key in PROSE else value

    def emptied(self, details: dict[str, Any]) -> dict[str, Any]:
        """Of an event about the account. Changes to its rights stay, and that the rest changed."""
        stand_ins = {"username": self.pseudonym} | dict.fromkeys(PERSONAL_FIELDS, ERASED)
        emptied = {
            field: {side: value and stand_ins[field] for side, value in details[field].items()}
            for field in stand_ins
            if field in details
        }
        return details | emptied | ({"name": ERASED} if details.get("name") else {})
