"""Both sides of a hand-off, over the API."""

import pytest
from django.utils import timezone

from chat.actions import handoffs
from chat.models import Handoff, StaffNote
from tests.support.caller import Caller
from tests.support.following import Server
from tests.support.scripted import say


@pytest.fixture
def helper(world):
    helper = world.add_user("helper@shop.example", "support", staff=True)
    world.set_agent(handoff=["group:support", "user:approver"])
    return Caller(helper)


@pytest.fixture
def customer(world):
    return Caller(world.customer)


@pytest.fixture
def path(world):
    return f"/conversations/{world.conversation.pk}"


def test_a_customer_asks_and_stops_waiting(world, helper, customer, path):
    assert customer.get("/agents").json()["items"][0]["handoff"] is True
    assert helper.post(f"{path}/handoff").status_code == 404
    assert [customer.post(f"{path}/handoff").status_code for _ in range(2)] == [200, 200]
    shown = customer.get(path).json()
    assert (shown["status"], shown["handoff"]["status"]) == ("idle", "waiting")
    assert (shown["handoff"]["staff"], shown["handoff"]["is_anyone_there"]) == (None, False)
    assert customer.delete(f"{path}/handoff").status_code == 204
    assert "handoff" not in customer.get(path).json()
    assert "handoff" not in customer.get("/conversations").json()["items"][0]
    world.set_agent(handoff=[])
    assert customer.post(f"{path}/handoff").status_code == 409


def test_staff_take_it_write_and_hand_it_back(world, helper, customer, path):
    world.turn(say("Hello."))
    assert [helper.get(path).status_code, helper.post(f"{path}/take").status_code] == [404, 404]
    customer.post(f"{path}/handoff")
    assert customer.post(f"{path}/take").status_code == 404
    assert helper.post(f"{path}/messages", text="Hi").status_code == 409
    assert helper.post(f"{path}/take").status_code == 200
    colleague = Caller(world.approver)
    assert {colleague.post(f"{path}/{one}").status_code for one in ["take", "release"]} == {409}
    assert colleague.post(f"{path}/messages", text="Hi").status_code == 409
    assert helper.post(f"{path}/messages", text="Hi", page="Cart").status_code == 422
    for _ in range(2):
        assert helper.post(f"{path}/messages", text="I am here.", key="1").status_code == 202
    Handoff.objects.update(held_until=timezone.now())
    helper.post(f"{path}/take")
    assert Handoff.objects.get().held_until > timezone.now()
    StaffNote.objects.create(conversation=world.conversation, author=world.approver, text="Rude")

    shown = customer.get(path)
    [reply] = [one for one in shown.json()["messages"] if one["role"] == "staff"]
    assert (reply["author"], reply["text"], "Rude" in shown.text) == ("helper", "I am here.", False)
    assert shown.json()["status"] == "with_staff"
    [listed] = customer.get("/conversations").json()["items"]
    assert (listed["status"], listed["handoff"]["staff"]) == ("with_staff", "helper")
    assert customer.delete(f"{path}/handoff").status_code == 409
    assert world.events("conversation.opened") == []
    assert helper.get(path).json() == shown.json()
    assert [one.actor for one in world.events("conversation.opened")] == ["helper@shop.example"]

    assert helper.post(f"{path}/release").status_code == 200
    assert customer.get(path).json()["status"] == "idle"


def test_the_inbox_is_oldest_first_and_only_for_its_staff(world, helper, customer):
    keys = []
    for _ in range(3):
        world.new_conversation()
        handoffs.ask_for_a_person(world.customer, world.conversation.pk)
        keys.append(str(world.conversation.pk))

    def listed(query):
        page = helper.get(f"/inbox?{query}").json()
        rest = listed(page["next"].partition("?")[2]) if page["next"] else []
        return [one["conversation"] for one in page["items"]] + rest

    assert listed("limit=2") == keys
    helper.post(f"/conversations/{keys[1]}/take")
    helper.post(f"/conversations/{keys[2]}/release")
    wanted = ["status=waiting", "mine=true", "status=closed"]
    assert [listed(query) for query in wanted] == [[key] for key in keys]
    assert customer.get("/inbox").status_code == 403


def test_both_follow_the_events_and_staff_only_while_they_may(world, helper, customer, path):
    customer.post(f"{path}/handoff")
    with Server() as server:
        streams = [server.follow(one.token, world.conversation.pk) for one in [customer, helper]]
        helper.post(f"{path}/take")
        helper.post(f"{path}/messages", text="I am here.")
        for stream in streams:
            stream.until("status", status="with_staff")
        helper.post(f"{path}/messages", text="Still here.")
        for stream in streams:
            stream.until("message", role="staff", author="helper", text="Still here.")
        assert len(world.events("conversation.opened")) == 1

        world.set_agent(handoff=["user:approver"])
        world.send("My card number is private")
        streams[0].until("message", text="My card number is private")
        assert "private" not in str(list(streams[1].events))
