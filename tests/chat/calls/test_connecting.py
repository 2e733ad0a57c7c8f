"""A call whose user has not connected their own account at its source."""

import threading

import pytest
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from chat import sweeper
from chat.actions import approvals, connections, handoffs
from chat.calls import connecting
from chat.exceptions import Conflict, NotFound
from chat.models import Call, approval_queue
from tests.support import catalogs, lab
from tests.support.caller import Caller
from tests.support.personal import HELP, connect, tokens_sent, with_auth
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tools_admin import execute
from tools_admin.access import roles
from tools_admin.lib import threads
from tools_admin.models import Source, Tool
from tools_admin.sources.personal import store

LOOK, OTHER = ("get_order", {"order_id": "A-1"}), ("get_order", {"order_id": "A-2"})
REFUND = ("refund", {"order_id": "A-1", "amount": 20})


@pytest.fixture(autouse=True)
def source(world):
    return with_auth(world)


def change_tool(world, name, **changes):
    entry = next(one for one in catalogs.shop("")["tools"] if one["name"] == name)
    world.import_catalog({"tools": [entry | changes]})


def disconnect(world):
    connections.disconnect(world.customer, world.customer, Source.objects.get())


def test_one_connection_carries_on_all_of_that_persons_calls_and_nobody_elses(world):
    world.turn(calls(LOOK, OTHER))
    world.new_conversation()
    world.turn(calls(LOOK))
    world.new_conversation(world.add_user("other", "customers", customer_id="C-2"))
    world.turn(calls(LOOK))
    assert [call.awaiting for call in Call.objects.all()] == ["auth"] * 4
    assert (world.status, world.service.ledger) == ("waiting", [])

    world.model.script(say("Found."), say("Found."))
    connect(world)
    world.work()
    assert [call.status for call in Call.objects.all()] == ["done"] * 3 + ["waiting"]
    assert tokens_sent(world) == ["first-token"] * 3
    assert "first-token" not in str(world.model.requests)


def test_nobody_is_asked_about_it_or_can_approve_it_before(world):
    world.turn(calls(REFUND), say("Refunded."))
    call = world.waiting_call()
    for person in (world.approver, world.customer):
        assert not approval_queue.waiting_for(person).exists()
        with pytest.raises(Conflict, match="connect their account"):
            approvals.approve(person, call.pk, call.digest)
    with pytest.raises(Conflict, match="connect their account"):
        approvals.reject(world.approver, call.pk)
    with pytest.raises(NotFound):
        approvals.reject(world.add_user("other"), call.pk)
    assert world.events("approval.requested") == []
    assert world.events("connection.requested")[0].details["source"] == "shop"

    connect(world)
    world.work()
    world.approve()
    world.work()
    assert (world.statuses, tokens_sent(world)) == (["done"], ["first-token"])


def test_it_uses_up_none_of_a_shared_limit_while_it_waits(world):
    rule = {"up_to": {"sum": "amount", "total": 30, "per": "all", "hours": 24}, "then": "user"}
    change_tool(world, "refund", rules=[rule])
    world.turn(calls(REFUND))
    first = world.conversation
    world.new_conversation(other := world.add_user("other", "customers", customer_id="C-2"))
    connect(world, "theirs", other)
    world.turn(calls(REFUND))
    assert world.waiting_call().awaiting == "user"
    connect(world)
    world.work()
    assert first.calls.get().awaiting == "staff"


def test_one_refusal_answers_the_whole_reply(world):
    world.turn(calls(LOOK, OTHER), say("Very well."))
    approvals.reject(world.customer, world.conversation.calls.last().pk)
    world.work()
    assert (world.statuses, world.status) == (["rejected"] * 2, "idle")
    assert "chose not to connect their account at shop" in world.told[0]["error"]


def test_a_typed_ok_is_pointed_to_connect(world):
    world.turn(calls(LOOK))
    world.turn(text="ok")
    assert (world.statuses, "Press “Connect”" in world.last_text) == (["waiting"], True)


