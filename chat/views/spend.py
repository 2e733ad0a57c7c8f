"""The console's report of tokens and money, as a page and as CSV."""

from typing import Any
from urllib.parse import urlencode

from django.contrib.auth.decorators import permission_required
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from audit import log
from audit.models import Spend
from audit.views import attachment, console_page
from chat.billing.report import GROUPS, PERIODS, Report, Row, first_of_last

ROWS_A_PAGE = 50
# What a row's link breaks it down by.
NEXT_GROUP = {"user": "agent", "agent": "model", "model": "user", "day": "user"}

for_those_who_see_spending = permission_required("audit.view_spend", raise_exception=True)


def link(report: Report, **changes: Any) -> str:
    chosen = report.cleaned_data | changes
    return "?" + urlencode({name: value for name, value in chosen.items() if value})


def link_into(report: Report, row: Row) -> str:
    by = report.cleaned_data["by"]
    narrowed = dict.fromkeys(["since", "until"] if by == "day" else [by], row["key"])
    following = NEXT_GROUP[by]
    return link(report, **narrowed, by="day" if report.cleaned_data[following] else following)


def figures(report: Report, page_number: str | None) -> dict[str, Any]:
    chosen, totals, today = report.cleaned_data, report.totals(), first_of_last(1)
    total = totals[chosen["purpose"]]
    shown = Paginator(report.rows(), ROWS_A_PAGE).get_page(page_number)
    for row in shown:
        row["link"] = link_into(report, row)
        row["share"] = f"{100 * row['cost'] / (total['cost'] or 1):.1f}"
    return {
        "page": shown,
        "total": total,
        "group": GROUPS[chosen["by"]],
        "is_filtered": any(chosen[name] for name in ["user", "agent", "model"]),
        "unfiltered": link(report, user="", agent="", model=""),
        "purposes": [
            (label, link(report, purpose=name), name == chosen["purpose"], totals[name])
            for name, label in Spend.Purpose.choices
        ],
        "groups": [
            (label, link(report, by=by), by == chosen["by"]) for by, label in GROUPS.items()
        ],
        "periods": [
            (
                days,
                link(report, since=first_of_last(days), until=today),
                (chosen["since"], chosen["until"]) == (first_of_last(days), today),
            )
            for days in PERIODS
        ],
    }


@require_safe
@for_those_who_see_spending
def page(request: Any) -> HttpResponse:
    report = Report(request.GET)
    context = figures(report, request.GET.get("page")) if report.is_valid() else {}
    return console_page(request, "audit/usage.html", _("Usage"), report=report, **context)


@require_safe
@for_those_who_see_spending
def download(request: Any) -> HttpResponse:
    report = Report(request.GET)
    if not report.is_valid():
        raise Http404
    filters = {name: str(value) for name, value in report.cleaned_data.items() if value}
    log.record("audit.exported", request.user, "usage", filters)
    return attachment("".join(report.csv_lines()), "usage.csv", "text/csv; charset=utf-8")
