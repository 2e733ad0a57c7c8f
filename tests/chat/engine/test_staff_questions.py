"""An approver asks the user a question, and the answer goes to the card and not to the model."""

import threading
from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from audit import log
from chat import sweeper
from chat.actions import approvals, erasure, handoffs, messaging
from chat.engine import staff_questions
from chat.exceptions import Conflict, Forbidden, Invalid, NotFound
from chat.models import Call, Conversation, Message, Notification
from chat.rendering.timeline import Timeline
from tests.support.caller import Caller
from tests.support.forms import words
from tests.support.scripted import calls, fail, say
from tests.support.waiting import until
from tools_admin.access import roles

REFUND = ("refund", {"order_id": "A-1", "amount": 90})
NOTE = ("add_note", {"text": "Refunded."})
QUESTION, ANSWER = "Is it <broken>?", "Only the lid."


@pytest.fixture
def call(world):
    world.turn(calls(REFUND, NOTE), text="Refund A-1")
    return world.waiting_call()


def ask(world, call, text=QUESTION):
    approvals.ask(world.approver, call.pk, text)


def write(world, text=ANSWER, **options):
    messaging.send_message(world.customer, world.conversation.pk, text, **options)


def answers(call):
    return [answer and answer.text for _, answer in staff_questions.of(call)]


def addressee(world):
    return Timeline(0).read(Conversation.objects.get(pk=world.conversation.pk))[1]["addressee"]


def test_the_answer_reaches_every_card_and_holds_nothing_up(world, call, client):
    client.force_login(world.add_user("second", roles.APPROVERS, staff=True))
    ask(world, call)
    assert "approver Is it &lt;broken&gt;?" in words(client.get("/admin/approvals/"))
    assert "Awaiting an answer" in words(client.get("/admin/approvals/"))
    assert "approver asks:" in addressee(world)

    for _ in range(2):
        write(world, key="sent twice")
    world.work()
    assert messaging.has_arrived(world.customer, world.conversation.pk, "sent twice")
    assert f"customer {ANSWER}" in words(client.get("/admin/approvals/"))
    assert "asks:" not in addressee(world)
    assert (world.status, world.statuses) == ("waiting", ["waiting", "queued"])
    assert len(world.model.requests) == len(world.events("approval.answered")) == 1

    world.approve()
    world.work()
    world.model.script(say("Refunded."))
    world.approve(world.customer)
    world.work()
    told = world.model.requests[-1]["messages"][1:]
    roles_in_order = [one["role"] for one in told]
    assert roles_in_order == ["user", "assistant", "user", "assistant", "tool", "tool"]
    assert (QUESTION in told[1]["content"], ANSWER in told[2]["content"]) == (True, True)
    assert erasure.erase(log.SYSTEM, Conversation.objects.all()) == 1
    assert not Message.objects.exists()


def test_only_one_message_is_the_answer_and_the_user_can_choose_which(world, call):
    ask(world, call)
    world.model.script(say("At nine."))
    write(world, "When do you open?", to="assistant")
    world.work()
    assert answers(call) == [None]
    write(world)
    with pytest.raises(Conflict):
        write(world, "Corrected", replaces=Message.objects.get(text=ANSWER).pk)
    with pytest.raises(Conflict, match="no longer waiting for an answer"):
        write(world, "And the handle.", to="staff")
    world.turn(say("You are welcome."), text="thanks")
    assert (answers(call), world.last_text) == ([ANSWER], "You are welcome.")
    assert ANSWER in world.model.requests[-1]["messages"][-1]["content"]


def test_it_works_while_the_model_is_answering_something_else(world, call):
    go_on = threading.Event()
    reply = calls(("get_order", {"order_id": "A-2"}))
    world.model.script(replace(reply, parts=[go_on, *reply.parts]), say("It has shipped."))
    world.send("Where is A-2?")
    working = world.work_in_background()
    until(lambda: len(world.model.requests) == 2)
    ask(world, call)
    write(world)
    go_on.set()
    working.result()
    assert (answers(call), world.status, world.last_text) == ([ANSWER], "idle", "It has shipped.")
    assert world.model.requests[-1]["messages"][-1]["role"] == "tool"


