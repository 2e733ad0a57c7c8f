"""Calls from outside agents, which have no turn."""

import asyncio
import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F

from audit.models import Event
from chat import sweeper
from chat.actions import answers, approvals, gateway, messaging
from chat.calls import repeats
from chat.engine import tool_step
from chat.exceptions import Conflict, Invalid, NotFound, TooFast
from chat.models import (
    Call,
    Message,
    Notification,
    Turn,
    outside_calls,
)
from chat.runtime import process
from tests.chat.calls.test_questions import add_tool, tool  # noqa: F401
from tests.support import personal
from tests.support.caller import Caller
from tests.support.outside_calls import (
    CLAUDE,
    OPEN,
    ORDER,
    REFUND,
    SCRIPT,
    approve,
    call,
    gateway_on,  # noqa: F401
    let_pass,
    told,
)
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tests.support.statements import statements_made
from tests.support.waiting import until
from tools_admin import execute
from tools_admin.lib import threads
from tools_admin.models import Website
from tools_admin.sources import questions


@pytest.fixture
def slow(world, monkeypatch):
    """Reads hang until the service is released."""
    monkeypatch.setattr(gateway, "PROMPT_SECONDS", 0)
    world.service.hang()
    yield
    world.service.released.set()
    until(lambda: not (Call.objects.filter(status="running") or process.busy_threads))


def test_a_call_passes_the_same_checks_as_the_chats(world):
    asked = [("get_order", ORDER), ("get_order", ORDER | {"customer": "C-2"})]
    asked += [("wipe_accounts", {}), ("refund", REFUND)]
    made = [gateway.outcome(call(world, *one)) for one in asked]
    assert [one.status for one in made] == ["done", "invalid", "denied", "waiting"]
    assert (made[0].result, world.service.ledger[0].query) == ({"ok": True}, {"customer": ["C-1"]})
    assert (made[3].awaiting, made[3].link, made[3].is_over) == ("staff", "", False)
    names = [one.name for one in gateway.tools(world.customer, "support")]
    assert names == ["add_note", "get_order", "refund", "send_mail"]
    for event in Event.objects.exclude(call=None):
        assert {"gateway": "mcp", "client": "Claude"}.items() <= event.details.items()
    with pytest.raises(NotFound):
        gateway.get(world.approver, made[0].id)
    with pytest.raises(NotFound):
        gateway.call(world.approver, CLAUDE, "support", "get_order", "{}")


@pytest.mark.parametrize("http_status", [200, 500])
def test_a_change_is_approved_and_sent_once_and_starts_no_turn(world, http_status):
    world.service.answer = lambda request: Answer({}, http_status)
    made = call(world, "refund", REFUND)
    approvals.approve(world.approver, made.pk, made.digest)
    world.queue.clear()
    world.let_leases_lapse()
    sweeper.resend_queued()
    world.work()
    if http_status == 500:
        again = call(world, "refund", REFUND)
        assert (again.pk, "Do not retry" in gateway.outcome(again).text) == (made.pk, True)
        approvals.settle(world.approver, made.pk, again.case, happened=True)
    assert (told(world, made).status, len(world.service.ledger)) == ("done", 1)
    assert (Turn.objects.count(), Message.objects.count(), world.model.requests) == (0, 0, [])
    assert not Notification.objects.filter(kind__startswith="call.")


def test_its_conversation_is_no_chat_and_a_chats_call_is_not_the_gateways(world):
    key = call(world, "refund", REFUND).conversation_id
    api = Caller(world.customer)
    assert [one["id"] for one in api.get("/conversations").json()["items"]] == [
        str(world.conversation.pk)
    ]
    assert api.get(f"/conversations/{key}").status_code == 404
    with pytest.raises(NotFound):
        messaging.send_message(world.customer, key, "Hello")
    world.turn(calls(("send_mail", {"text": "Hi"})))
    with pytest.raises(NotFound):
        gateway.get(world.customer, world.waiting_call().pk)
    assert call(world, "send_mail", {"text": "Hi"}).error == repeats.DUPLICATE.error


def test_what_the_rules_would_run_needs_its_user_and_a_retry_is_flagged(world):
    world.set_catalog(support=OPEN, refund={"effect": "write", "rules": [{"then": "run"}]})
    first = call(world, "refund", REFUND)
    waiting = gateway.outcome(first)
    assert (first.basis, waiting.awaiting, repeats.warning(first)) == ("untrusted", "user", "")
    assert waiting.result["link"] == waiting.link
    assert waiting.link.endswith(f"/calls/{first.pk}/")
    assert call(world, "refund", REFUND | {"amount": 20.0}, client=SCRIPT).pk == first.pk
    assert approve(world, first, world.customer).status == "done"

    second = call(world, "refund", REFUND, client=SCRIPT)
    assert (second.awaiting, repeats.earlier_change(second)) == ("user", first)
    assert repeats.earlier_change(call(world, "refund", REFUND | {"amount": 5})) is None
    approvals.reject(world.customer, second.pk)
    assert told(world, second).result["error"] == "The user declined this."
    let_pass(minutes=16)
    assert repeats.earlier_change(call(world, "refund", REFUND)) is None
    assert len(world.service.ledger) == 1


