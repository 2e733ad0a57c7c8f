"""The event stream: what it sends, resuming it, and when it ends."""

import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from agentsite.accounts import tokens
from audit import log
from chat.actions import carry_over, conversations, messaging
from chat.api import feed, stream
from chat.api.position import Position
from chat.calls import call_state
from chat.engine import turn_state
from chat.models import Turn
from chat.runtime import publisher
from tests.support import catalogs
from tests.support.caller import Caller
from tests.support.following import Server, events_in, text_in, until_event
from tests.support.scripted import calls, say
from tests.support.site import SEVERAL, Site
from tests.support.waiting import until
from tools_admin.execute import Result

REFUND = ("refund", {"order_id": "A-1", "amount": 20})
READS = [("get_order", {"order_id": "A-1"}), ("get_order", {"order_id": "A-2"})]


@pytest.fixture
def follow(world):
    token = tokens.issue(log.COMMAND_LINE, world.customer)
    with Server() as server:
        yield lambda **headers: server.follow(token, world.conversation.pk, **headers)


def catch_up(world, after=None):
    """What a stream that is opened now sends before it waits."""
    source, sent = feed.Feed(world.conversation, after and Position.parse(after.id)), b""
    while True:
        sent += b"".join(source.read(source.in_doubt()))
        if not source.has_more:
            return list(events_in(sent.decode().split("\n")))


def gist(events):
    return [
        (one.name, one.data.get("status") or one.data.get("text"))
        for one in events
        if one.name != "text"
    ]


@pytest.mark.parametrize("events_arrive", [True, False])
def test_an_answer_is_resumed_in_its_middle(world, follow, monkeypatch, events_arrive):
    if not events_arrive:
        monkeypatch.setattr(publisher, "send", lambda batch: None)
        monkeypatch.setattr(stream, "CHECK_SECONDS", 0.05)
    first, go_on, finish = follow(accept_language="ru"), threading.Event(), threading.Event()
    world.model.script(calls(*READS), say("Один 🙂", go_on, "\n\ntwo", finish, " three"))
    world.send("Where?")
    working = world.work_in_background()
    before = first.until("text")
    first.leave()
    go_on.set()
    second = follow(last_event_id=before[-1].id)
    after = second.until("text")
    finish.set()
    after += second.until("status", status="idle")
    working.result()

    assert text_in(before + after) == "Один 🙂\n\ntwo three"
    assert after[0].data == {"text": "\n\ntwo", "offset": 6}
    assert gist(after) == [("message", "Один 🙂\n\ntwo three"), ("status", "idle")]
    done = [one.data for one in before if one.name == "call" and one.data["status"] == "done"]
    assert [(one["result"], one["status_label"]) for one in done] == [({"ok": True}, "Готово")] * 2
    state = Caller(world.customer).get(f"/conversations/{world.conversation.pk}").json()
    assert [one.data for one in before + after if one.name == "message"] == state["messages"]


def test_resuming_after_any_event_gives_exactly_the_rest(world, monkeypatch):
    monkeypatch.setattr(feed, "MESSAGES_A_READ", 2)
    world.turn(calls(*READS, text="Looking."), calls(REFUND))
    world.turn(say("Still waiting."), text="Well?")
    everything = catch_up(world)
    assert [name for name, _ in gist(everything)] == [
        *["message", "message", "call", "call", "call", "message", "message", "status"]
    ]
    assert text_in(everything) == ""
    for place, event in enumerate(everything, 1):
        assert gist(catch_up(world, event)) == gist(everything[place:])

    world.model.script(say("Refunded."))
    world.approve()
    world.work()
    later = catch_up(world, everything[-1])
    assert gist(later)[0] == ("call", "done")
    assert gist(later)[2:] == [("message", "Refunded."), ("status", "idle")]
    for place, event in enumerate(later, 1):
        assert catch_up(world, event) == later[place:]


def test_a_call_that_is_reopened_and_settled_meanwhile_is_not_missed(world):
    world.turn(calls(REFUND), say("Refunded."))
    world.approve()
    world.work()
    last = catch_up(world)[-1]
    with turn_state.locked_call(world.conversation.calls.get()) as call:
        call_state.end(call, Result("unknown", error="It may not have."))
        call_state.end(call, Result("failed", error="It did not."))
    [event] = catch_up(world, last)
    assert (event.data["status"], event.data["error"]) == ("failed", "It did not.")
    assert catch_up(world, event) == []


