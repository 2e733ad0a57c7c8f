import threading
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from django.db import connection, transaction
from django.db.models import Sum
from django.utils import timezone

from audit.models import Spend
from chat.actions import messaging
from chat.billing import budgets, spending
from chat.llm.protocol import Usage
from chat.models import Budget, BudgetWarning
from tests.support import websites
from tests.support.forms import Page, signed_in, words
from tests.support.scripted import calls, chunk, event, fail, raw, say
from tests.support.waiting import until
from tools_admin.lib import threads
from tools_admin.models import LanguageModel

LOOK = calls(("get_order", {"order_id": "A-1"}))


def used(prompt, completion, cached=0, reasoning=0, written=0):
    usage = {"prompt_tokens": prompt, "completion_tokens": completion}
    usage["prompt_tokens_details"] = {"cached_tokens": cached, "cache_write_tokens": written}
    usage["completion_tokens_details"] = {"reasoning_tokens": reasoning}
    return raw(chunk({"content": "Ok"}, "stop") + event({"choices": [], "usage": usage}))


def priced(world):
    prices = {"input_price": 2, "cached_price": Decimal("0.5"), "output_price": 10}
    world.add_model("main", world.model.url, is_default=True, **prices)


def trace(world, client):
    return words(client.get(f"/admin/audit/turn/{world.conversation.last_turn().pk}/"))


def test_each_step_is_billed_at_the_price_of_its_time(world):
    priced(world)
    world.turn(used(1000, 100, cached=400, reasoning=30))
    LanguageModel.objects.update(input_price=4)
    world.turn(used(1000, 100))
    assert [one.details["cost"] for one in world.events("model.replied")] == [2_400_000, 5_000_000]
    columns = ["user", "agent", "model", "steps", "input", "cached", "output", "reasoning", "cost"]
    assert set(Spend.objects.values_list(*columns)) == {
        (user, "support", "main", 2, 2000, 400, 200, 30, 7_400_000) for user in ["customer", ""]
    }
    assert "0.005" in trace(world, signed_in(world))


def test_writes_to_the_cache_cost_a_quarter_more_than_other_input_unless_they_have_a_price(world):
    priced(world)
    world.turn(used(1000, 100, cached=400, written=500))
    LanguageModel.objects.update(cache_write_price=3)
    world.turn(used(1000, 100, cached=400, written=500))
    assert [one.details["cost"] for one in world.events("model.replied")] == [2_650_000, 2_900_000]
    assert Spend.objects.get(user="customer").cost == 5_550_000
    assert "written to the cache: 500" in trace(world, signed_in(world))


def test_unreported_usage_is_an_estimate_and_an_unknown_price_is_not_zero(world):
    world.turn(raw(chunk({"content": "x" * 400}, "stop")))
    row = Spend.objects.get(user="customer")
    assert (row.output, row.estimated, row.unpriced) == (100, 1, 1)
    assert row.input == pytest.approx(len(world.model.bodies[0]) / 4, rel=0.1)
    assert "(estimated) · cost: unknown" in trace(world, signed_in(world))


@pytest.mark.parametrize(
    ("said", "billed"),
    [
        (Usage(0, None, 0), Usage(100, None, 10)),
        (Usage(10**30, None, 7), Usage(100, None, 7)),
        (Usage(50, 80, None), Usage(50, 50, 10)),
        (Usage(50, 30, None, cache_written=40), Usage(50, 30, 10, cache_written=20)),
    ],
)
def test_counts_that_cannot_be_true_are_replaced(said, billed):
    bill = spending.bill_for("m", None, said, sent=400, received=40)
    assert (bill.usage, bill.estimated) == (billed, True)


def test_a_stopped_or_broken_reply_is_billed_and_a_refusal_is_not(world):
    world.turn(fail(503, "Down."), say(), say("Ok"))
    assert Spend.objects.get(user="").steps == 2
    hold = threading.Event()
    world.model.script(say("x" * 40, hold))
    world.send()
    working = world.work_in_background()
    until(lambda: world.conversation.last_turn().draft)
    messaging.stop(world.customer, world.conversation.pk)
    working.result()
    hold.set()
    assert world.events("model.abandoned")[0].details["usage"]["output"] == 10
    assert Spend.objects.get(user="").steps == 3


def test_reasoning_is_billed_wherever_it_is_counted_and_even_if_it_is_not(world):
    usage = {"prompt_tokens": 432, "completion_tokens": 68, "total_tokens": 636}
    world.turn(raw(chunk({"content": "Ok"}, "stop") + event({"choices": [], "usage": usage})))
    world.turn(raw(chunk({"reasoning_content": "x" * 4000}, "length")))
    assert Spend.objects.get(user="").output == 204 + 1000


def test_a_reply_is_billed_even_if_we_fail_to_store_it(world, monkeypatch):
    monkeypatch.setattr("chat.engine.replies.store", lambda *_: 1 / 0)
    world.turn(used(100, 10))
    assert (world.status, Spend.objects.get(user="").input) == ("failed", 100)


def test_a_count_far_under_ours_is_flagged(world):
    world.turn(used(2048, 5), text="word " * 6000)
    world.turn(used(7500, 5))
    assert [one.status for one in world.events("model.replied")] == ["truncated", ""]


