import threading
from importlib import import_module

import pytest
from django.db import connection

from chat.actions import approvals, conversations, messaging
from chat.exceptions import Conflict
from tests.support.caller import Caller
from tests.support.forms import words
from tests.support.scripted import calls, fail, say
from tests.support.service import Answer
from tests.support.waiting import until

LOOK = calls(("get_order", {"order_id": "A-1"}))


def refund(amount=20):
    return calls(("refund", {"order_id": "A-1", "amount": amount}))


def edit(world, *steps, text="Edited", of=None):
    """Edit the last message, or else the one whose text is `of`."""
    world.model.script(*steps)
    old = world.conversation.messages.get(text=of) if of else world.conversation.last_said()
    messaging.send_message(world.customer, world.conversation.pk, text, replaces=old.pk)
    world.work()


def regenerate(world, *steps):
    world.model.script(*steps)
    last = world.conversation.messages.filter(role="assistant").last()
    messaging.regenerate(world.customer, world.conversation.pk, last.pk)
    world.work()


def shown(world):
    visible = world.conversation.messages.filter(superseded_at=None)
    return [one.text or one.calls.get().name for one in visible]


def refunded(world):
    world.turn(refund(), say("Refunded."))
    world.approve()
    world.work()


def test_an_edit_replaces_an_exchange_that_changed_nothing(world):
    world.turn(say("Hi"))
    world.turn(LOOK, say("Shipped."), text="Where?")
    edit(world, say("Ok"))
    assert shown(world) == ["Hello", "Hi", "Edited", "Ok"]
    assert b"Where?" not in world.model.bodies[-1]
    assert [one.details["text"] for one in world.events("message.sent")] == [
        "Hello",
        "Where?",
        "Edited",
    ]


def test_an_edit_neither_hides_nor_repeats_what_was_done(world):
    refunded(world)
    for _ in range(2):
        edit(world, refund(), say("Already done."))
    assert shown(world) == ["Hello", "refund", "Refunded.", "Edited", "refund", "Already done."]
    assert (world.statuses, len(world.service.changes)) == (["done", "denied", "denied"], 1)
    world.turn(refund(), text="Another, please")
    assert world.statuses[-1] == "waiting"


@pytest.mark.parametrize("amount", [20, 30])
def test_an_edit_withdraws_what_was_waiting_and_may_ask_again(world, amount):
    world.turn(refund())
    edit(world, refund(amount))
    assert (world.statuses, shown(world)) == (["cancelled", "waiting"], ["Edited", "refund"])


def test_regenerating_keeps_every_call_and_repeats_none(world):
    refunded(world)
    regenerate(world, refund(), say("It is refunded."))
    assert shown(world) == ["Hello", "refund", "refund", "It is refunded."]
    assert (world.statuses, len(world.service.changes)) == (["done", "denied"], 1)


def note(text):
    return calls(("add_note", {"text": text}))


def test_other_words_do_not_get_a_change_made_again_unasked(world):
    world.set_catalog(add_note={"rules": [{"then": "run"}]})
    world.turn(note("Mill Lane"), say("Noted."))
    regenerate(world, note("Mill Lane."), say("It is noted."))
    edit(world, note("Oak Road"), say("Noted."))
    assert world.statuses == ["done", "denied", "waiting"]
    world.approve(world.customer)
    world.work()
    edit(world, note("Mill Lane"))
    assert (world.statuses[-1], len(world.service.changes)) == ("waiting", 2)


def test_news_of_an_earlier_call_outlasts_an_edit(world):
    world.turn(refund())
    world.turn(say("At nine."), say("Your refund is done."), text="When do you open?")
    world.approve()
    world.work()
    edit(world, refund(), say("At ten."))
    assert shown(world)[:4] == ["Hello", "refund", "Refund (A-1, 20): Done", "Edited"]
    assert (world.statuses, len(world.service.changes)) == (["done", "denied"], 1)


def test_a_stale_tab_cannot_edit_or_regenerate_the_wrong_message(world):
    world.turn(say("One"))
    question, answer = world.conversation.messages.all()
    world.turn(say("Two"))
    with pytest.raises(Conflict):
        messaging.regenerate(world.customer, world.conversation.pk, answer.pk)
    replaced = world.conversation.last_said()
    edit(world, say("Three"))
    world.new_conversation()
    world.turn(say("Elsewhere"))
    elsewhere, world.conversation = world.conversation.last_said(), question.conversation
    for key in [replaced.pk, answer.pk, elsewhere.pk, 0, 10**30]:
        with pytest.raises(Conflict):
            messaging.send_message(world.customer, world.conversation.pk, "x", replaces=key)
    assert shown(world) == ["Hello", "One", "Edited", "Three"]