def test_another_try_at_an_answer_starts_its_text_again(world):
    world.send()
    turn_state.claim(turn := world.conversation.last_turn())
    Turn.objects.update(draft="First try")
    last = catch_up(world)[-1]
    assert last.data == {"text": "First try", "offset": 0}
    turn_state.requeue(turn)
    turn_state.claim(turn)
    Turn.objects.update(draft="The second try")
    assert [one.data for one in catch_up(world, last)] == [{"text": "The second try", "offset": 0}]


def test_an_edit_has_the_client_start_again(world, follow):
    world.turn(say("Hi"), text="Helo")
    follower = follow()
    asked = follower.until("status")[0].data["id"]
    messaging.send_message(world.customer, world.conversation.pk, "Hello", replaces=asked)
    assert gist(follower.until("status")) == [
        ("reset", None),
        ("message", "Hello"),
        ("status", "running"),
    ]


@pytest.mark.parametrize("cause", ["revoked", "expired", "deactivated", "deleted", "carried"])
def test_it_ends_with_the_right_to_read(world, follow, cause):
    if cause == "expired":
        world.customer.tokens.update(expires_at=timezone.now() + timedelta(seconds=1.5))
    follower = follow()
    assert next(follower.lines) == ": keep-alive"
    if cause == "revoked":
        tokens.revoke_all(log.COMMAND_LINE, world.customer)
    elif cause == "deactivated":
        world.customer.is_active = False
        world.customer.save()
    elif cause == "deleted":
        conversations.delete(world.customer, world.conversation.pk)
    elif cause == "carried":
        carry_over.conversations(world.customer, world.approver)
    assert list(follower.events) == []
    assert follow().status == (404 if cause in {"deleted", "carried"} else 401)


def test_a_user_has_only_so_many_and_leaving_frees_one(world, follow, monkeypatch):
    monkeypatch.setattr(stream, "MOST_STREAMS", 1)
    until(lambda: not stream.open_streams)
    first = follow()
    assert (first.status, follow().status) == (200, 429)
    first.leave()
    until(lambda: not (stream.open_streams or publisher.subscribers))
    assert follow().status == 200


def test_bad_requests_are_refused_before_it_starts(world):
    path, caller = f"/conversations/{world.conversation.pk}/events", Caller(world.customer)
    assert Caller(world.approver).get(path).status_code == 404
    for wrong in ["7", "x.y", "0.0.0.0.0.0.0.1", "0.0.-1.0.0.0.0", f"0.0.{'f' * 20}.0.0.0.0"]:
        response = caller.get(path, **{"Last-Event-ID": wrong})
        assert (response.status_code, "Last-Event-ID" in response.json()["detail"]) == (422, True)


@pytest.mark.services
def test_it_resumes_at_another_daphne_and_holds_up_no_shutdown(tmp_path, model, service):
    with Site(tmp_path, model.url, SEVERAL) as site:
        site.import_catalog(catalogs.shop(service.url))
        api, go_on = site.add_user("customer", "--group", "customers"), threading.Event()
        other = site.spawn("serve", "--port", "0")
        site.start()
        until(lambda: "running at" in other.log.read_text(), 60)
        other_url = other.log.read_text().partition("running at ")[2].split()[0]
        model.script(say("First half", go_on, ", second half"))
        path = f"/api/conversations/{api.say('Hello')}/events"
        with api.client.stream("GET", other_url + path) as response:
            events = events_in(response.iter_lines())
            before = until_event(events, "text")
            other.terminate()
            assert other.wait(10) == 0
        with api.client.stream(
            "GET", site.url + path, headers={"Last-Event-ID": before[-1].id}
        ) as response:
            go_on.set()
            after = until_event(events_in(response.iter_lines()), "status", status="idle")
        assert text_in(before + after) == "First half, second half"
        assert gist(after) == [("message", "First half, second half"), ("status", "idle")]
        assert "Traceback" not in site.all_output
