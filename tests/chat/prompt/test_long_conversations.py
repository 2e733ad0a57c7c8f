import json
import random
from contextlib import suppress

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from audit import model_requests
from chat.actions import approvals, messaging
from chat.models import Message, approval_queue
from chat.prompt import history, window
from tests.support.prefix import share_repeated
from tests.support.scripted import calls, fail, say, unstamped

LOOK = calls(("get_order", {"order_id": "A-1"}))
TOO_LONG = fail(400, "This model's maximum context length is 4096 tokens.")


@pytest.fixture(autouse=True)
def small_window(settings):
    settings.AGENTSITE_CONTEXT_WINDOW, settings.AGENTSITE_MESSAGES_PER_MINUTE = 8192, 1000


def add_talk(world, messages, length=200):
    world.turn(say("Hi"))
    turn = world.conversation.last_turn()
    Message.objects.bulk_create(
        Message(
            conversation=world.conversation,
            turn=turn,
            role=["user", "assistant"][number % 2],
            text=f"{number} " + "x" * length,
        )
        for number in range(messages)
    )


def sent(world, role):
    messages = world.model.requests[-1]["messages"]
    return [unstamped(one["content"]) for one in messages if one["role"] == role]


def test_old_results_go_before_anything_that_was_said(world):
    world.service.answer = lambda request: {"items": "word " * 900}
    for number in range(6):
        world.turn(LOOK, say(f"Answer {number}"), text=f"Question {number}")
    assert sent(world, "user") == [f"Question {number}" for number in range(6)]
    assert world.told[0] == {"status": "done", "note": history.LEFT_OUT}
    assert world.told[-1] == {"items": "word " * 900}


def test_instructions_the_question_and_what_was_changed_are_kept(world):
    world.service.answer = lambda request: {"refund": "R-77"}
    world.turn(calls(("refund", {"order_id": "A-1", "amount": 20})), say("Refunded."))
    world.approve()
    world.work()
    world.turn(calls(("send_mail", {"text": "y" * 500})))
    add_talk(world, 200)
    world.turn(say("Yes."), text="Was I refunded?")

    assert len(world.model.bodies[-1]) < 8192 * 3
    assert sent(world, "system")[0].startswith("You help with orders.")
    record, first, *_, question = sent(world, "user")
    assert question == "Was I refunded?"
    assert int(first.split()[0]) % 2 == 0
    assert [json.loads(line) for line in record.splitlines() if line.startswith("{")] == [
        {
            "tool": "refund",
            "arguments": {"order_id": "A-1", "amount": 20},
            "status": "done",
            "result": {"refund": "R-77"},
        },
        {"tool": "send_mail", "arguments": {"text": "…"}, "status": "waiting"},
    ]
    assert model_requests.body_of(world.events("model.asked")[-1]) == world.model.requests[-1]


def test_changes_that_do_not_fit_are_counted(world):
    world.set_catalog(add_note={"rules": [{"then": "run"}]})
    world.turn(calls(*[("add_note", {"text": f"{n} " + "n" * 100}) for n in range(20)]), say("Ok"))
    add_talk(world, 200)
    world.turn(say("Yes."))
    lines = sent(world, "user")[0].splitlines()
    listed = [line for line in lines if line.startswith("{")]
    assert '"19 n' in listed[-1]
    assert f"({20 - len(listed)} older ones are not listed.)" in lines


def test_a_result_larger_than_the_window_is_shortened_and_says_so(world, settings):
    settings.AGENTSITE_CONTEXT_WINDOW = 4096
    world.service.answer = lambda request: [f"заказ {number}" for number in range(1000)]
    world.turn(LOOK, say("Many."))
    assert len(world.model.bodies[-1]) < 4096 * 3
    assert world.told[0]["beginning"][:2] == ["заказ 0", "заказ 1"]
    assert "too long" in world.told[0]["note"]


def test_a_larger_model_sees_again_what_a_smaller_one_could_not(world, settings):
    add_talk(world, 100)
    world.turn(say("Ok"))
    assert "Hello" not in sent(world, "user")[:-1]
    settings.AGENTSITE_CONTEXT_WINDOW = 100_000
    world.turn(say("Ok"))
    assert sent(world, "user")[0] == "Hello"


def test_an_overflow_shrinks_the_history_once(world):
    add_talk(world, 40)
    world.turn(TOO_LONG, say("Fits."))
    refused, shrunk = map(len, world.model.bodies[-2:])
    assert (world.last_text, shrunk < refused / 2) == ("Fits.", True)
    world.turn(say("Again."))
    assert len(world.model.bodies[-1]) < refused / 2

    world.turn(TOO_LONG, TOO_LONG)
    assert world.status == "failed"
    assert "too long for the model" in world.last_text


