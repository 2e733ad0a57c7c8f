"""The dashboard's alerts: what needs a person now. `CHECKS` lists the functions that find them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Max, Min, Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from audit.models import Event, Spend
from chat.billing import budgets
from chat.billing.report import first_of_last
from chat.dashboard import formatting, latest
from chat.models import Call, Handoff, HandoffStatus, Turn, approval_queue, inbox
from tools_admin.access import rights
from tools_admin.catalog.agents import unfit_to_prefetch
from tools_admin.models import Agent, Tool, User
from tools_admin.search import embedder

NAMES_SHOWN = 5
LONG_IN_THE_QUEUE = timedelta(minutes=1)
LONG_FOR_A_PERSON = timedelta(minutes=10)
FAILURES_THAT_MATTER, SHARE_THAT_MATTERS = 3, 0.2
UNPRICED_DAYS = 7
TONES = ["urgent", "soon", "sometime"]


@dataclass
class Item:
    tone: str  # One of TONES.
    title: str
    count: int
    detail: str
    link: str
    # The things concerned, each with a link of its own.
    names: list[tuple[str, str]] = field(default_factory=list)

    @property
    def first_names(self) -> list[tuple[str, str]]:
        return self.names[:NAMES_SHOWN]


def url(name: str, *args: Any, **query: Any) -> str:
    return reverse(name, args=args, query=query)


def hours_ago(hours: int) -> datetime:
    return timezone.now() - timedelta(hours=hours)


def oldest_of(waiting: QuerySet[Any], since: str = "created_at") -> tuple[int, str]:
    """How many there are, and in words how long the first has waited."""
    found = waiting.aggregate(count=Count("pk"), first=Min(since))
    age = (timezone.now() - found["first"]).total_seconds() if found["count"] else 0
    return found["count"], _("The oldest has waited %s.") % formatting.duration(age)


def of_events(tone: str, title: str, detail: str, events: QuerySet[Event]) -> Iterator[Item]:
    """One alert for these events, counted by agent. Each link opens the latest one's trace."""
    agents = events.values_list("subject").annotate(count=Count("at"), turn_id=Max("turn"))
    names, total = [], 0
    for agent, count, turn in agents.order_by("-count", "subject"):
        link = url("audit:trace", turn) if turn else url("audit:events", tool=agent)
        names.append((f"{agent} ({count})", link))
        total += count
    if names:
        yield Item(tone, title, total, detail, names[0][1], names)


def of_catalog(tone: str, title: str, detail: str, found: QuerySet[Any]) -> Iterator[Item]:
    kind = found.model._meta.model_name
    if count := found.count():
        first = found.order_by("name").values_list("name", "pk")[:NAMES_SHOWN]
        names = [(name, url(f"catalog:{kind}", key)) for name, key in first]
        yield Item(tone, title, count, detail, names[0][1], names)


def stuck_turns(staff: User) -> Iterator[Item]:
    long_ago = timezone.now() - LONG_IN_THE_QUEUE
    # A live worker renews a lapsed deadline, even when it is too busy to begin the turn.
    unbegun = Q(status="queued", steps=0, created_at__lt=long_ago)
    stuck = Turn.objects.filter(
        Q(lease_until__lt=long_ago) | unbegun, status__in=["queued", "running"]
    )
    count, oldest = oldest_of(stuck)
    if first := min(stuck.values_list("pk", flat=True), default=None):
        advice = _("Check that a worker is running and has threads to spare.")
        link = url("audit:trace", first)
        yield Item("urgent", _("Turns waiting for a worker"), count, f"{oldest} {advice}", link)


def model_errors(staff: User) -> Iterator[Item]:
    events = Event.objects.filter(kind="model.failed", at__gte=hours_ago(1))
    title = _("Model errors in the last hour")
    return of_events("urgent", title, _("The trace shows what the server said."), events)


def embedding_errors(staff: User) -> Iterator[Item]:
    endpoint = embedder.current()
    if endpoint and (problems := embedder.problems(endpoint)):
        title, link = _("Search is going without the embedding model"), url("embedding_model")
        yield Item("soon", title, len(problems), " ".join(problems), link)


def unknown_outcomes(staff: User) -> Iterator[Item]:
    count, oldest = oldest_of(approval_queue.needing_checks(staff))
    if count and approval_queue.may_open(staff):
        detail = _("These may or may not have happened.") + " " + oldest
        link = url("queue", kind="unknown")
        yield Item("urgent", _("Unknown outcomes to check"), count, detail, link)


def approvals(staff: User) -> Iterator[Item]:
    count, oldest = oldest_of(approval_queue.waiting_for(staff).filter(awaiting="staff"))
    if count:
        link = url("queue", kind="waiting")
        yield Item("soon", _("Requests waiting for your approval"), count, oldest, link)


def approvals_left_to_others(staff: User) -> Iterator[Item]:
    waiting = Call.objects.filter(status="waiting", awaiting="staff", created_at__lt=hours_ago(1))
    others = waiting.exclude(pk__in=approval_queue.waiting_for(staff))
    count, oldest = oldest_of(others)
    if count and (turn := others.order_by("created_at").values_list("turn", flat=True).first()):
        title = _("Requests waiting over an hour for other approvers")
        yield Item("soon", title, count, oldest, url("audit:trace", turn))


def long_waits() -> Q:
    return Q(status=HandoffStatus.WAITING, opened_at__lt=timezone.now() - LONG_FOR_A_PERSON)


def handoffs(staff: User) -> Iterator[Item]:
    count, oldest = oldest_of(inbox.handoffs_for(staff).filter(long_waits()), "opened_at")
    if count:
        title = _("People waiting over 10 minutes in your inbox")
        yield Item("urgent", title, count, oldest, url("inbox"))


