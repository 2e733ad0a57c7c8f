"""A person takes a conversation over, and the model is silent until it is handed back."""

import threading

import pytest
from django.utils import timezone, translation

from chat import sweeper
from chat.actions import conversations, handoffs, messaging, staff_calls, staff_notes
from chat.exceptions import Conflict, Invalid, NotFound, TooFast
from chat.models import Handoff, Presence
from chat.prompt.history import STAFF_LABEL
from tests.support.scripted import calls, say, unstamped
from tools_admin.catalog import export
from tools_admin.lib import threads
from tools_admin.models import Tool

REFUND = ("refund", {"order_id": "A-1", "amount": 20})


@pytest.fixture
def helper(world):
    helper = world.add_user("helper@shop.example", "support", staff=True)
    world.set_agent(handoff=["group:support", "user:approver"])
    return helper


def said(world):
    return list(world.conversation.messages.exclude(text="").values_list("role", "text"))


def taken_by(world, staff):
    handoffs.ask_for_a_person(world.customer, world.conversation.pk)
    handoffs.take(staff, world.conversation.pk)
    return world.conversation.pk


def test_only_an_agent_with_handoff_offers_a_person(world):
    world.turn(say("Hi."))
    assert "ask_for_a_person" not in world.offered
    with pytest.raises(Conflict):
        handoffs.ask_for_a_person(world.customer, world.conversation.pk)


def test_the_model_asks_once_however_often_it_calls(world, helper):
    asking = ("ask_for_a_person", {"reason": "A broken lamp"})
    world.turn(calls(asking, asking), calls(asking), say("One moment."))
    assert [(one.cause, one.reason) for one in Handoff.objects.all()] == [
        ("model", "A broken lamp")
    ]
    assert [role for role, _ in said(world)] == ["user", "notice", "assistant"]
    assert "nobody is there" in said(world)[1][1]
    assert export.content()["agents"][0]["handoff"] == ["group:support", "user:approver"]


def test_the_user_is_told_in_their_language_that_someone_is_there(world, helper):
    Presence.objects.create(staff=helper, seen_at=timezone.now())
    handoffs.ask_for_a_person(world.customer, world.conversation.pk)
    assert "a person will join you" in world.last_text
    with translation.override("ru"):
        handoffs.take(helper, world.conversation.pk)
    assert world.last_text == "helper has joined the conversation."
    assert world.model.requests == []


def test_staff_open_only_what_was_handed_off_or_is_theirs_to_decide(world, helper):
    key, outsider = world.conversation.pk, world.add_user("outsider", "Approvers", staff=True)
    world.turn(calls(REFUND))
    assert handoffs.conversation_for(world.approver, key)
    for staff in [helper, outsider]:
        with pytest.raises(NotFound):
            handoffs.take(staff, key)
    handoffs.ask_for_a_person(world.customer, key)
    assert handoffs.conversation_for(helper, key)
    for person in [outsider, world.add_user("member", "support")]:
        with pytest.raises(NotFound):
            handoffs.conversation_for(person, key)


def test_of_two_who_take_it_at_once_one_wins(world, helper):
    handoffs.ask_for_a_person(world.customer, world.conversation.pk)
    together = threading.Barrier(2)

    def take(staff):
        together.wait()
        handoffs.take(staff, world.conversation.pk)

    tries = [threads.in_background(take, staff) for staff in [helper, world.approver]]
    assert {type(one.exception()) for one in tries} == {Conflict, type(None)}
    assert len(world.events("handoff.taken")) == 1


def test_the_model_is_silent_and_then_knows_what_was_said(world, helper):
    key = taken_by(world, helper)
    world.turn(text="My lamp broke")
    for _ in range(2):
        handoffs.reply(helper, key, "A new one is on its way.", "one key")
    with pytest.raises(Conflict):
        handoffs.reply(world.approver, key, "Me too")
    with pytest.raises(Conflict):
        messaging.send_message(world.customer, key, "Edited", replaces=1)
    with pytest.raises(Conflict):
        conversations.delete(world.customer, key)
    handoffs.release(helper, key)
    world.work()
    assert world.model.requests == []
    assert Handoff.objects.get().first_reply_at

    world.turn(say("Tomorrow."), text="When?")
    told = world.model.requests[0]["messages"][1:]
    assert [(one["role"], unstamped(one["content"])) for one in told] == [
        ("user", "My lamp broke"),
        ("assistant", f"{STAFF_LABEL}\nA new one is on its way."),
        ("user", "When?"),
    ]


