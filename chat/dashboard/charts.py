"""The dashboard's charts, and who may see each."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import chain
from math import ceil
from statistics import median
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext as _

from audit.models import Spend
from chat.billing import report
from chat.billing.amounts import marked, money, quantity
from chat.billing.spending import BILLION
from chat.dashboard import daily_stats, formatting, plot
from chat.dashboard.plot import Axis, Point
from tools_admin.models import User


@dataclass
class Chart:
    title: str
    figure: str
    about: str
    # The names of each point's cells.
    headings: list[str]
    # None if there is nothing to draw, and then `if_empty` is shown.
    plot: dict[str, Any] | None
    if_empty: str
    legend: dict[str, str] = field(default_factory=dict)
    note: str = ""
    link: str = ""


def turns(days: list[date]) -> Chart:
    kinds = ["message.sent", "turn.retried", "turn.failed"]
    counts = daily_stats.daily_counts(days, kinds, "kind", kinds)
    points, all_begun, all_failed = [], 0, 0
    for day in days:
        begun = counts[day]["message.sent"] + counts[day]["turn.retried"]
        failed = counts[day]["turn.failed"]
        # A turn can fail the day after it began.
        values: list[float] = [max(0, begun - failed), failed]
        points.append(Point(day, values, [quantity(begun), quantity(failed)]))
        all_begun, all_failed = all_begun + begun, all_failed + failed
    legend = {"main": _("Did not fail"), "failure": _("Failed")}
    return Chart(
        title=_("Turns"),
        figure=quantity(all_begun),
        about=_("Failed: %s") % quantity(all_failed),
        headings=[_("Turns"), _("Failed")],
        plot=plot.bars(points, list(legend), Axis()) if all_begun or all_failed else None,
        if_empty=_("Each message that a user sends begins a turn. There were none."),
        legend=legend,
    )


def daily_spend(days: list[date], purpose: str) -> list[report.Row]:
    spends = Spend.objects.filter(user="", purpose=purpose, day__gte=days[0])
    found = {row["key"]: row for row in report.sums_by(spends, "day")}
    return [found.get(day) or report.total_of([]) for day in days]


def cost_of(*rows: report.Row) -> str:
    total = report.total_of(list(rows))
    return money(total["cost"], total["unpriced"], total["steps"], total["estimated"])


def estimates_note(total: report.Row) -> str:
    return _("≈ includes estimated token counts.") if total["estimated"] else ""


def cost(days: list[date], chat: list[report.Row], lab: list[report.Row]) -> Chart:
    points = [
        Point(
            day,
            [row["cost"] for row in rows],
            [cost_of(row) for row in rows],
            is_incomplete=any(row["unpriced"] for row in rows),
        )
        for day, *rows in zip(days, chat, lab, strict=True)
    ]
    total = report.total_of(chat + lab)
    series = {"main": str(Spend.Purpose.CHAT.label), "second": str(Spend.Purpose.LAB.label)}
    axis = Axis(lambda value: formatting.number(value / BILLION), finest=1000)
    if_empty = _("No model was used.")
    if total["steps"]:
        if_empty = _("Some prices are unknown.") if total["unpriced"] else _("It was all free.")
    return Chart(
        title=_("Cost, %s") % settings.AGENTSITE_CURRENCY,
        figure=cost_of(total),
        about=_("Of which scenarios and tests: %s") % cost_of(*lab),
        headings=list(series.values()),
        plot=plot.bars(points, list(series), axis) if total["cost"] else None,
        if_empty=if_empty,
        legend=series | ({"incomplete": _("Some prices unknown")} if total["unpriced"] else {}),
        note=estimates_note(total),
        link=f"{reverse('spend')}?since={days[0]}",
    )


def cache_hits(days: list[date], chat: list[report.Row]) -> Chart:
    def hits(row: report.Row) -> str:
        return marked(formatting.percent(row["cached"], row["input"]), row["estimated"])

    points = [
        Point(
            day,
            [100 * row["cached"] / row["input"]] if row["input"] else [],
            [hits(row), quantity(row["input"], row["estimated"])],
        )
        for day, row in zip(days, chat, strict=True)
    ]
    total = report.total_of(chat)
    axis = Axis(lambda value: formatting.percent(value, 100), unit=25)
    return Chart(
        title=_("Cache hits"),
        figure=hits(total),
        about=_("Share of conversations' input tokens"),
        headings=[_("Cached"), _("Input tokens")],
        plot=plot.line(points, axis, 100) if total["input"] else None,
        if_empty=_("No model was used in a conversation."),
        note=estimates_note(total),
        link=f"{reverse('spend')}?since={days[0]}&by=model",
    )


def tool_failures(days: list[date]) -> Chart:
    # Calls that were declined or not allowed say nothing about how well a tool works.
    failures = ["failed", "unknown", "invalid"]
    counts = daily_stats.daily_counts(days, ["call.ended"], "status", [*failures, "done"])

    points = [
        Point(
            day,
            [counts[day][status] for status in failures],
            [quantity(counts[day][status]) for status in [*failures, "done"]],
        )
        for day in days
    ]
    tried = sum(ended.total() for ended in counts.values())
    failed = tried - sum(ended["done"] for ended in counts.values())
    legend = {"failure": _("Failed"), "doubt": _("Unknown"), "second": _("Invalid")}
    return Chart(
        title=_("Tool failures"),
        figure=formatting.percent(failed, tried),
        about=_("Calls: %(failed)s of %(all)s")
        % {"failed": quantity(failed), "all": quantity(tried)},
        headings=[*legend.values(), _("Done")],
        plot=plot.bars(points, list(legend), Axis()) if failed else None,
        if_empty=_("No call failed.") if tried else _("No tool was called."),
        legend=legend,
    )


def time_to_approval(days: list[date]) -> Chart:
    waits, one_in = daily_stats.daily_waits(days[0])

    def typical(seconds: list[float]) -> str:
        if not seconds:
            return formatting.NOTHING
        return marked(formatting.duration(median(seconds)), one_in > 1)

    points = [
        Point(
            day,
            [median(waits[day])] if waits[day] else [],
            [typical(waits[day]), quantity(len(waits[day]))],
        )
        for day in days
    ]
    every = sorted(chain(*waits.values()))
    slow = typical([every[ceil(0.9 * len(every)) - 1]] if every else [])
    highest = max(max(point.values, default=0) for point in points)
    units = [formatting.MINUTE, formatting.HOUR, formatting.DAY]
    unit = max((one for one in units if highest > 2 * one), default=1)
    axis = Axis(formatting.duration, unit=unit, finest=unit)
    return Chart(
        title=_("Time to approval"),
        figure=typical(every),
        about=_("Median. Nine in ten within %s") % slow,
        headings=[_("Median"), _("Decisions timed")],
        plot=plot.line(points, axis, highest) if every else None,
        if_empty=_("Staff decided no request."),
        note=_("≈ from a sample of one decision in %d.") % one_in if one_in > 1 else "",
    )


def seen_by(staff: User, period: int) -> list[Chart]:
    first = report.first_of_last(period)
    days = [first + timedelta(days=number) for number in range(period)]
    audits = staff.has_perm("audit.view_event")
    charts = []
    if audits or staff.has_perm("tools_admin.view_agent"):
        charts.append(turns(days))
    if staff.has_perm("audit.view_spend"):
        chat, lab = daily_spend(days, "chat"), daily_spend(days, "lab")
        charts += [cost(days, chat, lab), cache_hits(days, chat)]
    if audits or staff.has_perm("tools_admin.view_tool"):
        charts.append(tool_failures(days))
    if audits or staff.has_perm("chat.view_queue"):
        charts.append(time_to_approval(days))
    return charts
