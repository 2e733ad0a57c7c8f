"""Two things at once, in real threads: released together, or with one frozen halfway."""

import socket
import threading
from functools import partial

import pytest
from django.db import connection, transaction

from audit import chain, log
from chat import sweeper
from chat.actions import approvals, erasure, messaging
from chat.engine import runner, tool_step, turn_state
from chat.exceptions import NotFound, Refused
from chat.models import Call, Conversation
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tests.support.waiting import until
from tests.support.workers import BEFORE_RECORDING, BEFORE_SENDING, Clock, Workers
from tools_admin.access import roles
from tools_admin.lib import threads


def refund(amount=20):
    return ("refund", {"order_id": "A-1", "amount": amount})


@pytest.fixture(autouse=True)
def the_chain_stays_whole(world):
    world.model.respond_with(lambda body: say("Noted."))
    yield
    chain.verify()


@pytest.fixture
def second(world):
    return world.add_user("second", roles.APPROVERS, staff=True)


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def workers(world, monkeypatch, settings):
    workers = Workers(monkeypatch, settings)
    yield workers
    workers.kill_all()


def at_once(*rivals):
    """Each reads what it likes, and then all go for the lock together. Return who got their way."""
    all_arrived, locked = threading.Event(), turn_state.locked
    together = threading.Barrier(len(rivals), all_arrived.set, timeout=30)

    def locked_together(conversation_id):
        if not all_arrived.is_set():
            together.wait()
        return locked(conversation_id)

    def succeeds(rival):
        try:
            rival()
        except Refused:
            return False
        return True

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(turn_state, "locked", locked_together)
        attempts = [threads.in_background(succeeds, rival) for rival in rivals]
        return [attempt.result(60) for attempt in attempts]


def waiting_refund(world, **entry):
    if entry:
        world.set_catalog(refund=entry)
    world.turn(calls(refund()))
    return world.waiting_call()


def approval(person, call, edited=None):
    return partial(approvals.approve, person, call.pk, call.digest, edited)


def frozen_refund(world, workers, place):
    approval(world.approver, waiting_refund(world, idempotent=True))()
    return workers.start(world.work, place)


def unknown_refund(world):
    world.service.answer = lambda request: Answer({}, 500)
    approval(world.approver, waiting_refund(world, idempotent=True))()
    world.work()
    world.service.answer = lambda request: {"ok": True}
    return Call.objects.get(status="unknown")


def send_again(world):
    call = Call.objects.get()
    approvals.send_again(world.approver, call.pk, call.case)


@pytest.mark.parametrize(("verb", "ending"), [("reject", "rejected"), ("withdraw", "cancelled")])
def test_approving_against_calling_off(world, second, verb, ending):
    call = waiting_refund(world)
    rival = partial(getattr(approvals, verb), second if verb == "reject" else call.user, call.pk)
    approved, called_off = at_once(approval(world.approver, call), rival)
    world.work()
    assert approved != called_off
    assert world.statuses == ["done" if approved else ending]
    assert len(world.service.ledger) == approved


def test_approving_against_stop(world):
    call = waiting_refund(world)
    at_once(
        approval(world.approver, call), partial(messaging.stop, call.user, call.conversation_id)
    )
    world.work()
    assert (world.statuses, world.status, world.service.ledger) == (["cancelled"], "idle", [])


def test_approving_against_a_new_message(world):
    approved, _ = at_once(approval(world.approver, waiting_refund(world)), world.send)
    world.work()
    assert (approved, world.statuses, world.status) == (True, ["done"], "idle")
    assert len(world.service.ledger) == 1


@pytest.mark.parametrize(("then", "status"), [("staff", "done"), ("user_then_staff", "waiting")])
def test_the_sweeper_does_not_undo_a_last_minute_click(world, workers, clock, then, status):
    call = waiting_refund(world, rules=[{"then": then}])
    clock.advance(25)
    sweeping = workers.start(sweeper.sweep, freeze_at=0)
    clock.advance(-2)  # The clicker's server is a little behind.
    world.approve(call.user if call.awaiting == "user" else world.approver)
    workers.wake(sweeping)
    world.work()
    assert world.statuses == [status]