def test_a_budget_is_checked_before_each_step(world):
    Budget.objects.update(tokens=15)
    world.turn(LOOK)
    assert (world.status, len(world.model.requests)) == ("failed", 1)
    assert "You have used up your daily budget" in world.last_text
    assert "Done: Get order" in world.last_text

    Budget.objects.create(scope="one", user=world.customer, period="day", tokens=100)
    world.model.script(say("Shipped."))
    messaging.retry(world.customer, world.conversation.pk)
    world.work()
    assert (world.last_text, len(world.service.ledger)) == ("Shipped.", 1)


def test_a_shared_monthly_budget_counts_everyone_and_starts_again(world, monkeypatch):
    priced(world)
    Budget.objects.create(scope="all", period="month", money=Decimal("0.01"))
    other = world.add_user("other", "customers", customer_id="C-2")
    for day, user in [(1, world.customer), (31, other)]:
        monkeypatch.setattr(spending, "today", lambda day=day: date(2030, 1, day))
        world.new_conversation(user)
        world.turn(used(2500, 1))
    world.turn()
    assert "monthly budget that all users share" in world.last_text
    assert "1 February, 00:00 UTC" in world.last_text
    monkeypatch.setattr(spending, "today", lambda: date(2030, 2, 1))
    world.turn(say("Ok"))
    assert world.status == "idle"


def test_a_budget_starts_again_at_the_sites_midnight(world, settings, monkeypatch):
    settings.TIME_ZONE = "Europe/Moscow"
    Budget.objects.update(tokens=100)
    monkeypatch.setattr(timezone, "now", lambda: datetime(2030, 1, 1, 20, 59, tzinfo=UTC))
    world.turn(used(99, 1))
    with timezone.override("Europe/London"):
        world.turn()
    assert "1 January, 21:00 GMT" in world.last_text
    monkeypatch.setattr(timezone, "now", lambda: datetime(2030, 1, 1, 21, 0, tzinfo=UTC))
    world.turn(say("Ok"))
    assert world.last_text == "Ok"
    assert {one.day.day for one in Spend.objects.all()} == {1, 2}


def test_scenarios_and_other_days_do_not_use_up_a_daily_budget(world):
    today = spending.today()
    for day, purpose in [(today, "lab"), (today - timedelta(1), "chat")]:
        Spend.objects.create(day=day, purpose=purpose, user="customer", input=10**9)
    (default,) = budgets.of_user(world.customer)
    assert (default.budget.tokens, default.tokens) == (20_000_000, 0)


def test_admins_are_warned_once_at_80_percent(world, settings, mailoutbox):
    settings.AGENTSITE_EMAIL_URL = "smtp://unused"
    client = signed_in(world)
    type(world.customer).objects.update(email="someone@example.com")
    Budget.objects.update(tokens=1000)
    world.turn(used(789, 10))
    assert not BudgetWarning.objects.exists()
    for _ in range(2):
        world.turn(used(1, 1))
    world.deliver()
    (mail,) = mailoutbox
    assert "customer has used 80% of their daily budget." in mail.body
    assert "customer has used 80%" in words(client.get("/admin/"))
    assert len(world.events("budget.warned")) == 1


def test_admins_edit_budgets(world):
    client = signed_in(world)
    page = Page(client, "/admin/chat/budget/add/")
    assert "already such a budget" in page.press(tokens="5")
    assert "Choose a user" in page.press(scope="one")
    assert "2.5 USD" in page.press(scope="all", money="2.50")
    assert world.events("budget.created")[0].details == {"tokens": 5, "money": "2.5"}
    default, added = Budget.objects.order_by("pk")
    Page(client, f"/admin/chat/budget/{default.pk}/change/").press(tokens="")
    budgets.ensure_default()
    assert Budget.objects.get(pk=default.pk).tokens is None
    assert (
        client.post(f"/admin/chat/budget/{default.pk}/delete/", {"post": "yes"}).status_code == 403
    )
    client.post(f"/admin/chat/budget/{added.pk}/delete/", {"post": "yes"})
    assert world.events("budget.removed")
    assert signed_in(world, "Auditors").get("/admin/chat/budget/").status_code == 403


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has one writer at a time")
def test_everyones_total_is_exact_and_keeps_nobody_waiting(world):
    def charge(user):
        spending.charge(spending.Bill("m", Usage(10, output=1), False, 5), user, "support", "chat")

    charge("ann")
    with transaction.atomic():
        charge("ann")
        for _ in range(3):
            threads.in_background(charge, "bob").result(10)
        transaction.set_rollback(True)
    totals = Spend.objects.filter(user="")
    assert totals.aggregate(Sum("steps"), Sum("cost")) == {"steps__sum": 4, "cost__sum": 20}
    assert totals.count() == 2


def test_a_websites_person_is_not_sent_to_an_administrator(world):
    websites.set_website(world)
    Budget.objects.update(tokens=0)
    notices = []
    for person in [world.customer, websites.Session(websites.signed()).user]:
        world.new_conversation(person)
        world.turn()
        notices.append(("starts again" in world.last_text, "administrator" in world.last_text))
    assert notices == [(True, True), (True, False)]
