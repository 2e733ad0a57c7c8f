"""Workers that freeze where a test says, and later wake or die, on a clock that the test moves."""

import threading
from datetime import timedelta

from django.utils import timezone

from chat.engine import tool_step, turn_state
from tools_admin import execute
from tools_admin.lib import threads

BEFORE_SENDING, BEFORE_RECORDING = "before sending", "before recording"
LONGEST_WAIT_SECONDS = 600


class Killed(BaseException):
    """Not an `Exception`, so the engine gets no chance to tidy up."""


class Clock:
    def __init__(self, monkeypatch):
        self.ahead, real_now = timedelta(), timezone.now
        monkeypatch.setattr(timezone, "now", lambda: real_now() + self.ahead)

    def advance(self, hours):
        self.ahead += timedelta(hours=hours)


class Worker:
    """`freeze_at` is one of the two places above, or a number of transactions to get through."""

    def __init__(self, freeze_at):
        self.freeze_at, self.transactions, self.is_killed = freeze_at, 0, False
        self.at_rest, self.woken = threading.Event(), threading.Event()

    def reach(self, place):
        if place != self.freeze_at:
            return
        self.freeze_at = None
        threads.release_connection()
        self.at_rest.set()
        self.woken.wait(LONGEST_WAIT_SECONDS)
        if self.is_killed:
            raise Killed


class Workers:
    """Only one moves at a time, and the test waits for it, so every run can be repeated."""

    def __init__(self, monkeypatch, settings):
        # Longer than any test, so that a lease lapses only when the clock is moved by an hour.
        settings.AGENTSITE_LEASE_SECONDS = 3000
        self.frozen, self.moving = [], None
        self.on_start = lambda call: None
        locked, send, run = turn_state.locked, tool_step.send, execute.run

        def locked_after_a_pause(conversation_id):
            if worker := self.moving:
                worker.transactions += 1
                worker.reach(worker.transactions - 1)
            return locked(conversation_id)

        def send_after_a_pause(call, *rest):
            self.on_start(call)
            self.reach(BEFORE_SENDING, call.is_read)
            return send(call, *rest)

        def run_and_pause(version, *rest):
            result = run(version, *rest)
            self.reach(BEFORE_RECORDING, version.definition.is_read)
            return result

        monkeypatch.setattr(turn_state, "locked", locked_after_a_pause)
        monkeypatch.setattr(tool_step, "send", send_after_a_pause)
        monkeypatch.setattr(execute, "run", run_and_pause)

    def reach(self, place, is_read):
        if self.moving and not is_read:
            self.moving.reach(place)

    def start(self, work, freeze_at=None):
        worker = self.moving = Worker(freeze_at)
        worker.outcome = threads.in_background(work)
        worker.outcome.add_done_callback(lambda _: worker.at_rest.set())
        self.wait_for(worker)
        return worker

    def wake(self, worker):
        self.frozen.remove(worker)
        self.moving = worker
        worker.at_rest.clear()
        worker.woken.set()
        self.wait_for(worker)

    def kill(self, worker):
        worker.is_killed = True
        self.wake(worker)

    def kill_all(self):
        while self.frozen:
            self.kill(self.frozen[0])

    def wait_for(self, worker):
        assert worker.at_rest.wait(LONGEST_WAIT_SECONDS)
        self.moving = None
        if not worker.outcome.done():
            self.frozen.append(worker)
        elif not isinstance(worker.outcome.exception(), Killed):
            worker.outcome.result()