def test_a_failed_turn_can_still_be_retried(world, call):
    world.turn(fail(401, "No."), text="Where is A-2?")
    ask(world, call)
    write(world)
    world.model.script(say("It has shipped."))
    messaging.retry(world.customer, world.conversation.pk)
    world.work()
    assert "Where is A-2?" in world.model.requests[-1]["messages"][-1]["content"]


def test_it_works_while_staff_have_the_conversation(world, call):
    helper = world.add_user("helper", "support", staff=True)
    world.set_agent(handoff=["group:support"])
    handoffs.ask_for_a_person(world.customer, world.conversation.pk)
    handoffs.take(helper, world.conversation.pk)
    ask(world, call)
    write(world)
    handoffs.release(helper, world.conversation.pk)
    world.work()
    assert (answers(call), len(world.model.requests)) == ([ANSWER], 1)


def test_an_answer_does_not_let_the_model_ask_again_for_what_is_then_rejected(world, call):
    ask(world, call)
    write(world)
    world.model.script(calls(REFUND), say("Sorry."))
    approvals.reject(world.approver, call.pk)
    world.work()
    assert world.statuses == ["rejected", "cancelled", "denied"]


def test_asking_and_answering_each_restart_the_time(world, call):
    for step in [lambda: ask(world, call), lambda: write(world)]:
        soon = timezone.now() + timedelta(minutes=1)
        Call.objects.update(expires_at=soon)
        step()
        assert world.waiting_call().expires_at > soon + timedelta(hours=1)


def test_every_approver_is_told_of_the_answer(world, settings):
    settings.AGENTSITE_EMAIL_URL = "smtp://unused"
    for person in [world.approver, world.add_user("second", roles.APPROVERS, staff=True)]:
        person.email = f"{person.username}@shop.example"
        person.save()
    world.turn(calls(REFUND))
    ask(world, world.waiting_call())
    write(world)
    for kind in ["answered", "reminder"]:
        told = Notification.objects.filter(kind=kind).values_list("recipient__username", flat=True)
        assert sorted(told) == ["approver", "second"]


def test_an_open_question_ends_with_its_request(world, call):
    ask(world, call)
    Call.objects.update(expires_at=timezone.now())
    world.model.script(say("It expired."))
    sweeper.sweep()
    world.work()
    assert "asks:" not in addressee(world)
    world.turn(say("Ask again."), text=ANSWER)
    assert (answers(call), world.last_text) == ([None], "Ask again.")
    with pytest.raises(Conflict):
        ask(world, call, "Still there?")


def test_who_may_ask_what_and_how_often(world, call):
    with pytest.raises(Forbidden):
        approvals.ask(world.customer, call.pk, QUESTION)
    with pytest.raises(NotFound):
        approvals.ask(world.add_user("outsider", staff=True), call.pk, QUESTION)
    for text in [" ", "x" * 2001]:
        with pytest.raises(Invalid):
            ask(world, call, text)
    for number in [1, 1, 2, 3, 4, 5, 5]:
        ask(world, call, f"Question {number}")
    with pytest.raises(Conflict, match="at most 5"):
        ask(world, call)
    write(world)
    assert answers(call) == [ANSWER] * 5


def test_through_the_api(world, call):
    customer, approver = Caller(world.customer), Caller(world.approver)
    path = f"/conversations/{world.conversation.pk}"
    assert approver.post(f"/approvals/{call.pk}/ask", text=QUESTION).status_code == 200
    asked = customer.get(path).json()["messages"][-1]
    assert (asked["role"], asked["text"], asked["about"]) == ("staff", QUESTION, str(call.pk))
    assert customer.post(f"{path}/messages", text=ANSWER).status_code == 202
    [item] = approver.get("/approvals").json()["items"]
    assert [(one["asked_by"], one["text"], one["answer"]) for one in item["questions"]] == [
        ("approver", QUESTION, ANSWER)
    ]

    world.set_catalog(refund={"rules": [{"when": {"amount": {"maximum": 20}}, "then": "user"}]})
    edit = {"digest": item["digest"], "arguments": {"order_id": "A-1", "amount": 18}}
    assert approver.post(f"/approvals/{call.pk}/approve", **edit).json()["awaiting"] == "user"
    changes = customer.get(path).json()["calls"][0]["changes"]
    assert changes == [{"name": "amount", "before": 90, "after": 18}]
