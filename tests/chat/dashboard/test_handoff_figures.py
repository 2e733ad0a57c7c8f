from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from chat.actions import handoffs
from chat.billing.report import first_of_last
from chat.dashboard import alerts, charts, handoff_stats
from chat.models import Budget, Conversation, Handoff
from tests.agentsite.server.test_metrics import TOKEN, scrape
from tests.support.scripted import calls, say
from tools_admin.access import roles


@pytest.fixture
def auditor(world):
    world.set_agent(handoff=["user:approver"])
    return world.add_user("auditor", roles.AUDITORS, staff=True)


def ask(world, minutes_ago):
    world.new_conversation()
    handoffs.ask_for_a_person(world.customer, world.conversation.pk)
    world.conversation.handoffs.update(opened_at=F("opened_at") - timedelta(minutes=minutes_ago))
    return world.conversation.pk


def test_the_figures_keep_the_model_and_people_apart(world, auditor, monkeypatch):
    world.turn(say("Alone."))
    for minutes in [20, 30, 50]:
        handoffs.take(world.approver, key := ask(world, minutes))
        world.send("To staff")
        handoffs.reply(world.approver, key, "From staff")
        handoffs.release(world.approver, key)
    # None of the next three has finished: one waits for a person, one for approval, one is empty.
    ask(world, 500)
    world.new_conversation()
    world.turn(calls(("refund", {"order_id": "A-1", "amount": 20})))
    world.new_conversation()
    Budget.objects.update(tokens=0)
    world.new_conversation()
    world.turn()

    def shown():
        return {one.title: (one.figure, one.about) for one in charts.seen_by(auditor, 7)}

    assert shown()["Finished without a person"][0] == "–"
    Conversation.objects.update(active_at=timezone.now() - timedelta(minutes=31))
    figures = shown()
    assert figures["Finished without a person"] == ("20%", "Conversations: 1 of 5")
    assert figures["Turns"] == ("3", "Failed: 1")
    assert figures["Hand-offs"][0] == "4"
    assert figures["Wait for a first reply"] == ("30 min", "Median. Nine in ten within 50 min")

    monkeypatch.setattr(handoff_stats, "MOST_EXAMINED", 2)
    endings, one_in = handoff_stats.daily_endings(first_of_last(7))
    finished = Conversation.objects.filter(handoff_status="", turns__status__in=["done", "failed"])
    lowest_quarter = {one for one in finished if one.pk.hex < "4"}
    assert (one_in, sum(day.total() for day in endings.values())) == (4, len(lowest_quarter))
    assert shown()["Wait for a first reply"][0].startswith("≈")


def test_a_long_wait_is_an_alert_and_a_metric(world, auditor, client, settings):
    settings.AGENTSITE_METRICS_TOKEN = TOKEN
    ask(world, 9)
    assert alerts.needed_from(world.approver) == []
    ask(world, 45)
    for staff, whose in [(world.approver, "in your inbox"), (auditor, "for other staff")]:
        [item] = alerts.needed_from(staff)
        assert item.title.endswith(whose)
        assert (item.count, item.detail) == (1, "The oldest has waited 45 min.")
        client.force_login(staff)
        assert client.get(item.link).status_code == 200
    figures = scrape(client)
    assert (figures["handoffs waiting"], figures["oldest_handoff_seconds"] >= 2700) == (2, True)
    Handoff.objects.update(status="taken")
    assert alerts.needed_from(world.approver) == []