def handoffs_left_to_others(staff: User) -> Iterator[Item]:
    waiting = Handoff.objects.filter(long_waits())
    others = waiting.exclude(agent__in=rights.agents_taken_over_by(staff))
    count, oldest = oldest_of(others, "opened_at")
    if count:
        title = _("People waiting over 10 minutes for other staff")
        yield Item("soon", title, count, oldest, url("audit:events", text="handoff.requested"))


def failing_tools(staff: User) -> Iterator[Item]:
    sent = latest.call_endings(hours_ago(24)).filter(status__in=["done", "failed", "unknown"])
    counts = sent.values_list("subject").annotate(
        failed=Count("at", filter=~Q(status="done")), tried=Count("at")
    )
    failing = {
        name: f"{name} ({failed}/{tried})"
        for name, failed, tried in counts.order_by("-failed", "subject")
        if failed >= max(FAILURES_THAT_MATTER, SHARE_THAT_MATTERS * tried)
    }
    keys = dict(Tool.objects.filter(name__in=failing, enabled=True).values_list("name", "pk"))
    if names := [
        (text, url("usage", keys[name])) for name, text in failing.items() if name in keys
    ]:
        detail = _("At least a fifth of their calls failed in the last day.")
        yield Item("urgent", _("Tools that are failing"), len(names), detail, names[0][1], names)


def troubled_turns(staff: User) -> Iterator[Item]:
    last_day = Event.objects.filter(at__gte=hours_ago(24))
    title, detail = _("Turns that failed in the last day"), _("The trace shows why.")
    yield from of_events("soon", title, detail, last_day.filter(kind="turn.failed"))

    cut = last_day.filter(kind="model.replied", status="truncated")
    detail = _("The model's server seems to cut prompts silently. Check its context length.")
    yield from of_events("soon", _("Prompts cut short in the last day"), detail, cut)

    disliked = last_day.filter(kind="message.rated", status="down")
    disliked = disliked.exclude(latest.is_replaced("message.rated", "turn"))
    detail = _("The trace has the comment.")
    yield from of_events("sometime", _("Thumbs down in the last day"), detail, disliked)


def tools_to_look_at(staff: User) -> Iterator[Item]:
    flagged, drafted = Tool.objects.exclude(flag=""), Tool.objects.exclude(draft=None)
    unread = Tool.objects.filter(reviewed=False, flag="")
    detail = _("They changed or disappeared at their source.")
    yield from of_catalog("soon", _("Flagged tools"), detail, flagged)
    yield from of_catalog("sometime", _("Tools to review"), _("Nobody has read them yet."), unread)
    yield from of_catalog("sometime", _("Tools with a draft"), _("Not yet published."), drafted)


def agent_drafts(staff: User) -> Iterator[Item]:
    agents = Agent.objects.exclude(draft=None)
    return of_catalog("sometime", _("Agents with a draft"), _("Not yet published."), agents)


def lost_prefetches(staff: User) -> Iterator[Item]:
    every = Agent.objects.filter(enabled=True).select_related("published")
    keys = [one.pk for one in every if unfit_to_prefetch(one.live.definition.prefetch)]
    title = _("Agents that skip a read that should run first")
    detail = _("Only a read that needs no arguments can run before the model is asked.")
    return of_catalog("soon", title, detail, Agent.objects.filter(pk__in=keys))


def unpriced_models(staff: User) -> Iterator[Item]:
    spends = Spend.objects.filter(user="", day__gte=first_of_last(UNPRICED_DAYS), unpriced__gt=0)
    # A model that was used only in tests is not on the page for conversations.
    models = spends.values_list("model").annotate(Min("purpose")).order_by("model")
    names = [(name, url("spend", model=name, purpose=use, by="agent")) for name, use in models]
    if names:
        detail = _("Used in the last week, and left out of the cost.")
        link = url("models") if staff.has_perm("tools_admin.change_languagemodel") else names[0][1]
        yield Item("sometime", _("Models with no price"), len(names), detail, link, names)


def low_budgets(staff: User) -> Iterator[Item]:
    if found := budgets.running_out():
        names = [
            (
                one.budget.use_in_words(one.user, int(one.percent())),
                url("admin:chat_budget_change", one.budget.pk),
            )
            for one in found[:NAMES_SHOWN]
        ]
        tone = "urgent" if found[0].percent() >= 100 else "soon"
        detail = _("When one is used up, the assistant stops answering.")
        yield Item(tone, _("Budgets running out"), len(found), detail, names[0][1], names)


# Each with the right that it takes. Those with none find only what is in the person's own queue.
CHECKS: list[tuple[Callable[[User], Iterator[Item]], str | None]] = [
    (stuck_turns, "audit.view_event"),
    (model_errors, "audit.view_event"),
    (embedding_errors, "tools_admin.change_languagemodel"),
    (low_budgets, "chat.change_budget"),
    (unknown_outcomes, None),
    (failing_tools, "tools_admin.view_tool"),
    (handoffs, None),
    (handoffs_left_to_others, "audit.view_event"),
    (approvals, None),
    (approvals_left_to_others, "audit.view_event"),
    (troubled_turns, "audit.view_event"),
    (tools_to_look_at, "tools_admin.view_tool"),
    (agent_drafts, "tools_admin.view_agent"),
    (lost_prefetches, "tools_admin.view_agent"),
    (unpriced_models, "audit.view_spend"),
]


def needed_from(staff: User) -> list[Item]:
    allowed = [check for check, right in CHECKS if not right or staff.has_perm(right)]
    items = [item for check in allowed for item in check(staff)]
    return sorted(items, key=lambda item: TONES.index(item.tone))
