"""Searching, exporting and tracing."""

import csv
import io
import json
from datetime import UTC, datetime

import pytest
from asgiref.sync import async_to_sync
from django.db.models import Sum
from django.db.models.functions import Length
from django.utils import timezone

from audit import chain, export, log, model_requests, search
from audit.models import Event, Payload, Piece
from tests.support.forms import signed_in
from tests.support.scripted import Step, calls, chunk, ending, fail, say
from tools_admin.access import roles

ORDER = ("get_order", {"order_id": "A-1"})


@pytest.fixture
def auditor(world, client):
    client.force_login(world.add_user("auditor", roles.AUDITORS, staff=True))
    return client


def test_the_log_is_searched_and_filtered(world, auditor):
    world.turn(calls(ORDER, ("refund", {})), say("Sorry."), text="Где мой заказ?")

    def found(query):
        return [event.kind for event in auditor.get(f"/admin/audit/?{query}").context["events"]]

    today = timezone.now().date()
    assert found("text=мой заказ") == ["message.sent"]
    assert ">A-1 · C-1 · 1 · the shared account<" in auditor.get("/admin/audit/?text=a-1").text
    assert found("user=customer&tool=get_order") == ["call.ended", "call.started"]
    assert found(f"status=invalid&since={today}&until={today}") == ["call.ended"]
    assert found("until=2000-01-01") == found("user=nobody") == found("since=nonsense") == []


def test_an_idempotency_key_finds_its_call_however_old(world, auditor, monkeypatch):
    monkeypatch.setattr(search, "SEARCHED_AT_ONCE", 2)
    world.turn(calls(ORDER), calls(("get_order", {"order_id": "A-2"})), say("Yes."))
    key = world.conversation.calls.first().pk
    for text in [key, f" {key}-2 ", key.hex.upper()]:
        found = auditor.get("/admin/audit/", {"text": text}).context["events"]
        assert [(one.kind, one.call) for one in found] == [
            ("call.ended", key),
            ("call.started", key),
        ]


def test_the_filter_for_one_conversation_is_shown_and_can_be_removed(world, auditor):
    page = auditor.get("/admin/audit/", {"conversation": world.conversation.pk, "tool": "x"}).text
    assert f"Only the events of conversation {world.conversation.pk}" in page
    assert 'href="/admin/audit/?tool=x">Remove this filter' in page


def test_days_and_times_follow_the_readers_zone_and_language(world, auditor):
    log.record("test", log.SYSTEM, "late", status="denied")
    Event.objects.filter(kind="test").update(at=datetime(2026, 3, 4, 22, 30, 5, tzinfo=UTC))

    def on(day, language="en"):
        address = f"/admin/audit/?tool=late&since={day}&until={day}"
        return auditor.get(address, headers={"Accept-Language": language})

    assert "Mar 4, 2026, 22:30:05" in on("2026-03-04").text
    auditor.cookies["agentsite_zone"] = "Europe/Moscow"
    assert on("2026-03-04").context["events"] == []
    page = on("2026-03-05", "ru").text
    assert "05.03.2026, 01:30:05" in page
    assert '<span class="pill denied">запрещено</span>' in page
    assert "(система)" in page


def test_pages_and_the_export_miss_nothing(world, auditor):
    for number in range(120):
        log.record("test", log.SYSTEM, "many", {"number": number})
    numbers, query = [], "tool=many"
    while query:
        context = auditor.get(f"/admin/audit/?{query}").context
        numbers += [event.number for event in context["events"]]
        query = context["older"] and f"tool=many&before={context['older']}"

    async def read(response):
        return b"".join([part async for part in response.streaming_content])

    lines = async_to_sync(read)(auditor.get("/admin/audit/export.jsonl?tool=many")).splitlines()
    assert [json.loads(line)["number"] for line in lines] == numbers[::-1]
    assert len(numbers) == 120
    assert world.events("audit.exported")[0].actor == "auditor"


@pytest.mark.parametrize("text", ["=1+1", " +1", "-1", "@SUM(A1)", "a;=1+1", "a\t=1", 'a;"=1"'])
def test_in_a_spreadsheet_text_stays_text(world, text):
    log.record("test", log.SYSTEM, text, {"text": text, "ё": "\u2028"})
    events = Event.objects.filter(kind="test")
    content = "".join(export.csv_lines(events)).removeprefix("\ufeff")
    for separator in ",;\t":
        for row in csv.reader(io.StringIO(content), delimiter=separator):
            assert not any(cell.lstrip(' "\\').startswith(tuple("=+-@")) for cell in row)
    (line,) = "".join(export.json_lines(events)).splitlines()
    assert json.loads(line)["subject"] == text


def test_the_trace_has_each_exact_request_whatever_changed_in_between(world):
    world.turn(calls(ORDER), say("Yes."), text="Yes?")
    world.set_catalog(get_order={"description": "New."}, support={"instructions": "Other."})
    world.turn(say("Yes."), text="Yes?")
    world.turn(fail(500, "Down"), text="Yes?")
    asked = world.events("model.asked")
    assert [json.dumps(model_requests.body_of(e)) for e in asked] == list(
        map(json.dumps, world.model.requests)
    )

    first, second = Piece.objects.filter(number__in=[1, 2]).order_by("number")
    first.payload = second.payload
    first.save()
    with pytest.raises(chain.Altered):
        model_requests.body_of(asked[0])


def test_the_trace_page_shows_a_whole_turn(world, auditor):
    thinks = Step(
        [chunk({"reasoning_content": "Be <kind>."}), chunk({"content": "Done."}), ending("stop")]
    )
    world.service.answer = lambda request: {"reference": "R-9"}
    world.turn(calls(("refund", {"order_id": "A-1", "amount": 20})), thinks)
    world.approve()
    world.work()
    page = auditor.get(f"/admin/audit/turn/{world.conversation.last_turn().pk}/").text
    for fact in ["Be &lt;kind&gt;.", "R-9", "approval.approved", "tokens in: 20, out: 10", "took"]:
        assert fact in page


def test_storage_grows_with_a_conversations_length_not_its_square(world, settings):
    settings.AGENTSITE_MESSAGES_PER_MINUTE = 100

    def stored_by_ten_turns():
        before = Payload.objects.aggregate(size=Sum(Length("body")))["size"]
        for _ in range(10):
            world.turn(say("The same answer. " * 20), text="The same question.")
        return Payload.objects.aggregate(size=Sum(Length("body")))["size"] - before

    _, second, _, fourth = (stored_by_ten_turns() for _ in range(4))
    assert fourth < second * 1.05
    assert Piece.objects.count() == 80


def test_a_search_for_text_goes_back_a_stretch_at_a_time(world, monkeypatch):
    monkeypatch.setattr("audit.search.SEARCHED_AT_ONCE", 3)
    for subject in ["needle", "hay", "hay", "hay"]:
        log.record("test.noted", log.SYSTEM, subject)
    client = signed_in(world, "Auditors")
    before = world.events("test.noted")[-1].number + 1
    page = client.get("/admin/audit/", {"text": "needle", "before": before})
    assert ("Searched back to" in page.text, page.context["events"]) == (True, [])
    page = client.get("/admin/audit/", {"text": "needle", "before": page.context["older"]})
    assert [one.subject for one in page.context["events"]] == ["needle"]
