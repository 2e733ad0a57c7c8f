import threading

import pytest

from chat.actions import conversations, messaging
from chat.exceptions import Conflict
from tests.support.scripted import calls, fail, say
from tests.support.service import Answer
from tests.support.waiting import until

LOOK = calls(("get_order", {"order_id": "A-1"}))


def refund(amount=20):
    return calls(("refund", {"order_id": "A-1", "amount": amount}))


def edit(world, *steps, text="Edited"):
    world.model.script(*steps)
    last = world.conversation.last_said().pk
    messaging.send_message(world.customer, world.conversation.pk, text, replaces=last)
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
    with pytest.raises(Conflict):
        messaging.send_message(world.customer, world.conversation.pk, "x", replaces=question.pk)
    assert shown(world) == ["Hello", "One", "Hello", "Two"]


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