def test_a_retry_finds_a_call_that_an_approver_has_edited(world):
    world.set_catalog(support=OPEN, refund={"rules": [{"then": "two_staff"}]})
    made = call(world, "refund", REFUND)
    edited = approve(world, made, edited=REFUND | {"amount": 5})
    assert edited.result["arguments"]["amount"] == 5
    assert call(world, "refund", REFUND).pk == made.pk


def test_a_key_keeps_its_call(world, monkeypatch):
    monkeypatch.setattr(gateway, "KEYS_A_CALL", 2)
    read = call(world, "get_order", ORDER, "r")
    assert (call(world, "get_order", ORDER, "r").pk, len(world.service.ledger)) == (read.pk, 1)
    made = call(world, "refund", REFUND, "a")
    assert call(world, "refund", REFUND, "b").pk == made.pk
    with pytest.raises(TooFast, match=str(made.pk)):
        call(world, "refund", REFUND, "c")
    approve(world, made)
    reordered = dict(reversed(REFUND.items()))
    assert {call(world, "refund", reordered, key, SCRIPT).pk for key in "ab"} == {made.pk}
    for other in [("refund", REFUND | {"amount": 21}), ("send_mail", REFUND)]:
        with pytest.raises(Conflict):
            call(world, *other, "a")
    for key in ["k" * 201, "\0"]:
        with pytest.raises(Invalid):
            call(world, "get_order", ORDER, key)


@pytest.mark.parametrize("key", ["", "k"])
def test_the_same_call_from_several_clients_at_once_is_one(world, key):
    together = threading.Barrier(4, timeout=30)

    def send(number):
        together.wait()
        return call(world, "refund", REFUND, key, gateway.Client(str(number % 2), "", "api")).pk

    sent = [threads.in_background(send, number) for number in range(4)]
    assert {one.result(30) for one in sent} == {Call.objects.get().pk}


def test_a_total_is_shared_with_the_chat(world):
    limit = {"then": "run", "up_to": {"sum": "amount", "total": 50, "hours": 24}}
    world.set_catalog(support=OPEN, refund={"effect": "write", "rules": [limit, {"then": "deny"}]})
    world.turn(calls(("refund", REFUND)), say("Done."))
    made = [call(world, "refund", REFUND | {"amount": amount}) for amount in (31, 25)]
    assert [one.status for one in made] == ["denied", "waiting"]
    world.turn(calls(("refund", REFUND | {"amount": 6})), say("No."))
    assert world.statuses == ["done", "denied"]


def test_a_users_clients_share_a_rate_and_a_number_of_waiting_calls(world, settings, monkeypatch):
    settings.AGENTSITE_CALLS_PER_MINUTE = 2
    monkeypatch.setattr(gateway, "MOST_WAITING", 1)
    made = call(world, "refund", REFUND)
    with pytest.raises(TooFast, match="waiting for a person"):
        call(world, "send_mail", {"text": "Hi"}, "k")
    assert call(world, "get_order", ORDER, "k", SCRIPT).status == "done"
    with pytest.raises(TooFast, match="more than 2 in a minute"):
        call(world, "get_order", ORDER)
    assert (call(world, "refund", REFUND).pk, Call.objects.count()) == (made.pk, 2)


def test_messages_and_calls_draw_on_one_allowance(world, settings):
    settings.AGENTSITE_MESSAGES_PER_MINUTE, settings.AGENTSITE_CALLS_PER_MINUTE = 2, 4
    world.turn(say("Hello."))
    Turn.objects.update(created_at=F("created_at") - timedelta(seconds=30))
    assert [call(world, "get_order", ORDER).status for _ in range(2)] == ["done", "done"]
    for one_more in [lambda: call(world, "get_order", ORDER), lambda: world.turn(say("No."))]:
        with pytest.raises(TooFast, match=r"share one limit.* in ([12]?\d|30) s"):
            one_more()
    Turn.objects.update(created_at=F("created_at") - timedelta(seconds=30))
    assert call(world, "get_order", ORDER).status == "done"


@pytest.mark.parametrize("quiet_hours", [0, 1])
def test_a_slow_read_goes_on_by_itself_and_can_be_waited_for(world, slow, monkeypatch, quiet_hours):
    monkeypatch.setattr("chat.runtime.events.QUIET_FOR", timedelta(hours=quiet_hours))
    monkeypatch.setattr(gateway, "MOST_RUNNING", 1)
    monkeypatch.setattr(gateway, "LOOK_SECONDS", 3600)
    monkeypatch.setattr("chat.runtime.publisher.socket_loop", None)
    made = call(world, "get_order", ORDER)
    assert (made.status, call(world, "get_order", ORDER).pk) == ("running", made.pk)
    with pytest.raises(TooFast, match="running"):
        call(world, "get_order", {"order_id": "A-2"})

    def is_over_or_else_release(seen):
        if seen is not made:
            world.service.released.set()
        return gateway.is_over(seen)

    async def wait():
        assert (await gateway.wait(world.customer, made, 0)).status == "running"
        return await gateway.wait(world.customer, made, 3600, is_over_or_else_release)

    ended = threads.in_background(asyncio.run, wait()).result(30)
    assert (gateway.outcome(ended).result, len(world.service.ledger)) == ({"ok": True}, 1)


