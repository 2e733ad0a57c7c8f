"""Adding up what was spent."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.db.models import QuerySet, Sum
from django.utils.translation import gettext_lazy as _

from audit.export import csv_header, csv_line
from audit.models import Spend
from chat.billing import spending
from chat.billing.amounts import in_currency

PERIODS = [7, 30, 90]
USUAL_PERIOD = 30
GROUPS = {"user": _("User"), "agent": _("Agent"), "model": _("Model"), "day": _("Day")}
COUNTS = ["steps", "input", "cached", "output", "reasoning", "estimated", "unpriced"]
AMOUNTS = [*COUNTS, "cost"]

Row = dict[str, Any]


def first_of_last(days: int) -> date:
    """The last so many days include today."""
    return spending.today() - timedelta(days=days - 1)


def sums_by(spends: QuerySet[Spend], field: str) -> list[Row]:
    """One row for each value of the field, which is its `key`."""
    found = spends.values_list(field).annotate(*(Sum(name) for name in AMOUNTS))
    # PostgreSQL's sums are decimals.
    return [dict(zip(AMOUNTS, map(int, sums), strict=True), key=key) for key, *sums in found]


def total_of(rows: list[Row]) -> Row:
    return {name: sum(row[name] for row in rows) for name in AMOUNTS}


class Report(forms.Form):
    """Which spending to show, and how to group it. Validate it before asking for figures."""

    since = forms.DateField(label=_("From"), widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label=_("To"), widget=forms.DateInput({"type": "date"}))
    user = forms.CharField(label=GROUPS["user"], required=False)
    agent = forms.CharField(label=GROUPS["agent"], required=False)
    model = forms.CharField(label=GROUPS["model"], required=False)
    by = forms.ChoiceField(choices=list(GROUPS.items()), widget=forms.HiddenInput)
    purpose = forms.ChoiceField(choices=Spend.Purpose.choices, widget=forms.HiddenInput)

    def __init__(self, query: Any) -> None:
        usual = {
            "since": first_of_last(USUAL_PERIOD).isoformat(),
            "until": first_of_last(1).isoformat(),
            "by": "user",
            "purpose": "chat",
        }
        super().__init__(usual | {name: value for name, value in query.items() if value})

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and since > until:
            self.add_error("until", _("The period ends before it begins."))

    def spends(self, *, of_each_user: bool = False) -> QuerySet[Spend]:
        chosen = self.cleaned_data
        names = {name: chosen[name] for name in ["agent", "model"] if chosen[name]}
        spends = Spend.objects.filter(day__range=(chosen["since"], chosen["until"]), **names)
        if of_each_user and not chosen["user"]:
            return spends.exclude(user="")
        return spends.filter(user=chosen["user"])  # With no user, these are the totals.

    def totals(self) -> dict[str, Row]:
        """For each purpose."""
        found = {row["key"]: row for row in sums_by(self.spends(), "purpose")}
        return {purpose: found.get(purpose, total_of([])) for purpose in Spend.Purpose.values}

    def rows(self) -> list[Row]:
        """The dearest first. All of them, since counting pages would take as long again."""
        by, purpose = self.cleaned_data["by"], self.cleaned_data["purpose"]
        rows = sums_by(self.spends(of_each_user=by == "user").filter(purpose=purpose), by)
        return sorted(rows, key=lambda row: (-row["cost"], -row["input"], row["key"]))

    def csv_lines(self) -> Iterator[str]:
        by, purpose = self.cleaned_data["by"], self.cleaned_data["purpose"]
        yield csv_header([by, "purpose", *AMOUNTS, "currency"])
        for row in self.rows():
            is_unknown = row["unpriced"] and not row["cost"]
            cost = "" if is_unknown else f"{in_currency(row['cost']):f}"
            counts = [row[count] for count in COUNTS]
            yield csv_line([row["key"], purpose, *counts, cost, settings.AGENTSITE_CURRENCY])
