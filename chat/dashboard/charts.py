"""The dashboard's charts, and who may see each."""

from collections import Counter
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
from chat.dashboard import daily_stats, formatting, gateway_stats, handoff_stats, plot
from chat.dashboard.plot import Axis, Point
from chat.models import OPEN_CALL, CallStatus, inbox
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
    definition: str = ""


def turns(days: list[date]) -> Chart:
    kinds = ["message.sent", "turn.retried", "turn.failed"]
    # A message to or from staff has a status that says so, and began no turn of the model's.
    counts = daily_stats.daily_counts(days, kinds, ["", "failed"])
    points, all_begun, all_failed = [], 0, 0
    for day in days:
        begun, failed = counts[day][""], counts[day]["failed"]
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
        if_empty=_("Each message that a user sends the assistant begins a turn. There were none."),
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
    series = {"main": str(Spend.Purpose.CHAT.label), "second": str(Spend.Purpose.LAB.label)}
    uses, embeddings = [chat, lab], daily_spend(days, Spend.Purpose.SEARCH)
    if any(row["steps"] for row in embeddings):
        series["third"] = str(Spend.Purpose.SEARCH.label)
        uses.append(embeddings)
    points = [
        Point(
            day,
            [row["cost"] for row in rows],
            [cost_of(row) for row in rows],
            is_incomplete=any(row["unpriced"] for row in rows),
        )
        for day, *rows in zip(days, *uses, strict=True)
    ]
    total = report.total_of(chat + lab + embeddings)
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
    counts = daily_stats.daily_calls(days, [*failures, "done"])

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


def calls_by_origin(days: list[date]) -> Chart:
    # An unknown call is counted once it has been settled.
    endings = [status for status in CallStatus.values if status not in OPEN_CALL]
    every = daily_stats.daily_calls(days, endings)
    outside = daily_stats.daily_calls(days, endings, of_the_gateway=True)
    points = []
    for day in days:
        counts = [(every[day] - outside[day]).total(), outside[day].total()]
        points.append(Point(day, [*counts], [quantity(count) for count in counts]))
    legend = {"main": _("Chat"), "second": _("Gateway")}
    total, clients = (
        sum(one.total() for one in every.values()),
        gateway_stats.busiest_clients(days[0]),
    )
    return Chart(
        title=_("Calls"),
        figure=quantity(total),
        about=_("Through the gateway: %s") % quantity(sum(one.total() for one in outside.values())),
        headings=list(legend.values()),
        plot=plot.bars(points, list(legend), Axis()) if total else None,
        if_empty=_("No tool was called."),
        legend=legend,
        definition=_("The busiest outside agents: %s") % ", ".join(clients) if clients else "",
    )


def of_waits(
    days: list[date],
    waits: dict[date, list[float]],
    one_in: int,
    *,
    title: str,
    timed: str,
    if_empty: str,
    sampled: str,
) -> Chart:
    """The median by day, and the 90th percentile. `timed` names what each wait was for."""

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
        title=title,
        figure=typical(every),
        about=_("Median. Nine in ten within %s") % slow,
        headings=[_("Median"), timed],
        plot=plot.line(points, axis, highest) if every else None,
        if_empty=if_empty,
        note=sampled % one_in if one_in > 1 else "",
    )


def time_to_approval(days: list[date]) -> Chart:
    return of_waits(
        days,
        *daily_stats.daily_waits(days[0]),
        title=_("Time to approval"),
        timed=_("Decisions timed"),
        if_empty=_("Staff decided no request."),
        sampled=_("≈ from a sample of one decision in %d."),
    )


def wait_for_a_person(days: list[date]) -> Chart:
    chart = of_waits(
        days,
        *handoff_stats.daily_waits(days[0]),
        title=_("Wait for a first reply"),
        timed=_("Replies timed"),
        if_empty=_("Staff answered no hand-off."),
        sampled=_("≈ from a sample of one reply in %d."),
    )
    chart.definition = _("From asking for a person to staff's first message, if there was one.")
    return chart


def handoffs(days: list[date]) -> Chart:
    counts = daily_stats.daily_counts(days, ["handoff.requested"], [""])
    points = [Point(day, [counts[day][""]], [quantity(counts[day][""])]) for day in days]
    total = sum(count[""] for count in counts.values())
    return Chart(
        title=_("Hand-offs"),
        figure=quantity(total),
        about=_("Begun by a user, the model or staff"),
        headings=[_("Hand-offs")],
        plot=plot.bars(points, ["main"], Axis()) if total else None,
        if_empty=_("Nobody asked for a person."),
        definition=_("Each time that a conversation was put in the inbox."),
    )


def finished_alone(days: list[date]) -> Chart:
    endings, one_in = handoff_stats.daily_endings(days[0])
    kinds, is_sample = ["alone", "person", "failed"], one_in > 1
    points = [
        Point(
            day,
            [endings[day][kind] * one_in for kind in kinds],
            [quantity(endings[day][kind] * one_in, is_sample) for kind in kinds],
        )
        for day in days
    ]
    total = sum(endings.values(), Counter[str]())
    alone, finished = (quantity(one * one_in, is_sample) for one in [total["alone"], total.total()])
    legend = {"main": _("Without a person"), "second": _("With a person"), "failure": _("Failed")}
    return Chart(
        title=_("Finished without a person"),
        figure=marked(formatting.percent(total["alone"], total.total()), is_sample),
        about=_("Conversations: %(alone)s of %(all)s") % {"alone": alone, "all": finished},
        headings=list(legend.values()),
        plot=plot.bars(points, list(legend), Axis()) if total else None,
        if_empty=_("No conversation has finished."),
        legend=legend,
        note=_("≈ from a sample of one conversation in %d.") % one_in if is_sample else "",
        definition=_(
            "Quiet for 30 minutes, with no hand-off, no message from staff and no final failure."
        ),
    )


def seen_by(staff: User, period: int) -> list[Chart]:
    first = report.first_of_last(period)
    days = [first + timedelta(days=number) for number in range(period)]
    audits = staff.has_perm("audit.view_event")
    charts = []
    if sees_agents := audits or staff.has_perm("tools_admin.view_agent"):
        charts.append(turns(days))
    if (sees_agents and handoff_stats.are_in_use()) or inbox.may_open(staff):
        charts += [finished_alone(days), handoffs(days), wait_for_a_person(days)]
    if staff.has_perm("audit.view_spend"):
        chat, lab = daily_spend(days, "chat"), daily_spend(days, "lab")
        charts += [cost(days, chat, lab), cache_hits(days, chat)]
    if audits or staff.has_perm("tools_admin.view_tool"):
        if gateway_stats.is_in_use(first):
            charts.append(calls_by_origin(days))
        charts.append(tool_failures(days))
    if audits or staff.has_perm("chat.view_queue"):
        charts.append(time_to_approval(days))
    return charts