def test_a_slow_read_times_out(world, slow, monkeypatch):
    late = execute.Result("done", "late")
    monkeypatch.setattr(execute, "run", lambda *_: world.service.released.wait(30) and late)
    world.set_catalog(support=OPEN, get_order={"timeout": 0.05})
    made = call(world, "get_order", ORDER)
    until(lambda: told(world, made).is_over)
    assert "did not answer" in told(world, made).text
    world.service.released.set()
    until(lambda: world.events("call.answered_late"))


def test_a_read_whose_process_died_is_run_by_a_worker(world, slow, monkeypatch):
    with monkeypatch.context() as dying:
        dying.setattr(tool_step, "run_here", lambda started, seconds: started)
        made = call(world, "get_order", ORDER)
    monkeypatch.setattr(tool_step, "WORKERS_WAIT_SECONDS", 0)
    world.let_leases_lapse()
    world.work()
    assert told(world, made).status == "running"  # And the worker is free.
    world.service.released.set()
    until(lambda: told(world, made).is_over)
    assert (told(world, made).status, len(world.service.ledger)) == ("done", 1)


@pytest.mark.parametrize("change", [{"gateway": False}, {"grants": []}, {"tools": []}])
def test_what_is_withdrawn_while_a_call_waits_stops_it(world, change):
    made = call(world, "refund", REFUND)
    world.set_agent(**OPEN | change)
    with pytest.raises(Conflict, match="no longer available"):
        approvals.approve(world.approver, made.pk, made.digest)
    assert (Call.objects.get().status, world.service.ledger) == ("denied", [])
    if "tools" not in change:
        for ask in [lambda: told(world, made), lambda: call(world, "get_order", ORDER)]:
            with pytest.raises(NotFound):
                ask()


def test_a_call_waits_for_its_user_to_connect(world):
    personal.with_auth(world)
    made = call(world, "get_order", ORDER)
    waiting = gateway.outcome(made)
    assert (waiting.awaiting, waiting.link) == ("auth", gateway.link_to(made))
    assert call(world, "get_order", ORDER).pk == made.pk
    personal.connect(world)
    world.work()
    assert (told(world, made).status, personal.tokens_sent(world)) == ("done", ["first-token"])


def test_a_tools_question_goes_to_the_user(world, tool, monkeypatch):  # noqa: F811
    monkeypatch.setattr(gateway, "PROMPT_SECONDS", 0)
    add_tool(world, effect="read")
    world.set_agent(tools=["book"], **OPEN)
    made = call(world, "book", {})
    until(lambda: told(world, made).link)
    asked = gateway.get(world.customer, made.pk)
    assert (gateway.outcome(asked).awaiting, gateway.is_at_rest(asked)) == ("answer", True)
    given = questions.Answer("accept", {"seats": 2})
    answers.answer(world.customer, made.pk, asked.question["id"], given)
    until(lambda: told(world, made).is_over)
    assert (told(world, made).result, tool.answers) == ({"action": "accept"}, [given])


def test_a_websites_person_has_no_gateway(world):
    website = Website.objects.create(
        name="shop", config={"origins": ["https://shop.example"], "visitors": True}
    )
    website.agents.add(world.conversation.agent)
    call(world, "get_order", ORDER)
    world.customer.website = website
    world.customer.save()
    assert messaging.agent_named(world.customer, "support")
    with pytest.raises(NotFound):
        call(world, "get_order", ORDER)
    with pytest.raises(NotFound):
        gateway.tools(world.customer, "support")


@pytest.mark.skipif(connection.vendor != "sqlite", reason="It counts SQLite's steps.")
def test_a_clients_old_calls_are_not_read_for_a_card_or_the_list(world):
    made = call(world, "refund", REFUND)
    same = {name: getattr(made, name) for name in ["conversation", "user", "tool"]}
    old = {"status": "done", "ended_at": made.created_at - timedelta(days=2)}
    Call.objects.bulk_create(Call(**same, **old) for _ in range(1000))
    thousands_of_steps = []
    connection.connection.set_progress_handler(lambda: thousands_of_steps.append(1), 1000)
    try:
        assert repeats.earlier_change(made) is None
        assert outside_calls.still_open(world.customer) == [made]
    finally:
        connection.connection.set_progress_handler(None, 0)
    assert len(thousands_of_steps) < 2


@pytest.mark.both_databases
def test_a_read_fits_its_budget(world):
    call(world, "get_order", ORDER)
    with statements_made() as statements:
        assert gateway.outcome(call(world, "get_order", ORDER)).status == "done"
    # PostgreSQL also locks the user, and takes each transaction's two rows of the log at once.
    most = 14 if connection.vendor == "postgresql" else 15
    assert len(statements) <= most, "\n".join(sql[:150] for sql in statements)
    assert not world.queue