def test_an_overflow_that_was_not_the_historys_fault_does_no_lasting_harm(world):
    world.turn(TOO_LONG, TOO_LONG)
    world.service.answer = lambda request: {"items": "word " * 900}
    world.turn(LOOK, say("Ok"))
    assert world.told == [{"items": "word " * 900}]


def test_a_schema_and_the_longest_reply_take_room_too(world):
    add_talk(world, 60)
    world.model.script(say("{}"))
    messaging.send_message(
        world.customer, world.conversation.pk, "Sort", {"description": "x" * 5000}
    )
    world.work()
    assert len(world.model.bodies[-1]) < 6144 * 3
    world.add_model(
        "long", world.model.url, window=8000, is_default=True, options={"max_tokens": 7000}
    )
    world.turn(say("Ok"))
    assert len(json.dumps(world.model.requests[-1]["messages"])) < 1000 * 3


def test_a_turn_after_2000_messages_makes_no_more_queries_than_after_20(world, monkeypatch):
    counts, read = [], []
    entries = history.entries
    monkeypatch.setattr(history, "entries", lambda *a: read.append(list(entries(*a))) or read[-1])
    for earlier in [20, 2000]:
        world.new_conversation()
        add_talk(world, earlier)
        with CaptureQueriesContext(connection) as queries:
            world.turn(LOOK, say("Shipped."))
        counts.append(len(queries))
    assert counts[1] <= counts[0] + 2  # Each step also lists the changes in the part that was cut.
    assert len(read[-1]) < 40


def test_requests_share_their_prefix_across_cuts(world):
    world.service.answer = lambda request: {"items": "word " * 120}
    for number in range(30):
        world.turn(LOOK, say("answer " * 40), text=f"Question {number}")
    bodies = world.model.bodies
    assert b"Question 0" not in bodies[-1]
    assert share_repeated(bodies) >= 0.9


messages = st.lists(
    st.tuples(st.booleans(), st.integers(40, 900), st.integers(0, 3000)), max_size=40
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(messages, st.integers(500, 9000))
def test_a_cut_falls_between_exchanges_fits_and_only_moves_on(sizes, room):
    cut, weights = window.Cut(), []
    for key, (is_question, talk, results) in enumerate([(True, 50, 0), *sizes], 1):
        weights.insert(0, window.Weight(key, is_question, talk, 0 if is_question else results))
        before, cut = cut, window.fitted(cut, [w for w in weights if w.id >= cut.start], room)
        current = window.exchanges(weights)[0]
        assert cut.start in [0, *(one.id for one in weights if one.is_question)]
        assert before.start <= cut.start <= current[-1].id
        assert before.results_from <= cut.results_from <= key
        assert cut.size <= max(room, window.talk_in(current) + weights[0].results)


@pytest.mark.parametrize("seed", [1, 2])
def test_any_stops_crashes_and_trims_leave_a_history_that_a_strict_provider_takes(
    world, settings, monkeypatch, seed
):
    """The scripted endpoint is the judge: its fixture fails the test on any violation."""
    chance = random.Random(seed)
    world.service.answer = lambda request: {"items": "word " * chance.choice([1, 400])}

    def reply(body):
        wishes = [
            ("get_order", {"order_id": f"A-{chance.randrange(99)}"}),
            ("refund", {"order_id": "A-1", "amount": chance.randrange(1, 999)}),
            ("add_note", {"text": str(chance.random())}),
            ("no.such tool", '{"broken":'),
        ]
        made = calls(*chance.sample(wishes, chance.randint(1, 3)), text=chance.choice(["", "So"]))
        return chance.choice([made, made, made, say("word " * 150), say(), fail(401, "No")])

    def crash():
        def die(*_, **__):
            raise SystemExit

        where = chance.choice(
            [
                "chat.engine.tool_step.ToolStep.perform",
                "chat.engine.streaming.ask",
                "chat.engine.replies.store",
            ]
        )
        with monkeypatch.context() as patch, suppress(SystemExit):
            patch.setattr(where, die)
            world.work()
        if chance.random() < 0.5:
            stop()
        world.let_leases_lapse()

    def stop():
        messaging.stop(world.customer, world.conversation.pk)

    def decide():
        for person in [world.customer, world.approver]:
            for call in approval_queue.waiting_for(person)[:1]:
                if chance.random() < 0.7:
                    approvals.approve(person, call.pk, call.digest)
                else:
                    approvals.reject(person, call.pk)

    world.model.respond_with(reply)
    for _ in range(25):
        settings.AGENTSITE_CONTEXT_WINDOW = chance.choice([2048, 2048, 4096])
        if world.status != "running":
            world.send("word " * chance.randint(1, 100))
        for act in chance.choices([world.work, crash, decide, stop], [4, 2, 3, 1], k=2):
            act()
    assert world.conversation.last_turn().cut["start"]
    assert len(world.model.requests) > 20