def test_it_expires_and_a_new_message_cancels_it(world):
    world.turn(calls(LOOK), calls(OTHER))
    Call.objects.update(expires_at=timezone.now())
    sweeper.sweep()
    world.work()
    world.turn(say("Hello."))
    assert world.statuses == ["expired", "cancelled"]
    assert ["connect" in told["error"] for told in world.told] == [True, True]
    connect(world)
    world.work()
    assert world.service.ledger == []


@pytest.mark.parametrize("is_refused", [False, True])
def test_an_approval_outlasts_the_credential_and_a_new_message(world, is_refused):
    connect(world)
    world.turn(calls(REFUND))
    world.approve()
    if is_refused:
        world.service.answer = lambda request: Answer({}, 401)
    else:
        disconnect(world)
    world.work()
    call = Call.objects.get(status="waiting")
    assert (call.awaiting, call.sends, call.conversation.is_unread) == ("auth", 0, True)
    assert not approval_queue.open_to(world.approver).exists()
    world.turn(say("Connect first."))
    assert world.told[0]["error"] == "Waiting for the user to connect their account."

    world.service.reset()
    world.model.script(say("Refunded."))
    connect(world, "second-token")
    world.work()
    assert (world.statuses, world.last_text) == (["done"], "Refunded.")
    assert tokens_sent(world) == ["second-token"]
    assert len(world.events("approval.requested")) == 1


def test_an_approval_outlasts_staff_taking_over_just_as_its_user_reconnects(world):
    world.set_agent(handoff=["user:approver"])
    connect(world)
    world.turn(calls(REFUND))
    world.approve()
    disconnect(world)
    world.work()
    handoffs.ask_for_a_person(world.customer, world.conversation.pk)
    connect(world, "second-token")
    handoffs.take(world.approver, world.conversation.pk)
    world.work()
    assert (world.statuses, tokens_sent(world)) == (["done"], ["second-token"])


def test_a_call_goes_on_if_its_user_reconnects_before_its_failure_is_saved(world, monkeypatch):
    def between_two_connections(*given):
        monkeypatch.setattr(execute, "run", run)
        disconnect(world)
        result = run(*given)
        connect(world, "second-token")
        return result

    run = execute.run
    monkeypatch.setattr(execute, "run", between_two_connections)
    connect(world)
    world.turn(calls(LOOK), say("Found."))
    assert (world.statuses, tokens_sent(world)) == (["done"], ["second-token"])


def test_connecting_just_as_a_call_begins_to_wait_does_not_strand_it(world, monkeypatch):
    if connection.vendor == "sqlite":
        pytest.skip("SQLite has one writer at a time.")
    saved, wait, save, background = threading.Event(), connecting.wait, store.save_token, []

    def connect_meanwhile(call):
        background.append(threads.in_background(connect, world))
        assert saved.wait(30)
        wait(call)

    monkeypatch.setattr(store, "save_token", lambda *given: (save(*given), saved.set()))
    monkeypatch.setattr(connecting, "wait", connect_meanwhile)
    world.turn(calls(LOOK), say("Found."))
    background[0].result(30)
    world.work()
    assert world.statuses == ["done"]


def test_the_sweeper_resumes_a_call_if_the_process_that_took_its_token_died(world, source):
    world.turn(calls(LOOK), say("Found."))
    connect(world, "theirs", world.add_user("other", "customers", customer_id="C-2"))
    connections.sweep_waiting_calls()
    assert world.statuses == ["waiting"]
    store.save_token(world.customer, source, "a-token")
    connections.sweep_waiting_calls()
    world.work()
    assert (world.statuses, tokens_sent(world)) == (["done"], ["a-token"])


@pytest.mark.parametrize("is_removed", [False, True])
def test_it_is_cancelled_if_its_source_goes_or_gets_a_shared_account(world, is_removed):
    world.turn(calls(LOOK), say("Sorry."))
    if is_removed:
        Source.objects.update(removed_at=timezone.now())
    else:
        with_auth(world, type="bearer", token="shared-token")
    connections.sweep_waiting_calls()
    world.work()
    assert (world.statuses, world.last_text, world.service.ledger) == (["cancelled"], "Sorry.", [])


