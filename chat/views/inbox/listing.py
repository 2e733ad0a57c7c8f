"""The inbox's list as HTML, for a fresh page and a live one alike."""

from dataclasses import dataclass
from typing import Any, Self

from django.db.models import Count, Q, QuerySet
from django.db.models.functions import Left
from django.utils.translation import gettext_lazy, pgettext_lazy

from chat.models import Handoff, Message, inbox
from chat.rendering.fragments import django_template
from chat.rendering.patches import Fragments
from chat.views.inbox import customer
from tools_admin.access import sensitive_attributes
from tools_admin.models import User

ROWS_A_PAGE = 30
LONGEST_EXCERPT = 200
LONGEST_NUMBER = 9
TABS = {
    "waiting": pgettext_lazy("inbox", "Waiting"),
    "mine": gettext_lazy("Mine"),
    "colleagues": gettext_lazy("With colleagues"),
    "closed": pgettext_lazy("inbox", "Closed"),
}


def number_in(form: Any, name: str) -> int:
    text = form.get(name, "")
    return int(text) if text.isdecimal() and len(text) <= LONGEST_NUMBER else 0


@dataclass(frozen=True)
class Place:
    tab: str
    page: int

    @classmethod
    def named_in(cls, query: Any) -> Self:
        tab = query.get("tab")
        return cls(tab if tab in TABS else "waiting", max(number_in(query, "page"), 1))


def conditions(staff: User) -> dict[str, Q]:
    return {
        "waiting": Q(status="waiting"),
        "mine": Q(status="taken", holder=staff),
        "colleagues": Q(status="taken") & ~Q(holder=staff),
        "closed": Q(status="closed"),
    }


def read(staff: User, place: Place) -> tuple[Fragments, Fragments]:
    """Return the rows, and the parts of the page around them. Closed ones are not counted."""
    theirs, shows = inbox.handoffs_for(staff), conditions(staff)
    counts = theirs.filter(status__in=["waiting", "taken"]).aggregate(
        **{tab: Count("pk", filter=shows[tab]) for tab in TABS if tab != "closed"}
    )
    order = "-closed_at" if place.tab == "closed" else "opened_at"
    start = (place.page - 1) * ROWS_A_PAGE
    listed = theirs.filter(shows[place.tab]).order_by(order, "pk").values_list("pk", flat=True)
    keys = list(listed[start : start + ROWS_A_PAGE + 1])
    tabs = [(tab, title, counts.get(tab)) for tab, title in TABS.items()]
    paging = {"is_empty": not keys, "has_more": len(keys) > ROWS_A_PAGE}
    return rows(Handoff.objects.filter(pk__in=keys[:ROWS_A_PAGE]).order_by(order, "pk")), {
        "tabs": django_template("inbox/tabs.html", place=place, tabs=tabs),
        "paging": django_template("inbox/paging.html", place=place, **paging),
    }


def rows(handoffs: QuerySet[Handoff]) -> Fragments:
    whole = handoffs.select_related("conversation__user", "agent__published", "holder")
    shown = list(whole.annotate(last=inbox.last_exchanged("pk")))
    said = Message.objects.annotate(excerpt=Left("text", LONGEST_EXCERPT + 1))
    last = said.only("role", "created_at").in_bulk([one.last for one in shown if one.last])
    answered = set(inbox.answered(handoffs).values_list("pk", flat=True))
    hidden = sensitive_attributes.names() if shown else set()
    return {
        f"handoff-{one.pk}": django_template(
            "inbox/row.html",
            handoff=one,
            name=customer.name_of(one.conversation.user, hidden),
            last=last.get(one.last),
            awaits_reply=not one.closed_at and one.pk not in answered,
            length=LONGEST_EXCERPT,
        )
        for one in shown
    }
