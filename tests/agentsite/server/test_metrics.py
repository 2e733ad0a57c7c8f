from datetime import timedelta

from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from audit import log, sealer
from audit.models import Event
from chat.models import Turn
from tests.support.scripted import calls, say
from tests.support.service import Answer

TOKEN = "a-token-for-metrics"


def scrape(client):
    page = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
    return {
        " ".join([sample.name.removeprefix("agentsite_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(page.text)
        for sample in family.samples
    }


def test_metrics_are_off_without_a_token_and_closed_to_others(db, client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.AGENTSITE_METRICS_TOKEN = TOKEN
    for given in ["", "Bearer wrong", "Bearer é", TOKEN]:
        assert client.get("/metrics", headers={"Authorization": given}).status_code == 401


def test_the_figures_follow_the_database(world, client, settings, django_assert_num_queries):
    settings.AGENTSITE_METRICS_TOKEN = TOKEN
    world.add_model("priced", world.model.url, is_default=True, input_price=1000, output_price=0)
    world.service.answer = lambda request: Answer({}, 500)
    world.turn(calls(("send_mail", {"text": "One"})), say("Unsure."))
    world.approve()
    world.work()
    world.turn(calls(("send_mail", {"text": "Two"})))
    expected = {
        "workers": 1,
        "turns waiting": 1,
        "turns queued": 0,
        "oldest_queued_seconds": 0,
        "approvals_waiting staff": 1,
        "unknown_outcomes": 1,
        "recent_events message.sent": 2,
        "recent_calls unknown": 1,
        "tokens_total input priced chat": 30,
        "cost_total priced chat": 0.03,
        "audit_events_total": Event.objects.count(),
    }
    with django_assert_num_queries(11):
        figures = scrape(client)
    assert {name: figures[name] for name in expected} == expected

    # The wait for a person is not a wait for a worker.
    day_ago = timezone.now() - timedelta(days=1)
    Turn.objects.update(not_before=day_ago)
    world.approve()
    assert 0 < scrape(client)["oldest_queued_seconds"] < 86_400
    Event.objects.update(at=day_ago)
    Turn.objects.update(not_before=day_ago)
    figures = scrape(client)
    assert figures["oldest_queued_seconds"] >= 86_400
    assert figures["recent_events message.sent"] == 0


def test_the_age_of_the_oldest_unsealed_event_is_shown(world, client, settings):
    settings.AGENTSITE_METRICS_TOKEN = TOKEN
    log.record("test", log.SYSTEM, "")
    before = scrape(client)
    sealer.seal()
    after = scrape(client)
    assert before["audit_oldest_unsealed_seconds"] > after["audit_oldest_unsealed_seconds"] == 0
    assert before["audit_events_total"] == after["audit_events_total"] == Event.objects.count()