def test_an_unknown_call_is_not_sent_again_with_another_credential(world):
    change_tool(world, "refund", idempotent=True)
    connect(world)
    world.service.answer = lambda request: Answer({}, 500)
    world.turn(calls(REFUND), say("Staff are checking."))
    world.approve()
    world.work()
    connect(world, "second-token")
    call = world.conversation.calls.get(status="unknown")
    with pytest.raises(Conflict, match="no longer connected"):
        approvals.send_again(world.approver, call.pk, call.case)


def test_a_prefetched_read_is_left_out_until_its_user_has_connected(world):
    change_tool(world, "wipe_accounts", grants=catalogs.CUSTOMERS)
    world.set_agent(prefetch=["wipe_accounts"])
    world.turn(say("Hello."))
    assert (world.statuses, world.status) == ([], "idle")
    connect(world)
    world.turn(say("Hello again."))
    assert world.statuses == ["done"]


def test_a_preview_and_a_trial_say_whose_account_is_missing(world, source):
    change_tool(world, "refund", preview="get_order")
    connect(world)
    world.turn(calls(REFUND))
    admin = world.add_user(
        "admin", roles.ADMINISTRATORS, roles.APPROVERS, staff=True, customer_id="C"
    )
    (staff := Client()).force_login(admin)
    trial = f"/admin/catalog/tool/{Tool.objects.get(name='get_order').pk}/try/"
    form = {"argument.order_id": "A-1"}
    assert "Try it as yourself" in staff.post(trial, form | {"user": "customer"}).text
    assert f"/connect/{source.pk}/?next=" in staff.post(trial, form).text
    assert staff.get(f"/connect/{source.pk}/").status_code == 200
    disconnect(world)
    preview = staff.post(f"/admin/approvals/{world.waiting_call().pk}/preview/")
    assert "customer has no account connected at shop" in preview.text
    assert world.service.ledger == []


def test_a_scenarios_user_counts_as_connected(world):
    lab.add(lab.scenario())
    assert lab.run(world, calls(LOOK), say("Shipped.")).counts == {"passing": 1}


def test_the_terminal_says_what_to_connect(world, capsys):
    world.model.script(calls(LOOK))
    with pytest.raises(SystemExit, match="3"):
        call_command("ask", "Where is it?", user="customer")
    assert "customer has to connect an account at shop." in capsys.readouterr().out


def test_the_api_shows_the_wait_and_takes_a_token(world, source, monkeypatch):
    api = Caller(world.customer)

    def put(token, name="shop"):
        return api.client.put(f"/api/connections/{name}", {"token": token}, "application/json")

    world.turn(calls(LOOK), say("Found."))
    (call,) = api.get(f"/conversations/{world.conversation.pk}").json()["calls"]
    how = call["connect"]
    assert (call["status"], call["awaiting"], "digest" in call) == ("waiting", "auth", False)
    assert (how["source"], how["type"], how["help"]) == ("shop", "user_token", HELP)
    assert how["url"].endswith(f"/connect/{source.pk}/")
    unconnected = [{"source": "shop", "connected": False, "connected_at": None, "connect": how}]
    assert api.get("/connections").json()["items"] == unconnected

    for bad in ["two words", ["two words"]]:
        assert (put(bad).status_code, "two words" in put(bad).text) == (422, False)
    assert [put("a-token", "other").status_code, put("a-token").status_code] == [404, 204]
    world.work()
    assert tokens_sent(world) == ["a-token"]
    assert api.get("/connections").json()["items"][0]["connected"]
    assert Caller(world.approver).get("/connections").json()["items"] == []
    assert [api.delete("/connections/shop").status_code for _ in range(2)] == [204, 204]
    assert api.get("/connections").json()["items"] == unconnected
    monkeypatch.setattr(connections, "TOKENS_A_MINUTE", 1)
    assert put("a-token").status_code == 429
