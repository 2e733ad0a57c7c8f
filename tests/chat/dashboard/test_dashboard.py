import re
from datetime import UTC, date, datetime, timedelta
from uuid import uuid4

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from audit import log
from audit.models import Event, Spend
from chat.actions import conversations
from chat.billing.report import first_of_last
from chat.dashboard import alerts, charts, daily_stats
from chat.dashboard.plot import Axis
from chat.models import Budget, Call, Turn
from tests.support.forms import signed_in, words
from tests.support.scripted import calls, say
from tools_admin.access import roles
from tools_admin.models import Agent, Tool, User

REFUND = ("refund", {"order_id": "A-1", "amount": 20})


def spend(model, **amounts):
    names = {"user": "", "day": first_of_last(1), "purpose": "chat", "agent": "support"}
    Spend.objects.create(model=model, steps=1, **names, **amounts)


def figures(staff):
    return {chart.title: chart.figure.replace("\u00a0", " ") for chart in charts.seen_by(staff, 7)}


def backdate(kind, **how_long):
    Event.objects.filter(kind=kind).update(at=F("at") - timedelta(**how_long))


@pytest.mark.parametrize(
    ("highest", "ticks"), [(0, [0, 1]), (3, [0, 1, 2, 3]), (9, [0, 5, 10]), (41, [0, 20, 40, 60])]
)
def test_an_axis_has_round_ticks_that_reach_the_highest_value(highest, ticks):
    assert Axis().ticks(highest) == ticks


def test_a_new_site_is_calm_and_each_role_sees_its_own(world, client):
    for role, expected in {
        roles.AUDITORS: ["Turns", "Cost, USD", "Cache hits", "Tool failures", "Time to approval"],
        roles.CATALOG_EDITORS: ["Turns", "Tool failures"],
        roles.APPROVERS: ["Time to approval"],
        "no-role": [],
    }.items():
        page = signed_in(world, role).get("/admin/?days=junk")
        assert re.findall("<h3>(.*?)</h3>", page.text) == expected
        assert "Nothing needs your attention" in page.text
        assert ("/admin/usage/" in page.text) == (role == roles.AUDITORS)


def test_figures_outlive_their_conversation(world, monkeypatch):
    auditor = world.add_user("auditor", roles.AUDITORS, staff=True)
    world.turn(calls(("refund", {})), calls(REFUND), say("Refunded."))
    backdate("approval.requested", minutes=30)
    world.approve()
    world.work()
    Spend.objects.all().delete()
    spend("large", input=300, cached=100, cost=420_000)
    spend("local", input=100, unpriced=1, estimated=1)
    expected = {
        "Turns": "1",
        "Cost, USD": "at least ≈ 0.00042 USD",
        "Cache hits": "≈ 25%",
        "Tool failures": "50%",
        "Time to approval": "30 min",
    }
    assert figures(auditor) == expected

    # A user's confirmation of their own call is no decision by staff.
    call = world.conversation.calls.last().pk
    log.record("approval.approved", world.customer, "refund", user="customer", call=call)
    assert len(daily_stats.daily_waits(first_of_last(1))[0][first_of_last(1)]) == 1
    world.conversation.delete()
    assert figures(auditor) == expected

    for _ in range(4):
        log.record("approval.rejected", world.approver, "refund", user="customer", call=call)
    monkeypatch.setattr(daily_stats, "DECISIONS_TIMED", 3)
    assert figures(auditor)["Time to approval"] == "≈ 30 min"
    backdate("message.sent", days=7)
    assert figures(auditor)["Turns"] == "0"


def test_what_needs_attention_and_whose(world, client):
    admin = world.add_user("admin", roles.ADMINISTRATORS, roles.APPROVERS, staff=True)
    world.turn(calls(("send_mail", {"text": "x"})))
    Call.objects.update(status="unknown", sends=1)
    world.new_conversation()
    world.turn(calls(REFUND))
    Call.objects.update(created_at=timezone.now() - timedelta(hours=3))
    world.new_conversation()
    world.send()
    assert "Turns waiting for a worker" not in {one.title for one in alerts.needed_from(admin)}
    Turn.objects.update(created_at=timezone.now() - timedelta(minutes=5))
    turn = Turn.objects.first().pk
    for kind, status in [("model.failed", ""), ("turn.failed", ""), ("model.replied", "truncated")]:
        log.record(kind, log.SYSTEM, "support", status=status, turn=turn)
    log.record("message.rated", log.SYSTEM, "support", status="down", turn=turn)
    for name in ["refund"] * 3 + ["get_order"] * 2:
        log.record("call.ended", log.SYSTEM, name, status="failed")
    Tool.objects.filter(name="refund").update(flag="gone", draft=F("published"))
    Tool.objects.filter(name="get_order").update(reviewed=False)
    Agent.objects.update(draft=F("published"))
    Spend.objects.all().delete()
    spend("<i>local", unpriced=1, input=80)
    Budget.objects.create(scope="all", tokens=100)

    items = alerts.needed_from(admin)
    assert [item.count for item in items] == [1] * 14
    client.force_login(admin)
    for link in {item.link for item in items}:
        assert client.get(link).status_code == 200
    page = client.get("/admin/")
    assert "Requests waiting for your approval The oldest has waited 3 h." in words(page)
    assert "refund (3/3)" in page.text
    assert "<i>local" not in page.text

    def titles(role):
        return {one.title for one in alerts.needed_from(world.add_user(role[:5], role, staff=True))}

    own_queue = {"Unknown outcomes to check", "Requests waiting for your approval"}
    assert titles(roles.APPROVERS) == own_queue
    assert titles(roles.CATALOG_EDITORS) == {
        "Tools that are failing",
        "Flagged tools",
        "Tools to review",
        "Tools with a draft",
        "Agents with a draft",
    }
    assert "Requests waiting over an hour for other approvers" in titles(roles.AUDITORS) - own_queue
    for kind in ["model.failed", "turn.failed", "model.replied", "call.ended"]:
        backdate(kind, hours=25)
    assert len(alerts.needed_from(User.objects.get(pk=admin.pk))) == len(items) - 4