def test_of_two_edits_one_runs(world, second):
    call = waiting_refund(world)
    first_won, second_won = at_once(
        approval(world.approver, call, refund(1)[1]), approval(second, call, refund(2)[1])
    )
    world.work()
    assert first_won != second_won
    assert [request.body["amount"] for request in world.service.ledger] == [1 if first_won else 2]


def test_identical_calls_in_two_conversations_make_one_request(world):
    together = threading.Barrier(2, timeout=30)

    def ask_together(body):
        if body["messages"][-1]["role"] == "tool":
            return say("It is already waiting.")
        together.wait()
        return calls(refund())

    world.model.respond_with(ask_together)
    for _ in range(2):
        messaging.start_with_message(world.customer, "support", "Refund A-1")
    at_once(*[partial(runner.run_turn, int(key)) for _, key, _ in world.queue])
    assert sorted(call.status for call in Call.objects.all()) == ["denied", "waiting"]
    assert world.events("turn.failed") == []


@pytest.mark.parametrize("verbs", [("done", "not done"), ("resend", "resend"), ("resend", "done")])
def test_of_two_staff_checking_an_unknown_outcome_one_wins(world, second, verbs):
    call = unknown_refund(world)
    clicks = {
        "done": partial(approvals.settle, happened=True),
        "not done": partial(approvals.settle, happened=False),
        "resend": approvals.send_again,
    }
    pairs = zip(verbs, [world.approver, second], strict=True)
    won = at_once(*[partial(clicks[verb], person, call.pk, call.case) for verb, person in pairs])
    world.work()
    assert sorted(won) == [False, True]
    winner = verbs[won.index(True)]
    assert world.statuses == ["failed" if winner == "not done" else "done"]
    assert len(world.service.ledger) == 1 + (winner == "resend")


def approve_after_its_turn(world):
    waiting_refund(world, idempotent=True)
    world.turn(text="When do you open?")
    world.approve()


def test_a_task_delivered_to_two_workers_at_once_sends_once(world, workers):
    approve_after_its_turn(world)
    world.queue += list(world.queue)
    slow = workers.start(world.work, freeze_at=0)
    quick = workers.start(world.work, BEFORE_RECORDING)
    workers.wake(slow)
    workers.wake(quick)
    assert (world.statuses, len(world.service.ledger)) == (["done"], 1)


def test_a_call_whose_worker_dies_after_its_turn_has_ended_is_not_lost(world, workers, clock):
    approve_after_its_turn(world)
    workers.kill(workers.start(world.work, BEFORE_RECORDING))
    clock.advance(1)
    sweeper.sweep()
    assert world.last_text == "Refund (A-1, 20): Being checked"
    world.work()
    assert (world.statuses, len(world.service.ledger)) == (["unknown"], 1)


def test_two_sweepers_take_a_turn_over_once(world, workers, clock):
    workers.kill(frozen_refund(world, workers, BEFORE_RECORDING))
    clock.advance(1)
    at_once(sweeper.sweep, sweeper.sweep)
    assert len(world.queue) == len(world.events("call.ended")) == 1
    world.work()
    assert (world.statuses, world.status, len(world.service.ledger)) == (["unknown"], "idle", 1)


def test_a_slow_sweeper_leaves_alone_a_call_that_has_started_meanwhile(world, workers, clock):
    unknown_refund(world)
    send_again(world)
    clock.advance(1)
    sweeping = workers.start(sweeper.sweep, freeze_at=0)
    sending = workers.start(world.work, BEFORE_RECORDING)
    workers.wake(sweeping)
    workers.wake(sending)
    assert world.statuses == ["done"]


def test_an_old_worker_cannot_use_the_lease_of_the_one_that_took_over(world, workers, clock):
    world.model.script(say("From the old worker"), say("From the new worker"))
    world.send()
    old = workers.start(world.work, freeze_at=1)
    clock.advance(1)
    sweeper.sweep()
    new = workers.start(world.work, freeze_at=2)
    assert len(world.model.requests) == 2
    workers.wake(old)
    workers.wake(new)
    assert world.last_text == "From the new worker"


def test_a_worker_that_slept_through_its_lease_sends_nothing(world, workers, clock):
    sleeper = frozen_refund(world, workers, BEFORE_SENDING)
    clock.advance(1)
    sweeper.sweep()
    workers.wake(sleeper)
    assert (world.statuses, world.service.ledger) == (["unknown"], [])