def test_an_edit_of_an_earlier_message_replaces_all_that_follows(world):
    world.turn(say("Hi"))
    world.turn(LOOK, say("Shipped."), text="Where?")
    world.turn(say("At nine."), text="When?")
    edit(world, say("Ok"), of="Where?")
    assert shown(world) == ["Hello", "Hi", "Edited", "Ok"]
    assert len(world.model.requests[-1]["messages"]) == 4


def test_an_edit_of_an_earlier_message_withdraws_what_waits_after_it(world):
    world.turn(refund())
    world.turn(note("x"), text="And a note")
    edit(world, refund(), of="Hello")
    assert world.statuses == ["cancelled", "cancelled", "waiting"]
    assert shown(world) == ["Edited", "refund"]


def test_the_late_refusal_of_a_replaced_request_goes_with_it(world):
    world.turn(refund())
    world.turn(say("At nine."), say("It was declined."), text="When?")
    approvals.reject(world.approver, world.waiting_call().pk, "")
    world.work()
    edit(world, refund(), of="Hello")
    assert (world.statuses, shown(world)) == (["rejected", "waiting"], ["Edited", "refund"])


def test_an_edit_of_an_earlier_message_neither_hides_nor_repeats_a_change(world):
    world.set_catalog(add_note={"rules": [{"then": "run"}]})
    world.turn(note("Mill Lane"), say("Noted."))
    world.turn(say("At nine."), text="When?")
    before = shown(world)
    edit(world, note("Mill Lane"), LOOK, fail(400, "No."), of="Hello")
    assert "Done: Add note (Mill Lane)" in world.last_text
    edit(world, note("Mill Lane."))
    assert shown(world) == [*before, "Edited", "add_note"]
    assert (world.statuses, len(world.service.changes)) == (
        ["done", "denied", "done", "waiting"],
        1,
    )


def test_what_has_to_stay_loses_only_the_edited_messages_own_requests(world):
    world.set_catalog(add_note={"rules": [{"then": "run"}]})
    world.turn(refund())
    world.turn(note("x"), refund(30), text="And more")
    edit(world, refund(), of="Hello")
    assert world.statuses == ["cancelled", "done", "waiting", "waiting"]
    assert shown(world)[-3:] == ["Refund (A-1, 20): Cancelled", "Edited", "refund"]


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_second_edit_of_what_stays_withdraws_the_request_of_the_first(world, goes_on):
    world.set_catalog(add_note={"rules": [{"then": "run"}]})
    world.turn(note("x"), say("Noted."))
    edit(world, refund(), of="Hello")
    if goes_on:
        world.turn(say("At nine."), text="When?")
    edit(world, refund(30), of="Hello", text="Edited again")
    assert world.statuses == ["done", "cancelled", "waiting"]


def test_an_edit_needs_a_person_to_repeat_a_change_that_another_has_followed(world):
    world.set_catalog(add_note={"rules": [{"then": "run"}]})
    world.turn(note("Mill Lane"), say("Noted."))
    world.turn(note("Oak Road"), say("Noted."), text="Another")
    edit(world, note("Mill Lane"), of="Hello")
    assert (world.statuses, len(world.service.changes)) == (["done", "done", "waiting"], 2)


def test_an_approver_reads_the_conversation_that_led_to_the_request(world, client):
    world.turn(say("Hi"))
    world.turn(say("Shall I refund 500?"), text="It never came")
    edit(world, refund(), text="Yes, do", of="It never came")
    client.force_login(world.approver)
    card = words(client.get("/admin/approvals/"))
    assert "customer Hello Assistant Hi customer Yes, do" in card
    assert "500?" not in card


@pytest.mark.parametrize("edited", ["Second", "Third"])
def test_an_edit_from_the_cut_back_gives_the_model_what_came_before_it(world, edited):
    for text in ["First", "Second", "Third"]:
        world.turn(say("Ok"), text=text)
    turn, third = world.conversation.last_turn(), world.conversation.last_said().pk
    world.conversation.turns.update(cut=turn.cut | {"start": third, "results_from": third})
    edit(world, say("Ok"), of=edited)
    assert b"First" in world.model.bodies[-1]