@pytest.mark.parametrize("how", ["handed back", "closed in the inbox", "given up", "deleted"])
def test_a_message_that_staff_left_open_is_answered_in_the_end(world, helper, how):
    key = taken_by(world, helper)
    world.turn(say("By Friday."), text="When?")
    if how != "handed back":
        handoffs.pass_on(helper, key, None)
    if how == "given up":
        handoffs.stop_waiting(world.customer, key)
    elif how == "deleted":
        conversations.delete(world.customer, key)
    else:
        handoffs.release(helper, key)
    world.work()
    assert (world.last_text == "By Friday.") == (how != "deleted")


def test_the_user_learns_that_nobody_is_coming(world, helper):
    handoffs.ask_for_a_person(world.customer, world.conversation.pk)
    handoffs.release(helper, world.conversation.pk)
    world.conversation.refresh_from_db()
    assert "Staff have left this conversation to the assistant" in world.last_text
    assert world.conversation.is_unread


def test_an_answer_under_way_ends_when_a_person_takes_over(world, helper):
    handoffs.ask_for_a_person(world.customer, key := world.conversation.pk)

    def answer_too_late(body):
        handoffs.take(helper, key)
        threads.release_connection()
        return calls(("get_order", {"order_id": "A-1"}), text="Let me look.")

    world.model.respond_with(answer_too_late)
    world.send()
    world.work()
    world.let_leases_lapse()
    world.work()
    assert (len(world.model.requests), world.statuses) == (1, [])
    assert world.last_text == "helper has joined the conversation."


@pytest.mark.parametrize("approved_first", [False, True])
def test_a_request_goes_on_while_staff_have_the_conversation(world, helper, approved_first):
    world.turn(calls(REFUND))
    if approved_first:
        world.approve()
    taken_by(world, helper)
    if not approved_first:
        world.approve()
    world.work()
    assert (world.statuses, said(world)[-1][0]) == (["done"], "outcome")
    assert len(world.model.requests) == 1


def test_it_is_passed_on_and_returns_to_the_inbox_when_left(world, helper):
    key = taken_by(world, helper)
    with pytest.raises(Invalid):
        handoffs.pass_on(helper, key, world.add_user("outsider", staff=True))
    handoffs.pass_on(helper, key, world.approver)
    sweeper.return_left_handoffs()
    assert Handoff.objects.get(status="taken").holder == world.approver
    Handoff.objects.update(held_until=timezone.now())
    sweeper.return_left_handoffs()
    assert Handoff.objects.get().status == "waiting"
    with pytest.raises(Conflict):
        handoffs.reply(world.approver, key, "Back again")


def test_an_edit_does_not_hide_what_staff_were_told(world, helper):
    world.turn(say("Hi."), text="My lamp broke")
    key = taken_by(world, helper)
    handoffs.reply(helper, key, "Sorry.")
    handoffs.release(helper, key)
    messaging.send_message(
        world.customer, key, "My vase", replaces=world.conversation.last_said().pk
    )
    assert not world.conversation.messages.exclude(superseded_at=None)


def look_up(staff, conversation_id, order_id, key):
    tool = Tool.objects.get(name="get_order")
    staff_calls.make(staff, conversation_id, tool.pk, {"order_id": order_id}, key)


@pytest.mark.parametrize("act", [handoffs.reply, staff_notes.add, look_up])
def test_staff_have_the_limit_that_messages_have(world, helper, settings, act):
    settings.AGENTSITE_MESSAGES_PER_MINUTE = 2
    conversation_id = taken_by(world, helper)
    for text in ["A-1", "A-2", "A-2"]:  # What is sent again is taken once, and never refused.
        act(helper, conversation_id, text, text)
    with pytest.raises(TooFast, match="more than 2 in a minute"):
        act(helper, conversation_id, "A-3", "A-3")
    handoffs.pass_on(helper, conversation_id, world.approver)
    act(world.approver, conversation_id, "A-3", "A-3")