def test_nor_does_one_that_slept_while_it_was_connecting(world, workers, clock, monkeypatch):
    def connect_slowly(address, *rest, **options):
        workers.reach("connecting", is_read=not world.service.url.endswith(f":{address[1]}"))
        return connect(address, *rest, **options)

    connect = socket.create_connection
    monkeypatch.setattr(socket, "create_connection", connect_slowly)
    sleeper = frozen_refund(world, workers, "connecting")
    clock.advance(1)
    sweeper.sweep()
    workers.wake(sleeper)
    assert (world.statuses, world.service.ledger) == (["unknown"], [])
    assert world.conversation.calls.get().late_answer["error"] == "It was never sent."


def test_a_change_is_sent_after_its_first_lease_if_that_was_renewed(world, workers, clock):
    def renew_and_wait(call):
        for _ in range(2):
            clock.advance(0.5)
            tool_step.renew_leases([call])

    workers.on_start = renew_and_wait
    frozen_refund(world, workers, None)
    assert (world.statuses, len(world.service.ledger)) == (["done"], 1)


def test_a_turn_that_keeps_killing_its_worker_is_given_up(world, workers, clock):
    world.send()
    for _ in range(sweeper.MAX_DEATHS):
        workers.kill(workers.start(world.work, freeze_at=1))
        clock.advance(1)
        sweeper.sweep()
    assert (world.status, list(world.queue)) == ("failed", [])


def test_so_is_one_that_kills_it_before_its_claim_is_committed(world, clock, monkeypatch):
    def die(*_):
        raise SystemExit

    monkeypatch.setattr("chat.prompt.history.request_for", die)
    world.send()
    for _ in range(sweeper.MAX_DEATHS + 1):
        with pytest.raises(SystemExit):
            world.work()
        clock.advance(1)
        sweeper.sweep()
    assert (world.status, list(world.queue)) == ("failed", [])


def overtaken_try(world, workers, clock):
    """A try whose answer is still unrecorded when staff send the call again."""
    slow = frozen_refund(world, workers, BEFORE_RECORDING)
    clock.advance(1)
    sweeper.sweep()
    send_again(world)
    return slow


def test_the_first_trys_refusal_does_not_speak_for_the_second(world, workers, clock):
    world.service.answer = lambda request: Answer({}, 400)
    first = overtaken_try(world, workers, clock)
    world.service.answer = lambda request: {"ok": True}
    world.work()
    workers.wake(first)
    assert world.statuses == ["done"]


def test_late_word_of_success_outlasts_another_trys_refusal(world, workers, clock):
    first = overtaken_try(world, workers, clock)
    world.service.answer = lambda request: Answer({}, 409)
    again = workers.start(world.work, BEFORE_RECORDING)
    workers.wake(first)
    assert world.statuses == ["running"]
    clock.advance(1)
    sweeper.sweep()
    workers.wake(again)
    assert (world.statuses, Call.objects.get().late_answer["status"]) == (["unknown"], "done")


def test_erasure_spares_a_conversation_that_is_written_to_meanwhile(world, monkeypatch):
    settled, looks = erasure.settled, []

    def settled_until_the_user_writes(conversations):
        looks.append(conversations)
        if len(looks) > 1:
            return settled(conversations)
        seen = [one.pk for one in settled(conversations)]
        world.send()
        return Conversation.objects.filter(pk__in=seen)

    monkeypatch.setattr(erasure, "settled", settled_until_the_user_writes)
    assert erasure.erase_user(log.COMMAND_LINE, world.customer) == (0, 1)


def someone_waits_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()


@pytest.mark.skipif(connection.vendor != "postgresql", reason="only PostgreSQL locks rows")
def test_erasure_waits_for_a_message_that_is_being_saved(world):
    with transaction.atomic():
        world.send()
        erasing = threads.in_background(erasure.erase_user, log.COMMAND_LINE, world.customer)
        until(someone_waits_for_a_lock)
    assert erasing.result(30) == (0, 1)


def test_a_message_to_a_conversation_that_is_erased_meanwhile_is_refused(world, workers):
    sending = workers.start(world.send, freeze_at=0)
    assert erasure.erase_user(log.COMMAND_LINE, world.customer) == (1, 0)
    with pytest.raises(NotFound):
        workers.wake(sending)