def test_a_message_sent_twice_under_one_key_is_taken_once(world):
    begun = {messaging.start_with_message(world.customer, "support", "Hi", "k1") for _ in range(2)}
    for _ in range(2):
        messaging.send_message(world.customer, world.conversation.pk, "Hi", key="k2")
    assert (len(begun), len(world.queue)) == (1, 2)


@pytest.mark.parametrize("ending", ["failure", "stop", "new message"])
def test_an_answer_comes_back_if_no_new_one_takes_its_place(world, ending):
    world.turn(say("The good answer."))
    if ending == "stop":
        world.model.script(LOOK, say("Half of ", held := threading.Event(), "another"))
        messaging.regenerate(
            world.customer, world.conversation.pk, world.conversation.messages.last().pk
        )
        working = world.work_in_background()
        until(lambda: world.conversation.last_turn().draft)
        messaging.stop(world.customer, world.conversation.pk)
        held.set()
        working.result(10)
    elif ending == "failure":
        regenerate(world, LOOK, fail(400, "No."))
    else:
        regenerate(world, note("x"))
        world.turn(say("Fine."), text="Never mind")
        assert shown(world) == ["Hello", "The good answer.", "Never mind", "Fine."]
        return
    assert shown(world)[:-1] == ["Hello", "The good answer."]

    retry(world, fail(400, "No."))
    assert shown(world)[:-1] == ["Hello", "The good answer."]
    retry(world, say("A better one."))
    assert shown(world) == ["Hello", "A better one."]
    assert b"good answer" not in world.model.bodies[-1]


def retry(world, *steps):
    world.model.script(*steps)
    messaging.retry(world.customer, world.conversation.pk)
    world.work()


@pytest.mark.parametrize("again", [retry, edit])
def test_a_second_failure_still_tells_of_the_change_before_the_first(world, again):
    world.turn(refund(), fail(400, "No."))
    world.approve()
    world.work()
    again(world, LOOK, fail(400, "No."))
    assert "Done: Refund (A-1, 20); Get order (A-1)." in world.last_text
    assert "Nothing was changed" not in world.last_text
    world.turn(LOOK, fail(400, "No."), text="Something else")
    assert world.last_text.endswith("Done: Get order (A-1).\nNothing was changed.")


@pytest.mark.parametrize("http_status", [200, 500])
def test_a_failure_after_late_news_tells_of_that_change(world, http_status):
    world.service.answer = lambda request: Answer(
        {}, 200 if request.method == "GET" else http_status
    )
    world.turn(refund())
    world.turn(say("At nine."), LOOK, fail(400, "No."), text="When do you open?")
    world.approve()
    world.work()
    assert "Refund (A-1, 20)" in world.last_text
    assert "Nothing was changed" not in world.last_text


def test_the_title_follows_an_edit_of_the_first_message_unless_it_was_chosen(world):
    def title():
        world.conversation.refresh_from_db()
        return world.conversation.title

    world.turn(say("Hi"), text="My password is hunter2")
    edit(world, say("Hi"), text="I forgot my password")
    assert title() == "I forgot my password"
    conversations.rename(world.customer, world.conversation.pk, "Account")
    edit(world, say("Hi"), text="I cannot sign in")
    assert title() == "Account"


def test_the_api_edits_an_earlier_message(world):
    for text in ["First", "Second"]:
        world.turn(say("Ok"), text=text)
    caller, address = Caller(world.customer), f"/conversations/{world.conversation.pk}"
    first = caller.get(address).json()["messages"][0]["id"]
    for key, status in [("a", 202), ("a", 202), ("b", 409)]:
        sent = caller.post(f"{address}/messages", text="Edited", replaces=first, key=key)
        assert sent.status_code == status
    [message] = caller.get(address).json()["messages"]
    assert (message["text"], message["is_edit"]) == ("Edited", True)


def test_stored_edits_are_given_their_originals(world):
    world.turn(say("Hi"))
    world.turn(say("Ok"), text="Where?")
    for _ in range(2):
        edit(world, say("Ok"))
    originals = world.conversation.messages.values_list("original", flat=True)
    before = list(originals.all())
    world.conversation.messages.update(original=None)
    with connection.cursor() as cursor:
        cursor.execute(import_module("chat.migrations.0019_message_original").FILL)
    assert list(originals.all()) == before
    assert set(before) == {None, world.conversation.messages.get(text="Where?").pk}