def test_charts_need_no_inline_code_and_no_query_for_each_day(world):
    client = signed_in(world, roles.AUDITORS)
    world.turn(say("Hello."))
    spend("large", input=300, cached=100, cost=420_000)
    counts = []
    for days in [7, 90]:
        with CaptureQueriesContext(connection) as queries:
            page = client.get(f"/admin/?days={days}", headers={"Accept-Language": "ru"})
        counts.append(len(queries))
        drawn = "".join(re.findall('<section class="card daily">.*?</section>', page.text, re.S))
        assert drawn.count('<g class="day">') == drawn.count('<th scope="row">') == 3 * days
        # Nor may a decimal comma get into a position.
        assert not re.search(r'style=|<script|="\d+,\d', drawn)
    assert counts[0] == counts[1] <= 45


def test_a_call_counts_once_by_its_last_outcome(world):
    admin = world.add_user("admin", roles.ADMINISTRATORS, staff=True)
    histories = [
        (1, ["unknown", "unknown", "done"]),
        (1, ["unknown", "failed"]),
        (1, ["unknown"]),
        (1, ["failed"]),
        (None, ["unknown", "failed", "unknown", "done"]),  # A late answer contradicted staff.
        (None, ["done"]),
    ]
    for turn, outcomes in histories:
        call = uuid4()
        for status in outcomes:
            log.record("call.ended", log.SYSTEM, "refund", status=status, turn=turn, call=call)
    shown = {chart.title: (chart.figure, chart.about) for chart in charts.seen_by(admin, 7)}
    assert shown["Tool failures"] == ("50%", "Calls: 3 of 6")
    assert shown["Calls"] == ("5", "Through the gateway: 2")
    (failing,) = alerts.failing_tools(admin)
    assert failing.names[0][0] == "refund (3/6)"


def test_a_thumb_down_counts_once_and_not_after_it_is_taken_back(world):
    world.turn(say("Hello."))
    answer = world.conversation.messages.last()
    for rating, comment, expected in [("down", "", [1]), ("down", "Rude", [1]), ("", "", [])]:
        conversations.rate(world.customer, world.conversation.pk, answer.pk, rating, comment)
        assert [one.count for one in alerts.troubled_turns(world.approver)] == expected


def test_budgets_are_shown_by_their_present_limits(world):
    def shown():
        return [(one.tone, *dict(one.names)) for one in alerts.low_budgets(world.approver)]

    Budget.objects.update(tokens=100)
    for user in ["customer", ""]:
        Spend.objects.create(user=user, day=first_of_last(1), purpose="chat", input=90, output=10)
    assert shown() == [("urgent", "customer has used 100% of their daily budget.")]
    own = Budget.objects.create(scope="one", user=world.customer, tokens=110)
    assert shown() == [("soon", "customer has used 90% of their daily budget.")]
    own.tokens = None
    own.save()
    assert shown() == []
    Budget.objects.create(scope="all", period="month", tokens=125)
    assert shown() == [("soon", "80% of the overall monthly budget is used.")]


def test_days_are_the_sites_whatever_the_readers_zone(world, settings, monkeypatch):
    settings.TIME_ZONE = "America/New_York"
    client = signed_in(world, roles.AUDITORS)
    client.cookies["agentsite_zone"] = "Asia/Tokyo"
    assert "Day by day (America/New_York)" in client.get("/admin/").text
    # Clocks go forward on 10 March, so that day has 23 hours.
    for day, hour in [(10, 4), (10, 5), (11, 3), (11, 4)]:
        now = datetime(2030, 3, day, hour, tzinfo=UTC)
        monkeypatch.setattr(timezone, "now", lambda now=now: now)
        log.record("call.ended", log.SYSTEM, "refund", status="done")
    days = [date(2030, 3, day) for day in [9, 10, 11]]
    with timezone.override("Asia/Tokyo"):
        counts = daily_stats.daily_calls(days, ["done"])
    assert [counts[day]["done"] for day in days] == [1, 2, 1]
