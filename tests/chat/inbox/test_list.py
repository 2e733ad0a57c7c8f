"""The inbox's list, and who holds what."""

import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agentsite.console.changes import removal
from audit import log
from chat import sweeper
from chat.actions import handoffs
from chat.models import Handoff, inbox
from chat.views.inbox import listing
from tests.support.scripted import calls, say
from tools_admin.access import people
from tools_admin.models import Agent

INBOX = "/admin/inbox/"


def ask(world, name):
    world.new_conversation(world.add_user(name, "customers"))
    handoffs.ask_for_a_person(world.conversation.user, world.conversation.pk)


def listed(staff, query=""):
    return re.findall(r"<strong><bdi>(\w+)", staff.client.get(INBOX + query).text)


def test_each_tab_lists_its_own_oldest_first_in_pages(world, ann, bob, monkeypatch):
    monkeypatch.setattr(listing, "ROWS_A_PAGE", 2)
    for name, staff in [("w1", None), ("mine", ann), ("w2", None), ("his", bob), ("w3", None)]:
        ask(world, name)
        assert not staff or staff.press("take") == ""
    ask(world, "over")
    ann.press("release")
    queries = ["", "?page=2", "?page=3", "?tab=mine", "?tab=colleagues", "?tab=closed"]
    expected = [["w1", "w2"], ["w3"], [], ["mine"], ["his"], ["over"]]
    assert [listed(ann, query) for query in queries] == expected
    assert listed(ann, "?tab=%00&page=" + "9" * 30) == ["w1", "w2"]
    page = ann.reads(INBOX)
    assert all(one in page for one in ["Inbox 4", "Waiting 3", "Mine 1", "Next page"])


def test_more_rows_take_no_more_queries(world, ann):
    counts = []
    for names in ["a", "b", "cde"]:
        for name in names:
            ask(world, name)
            world.turn(say("Soon."))
        with CaptureQueriesContext(connection) as made:
            ann.client.get(INBOX)
        counts.append(len(made))
    assert counts[1] == counts[2]


def test_a_row_has_the_reason_and_then_the_last_message_and_a_mark(world, ann, bob):
    world.turn(calls(("ask_for_a_person", {"reason": "A <b>lamp"})), say("One moment."))
    assert "Reason: A &lt;b&gt;lamp" in ann.reads(INBOX)
    ann.press("take")
    ann.press("reply", text="Which one?")
    mine = f"{INBOX}?tab=mine"
    assert "Staff: Which one?" in ann.reads(mine)
    assert ("Awaits a reply" in ann.reads(mine), inbox.count_needing(ann.user)) == (False, 0)
    world.send("The red one")
    assert re.search("Awaits a reply.*The red one", ann.reads(mine))
    assert [inbox.count_needing(one.user) for one in (ann, bob)] == [1, 0]
    ann.press("reply", text="Bob knows those.")
    assert ann.press("pass", to=bob.user.pk) == ""
    assert [inbox.count_needing(one.user) for one in (ann, bob)] == [0, 1]


def test_a_closed_row_shows_nothing_that_was_said_afterwards(world, ann, taken):
    ann.press("reply", text="Goodbye")
    ann.press("release")
    world.turn(say("Noted."), text="Just between us")
    assert "Staff: Goodbye" in ann.reads(f"{INBOX}?tab=closed")


def test_only_staff_in_handoff_have_an_inbox_and_count_as_there(world, ann, client):
    client.force_login(world.approver)
    assert client.get(INBOX).status_code == 403
    assert INBOX not in client.get("/admin/").text
    ann.client.get("/admin/")
    assert not inbox.is_anyone_there(world.conversation)
    ann.client.get(INBOX)
    assert inbox.is_anyone_there(world.conversation)


def test_an_open_page_keeps_the_hold_only_while_nobody_awaits_a_reply(world, ann, taken):
    def status_after_a_long_stay():
        Handoff.objects.update(held_until=timezone.now() - timedelta(seconds=1))
        handoffs.stay(ann.user, world.conversation)
        sweeper.return_left_handoffs()
        return Handoff.objects.get().status

    assert status_after_a_long_stay() == "waiting"
    ann.press("take")
    ann.press("reply", text="Hello")
    assert status_after_a_long_stay() == "taken"
    world.send("Are you there?")
    assert status_after_a_long_stay() == "waiting"


@pytest.mark.parametrize("how", ["deactivated", "out of the group", "group not named"])
def test_a_holder_who_loses_the_right_loses_the_conversation(world, ann, taken, how):
    sweeper.return_left_handoffs()
    assert Handoff.objects.get().status == "taken"
    if how == "deactivated":
        people.deactivate(log.COMMAND_LINE, ann.user)
    elif how == "out of the group":
        ann.user.groups.clear()
    else:
        world.set_agent(handoff=["user:approver"])
    sweeper.return_left_handoffs()
    assert Handoff.objects.get().status == "waiting"


def test_hand_offs_are_closed_once_nobody_could_come(world, ann, taken):
    world.set_agent(handoff=[])
    sweeper.return_left_handoffs()
    assert Handoff.objects.get().status == "closed"
    assert world.last_text == "Staff can no longer be reached from this conversation."


def test_an_agent_is_removed_only_after_its_hand_offs_and_names_nobody_then(world, ann, taken):
    agent = Agent.objects.get()
    assert removal.dependants(agent)[0].blocks
    ann.press("release")
    removal.remove(log.COMMAND_LINE, agent, removal.digest_of(removal.dependants(agent)))
    assert not agent.handoff_groups.exists()
