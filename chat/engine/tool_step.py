"""Sending calls to their tools, keeping the time, and recording what comes back."""

import logging
import math
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from functools import partial
from uuid import UUID

from django.db import DatabaseError, InterfaceError, InternalError, OperationalError, connections
from django.utils import timezone
from django.utils.translation import gettext_noop

from audit import log, masking, sealer
from chat.calls import call_state, connecting, files, gate, results
from chat.engine import asking, returned_files, turn_state
from chat.exceptions import NotFound
from chat.models import DUE_CALL, Call, CallStatus, Turn
from chat.runtime import events, process
from chat.toolset import available
from tools_admin import execute
from tools_admin.execute import Result
from tools_admin.lib import threads
from tools_admin.models import User
from tools_admin.sources import last_check
from tools_admin.sources.questions import Answer, Ask, Question

logger = logging.getLogger(__name__)

# After this long, each read is saved and shown without waiting for its neighbours.
QUICK_SECONDS = 0.2
# For how long an outside agent's read may hold one of a worker's threads.
WORKERS_WAIT_SECONDS = 2
SHORTEST_PAUSE, LONGEST_PAUSE = 0.1, 1
# The calls that have answered this process, and whose answers are not yet in the database.
unsaved: set[Call] = set()


class ToolStep:
    """Calls that have been committed as running: neighbouring reads, or one change.

    A change's answer is saved at once, by its own thread. Those of quick reads are kept, to be
    saved together with whatever the turn does next. A call that asks its user a question is
    watched by another thread from then on, so that the worker is free.
    """

    def __init__(self, started: list[Call], turn: Turn | None = None) -> None:
        self.started, self.turn = started, turn
        self.lock = threading.Lock()
        self.unanswered = set(started)
        self.deadlines: dict[Call, float] = {}
        self.have_asked: set[Call] = set()
        self.kept: dict[Call, tuple[Result, results.Prepared]] = {}
        # Each call whose own thread has saved its answer, as it then was.
        self.saved: dict[Call, Call] = {}

    def perform(self) -> None:
        """Run the calls side by side, and return when each has answered, asked or timed out."""
        self.watch(self.begin(QUICK_SECONDS), is_worker=True)

    def begin(self, seconds: float) -> dict[Future[None], Call]:
        """Send each call in a thread of its own, and give them so long to answer."""
        began = time.monotonic()
        self.deadlines = {call: began + call.definition.timeout for call in self.started}
        pending = {threads.in_background(self.send, call): call for call in self.started}
        threads.release_connection()
        wait(pending, min(seconds, *(call.definition.timeout for call in self.started)))
        return pending

    def watch(self, pending: dict[Future[None], Call], *, is_worker: bool) -> None:
        renewed = time.monotonic()
        while True:
            for future, call in list(pending.items()):
                if future.done():
                    del pending[future]
                    future.result()
                elif is_worker and call in self.have_asked:
                    threads.in_background(self.watch_alone, future, pending.pop(future))
                # Only the tool is timed, and not the wait for the database after it has answered.
                elif time.monotonic() >= self.deadlines[call] and self.take(call):
                    del pending[future]
                    time_out(call)
            if not pending:
                return
            if is_worker:
                self.rescue()
            if time.monotonic() - renewed >= process.renewal_seconds():
                renewed = time.monotonic()
                renew_leases([*pending.values(), self.turn if is_worker else None])
            threads.release_connection()
            wait(pending, min(QUICK_SECONDS, process.renewal_seconds()), FIRST_COMPLETED)

    def watch_alone(self, future: Future[None], call: Call) -> None:
        try:
            with process.busy():
                renew_leases([call])
                self.watch({future: call}, is_worker=False)
        except Exception:
            logger.exception("Call %s failed, and is left to the sweeper", call.pk)

    def ask(self, sent: Call, question: Question) -> Answer:
        """The tool's time stands still while a person has the question."""
        left, self.deadlines[sent] = self.deadlines[sent] - time.monotonic(), math.inf
        self.have_asked.add(sent)
        try:
            return asking.ask(sent, question)
        finally:
            self.deadlines[sent] = time.monotonic() + left

    def take(self, call: Call) -> bool:
        """True for whichever comes first: the call's answer, or the end of its time."""
        with self.lock:
            is_first = call in self.unanswered
            self.unanswered.discard(call)
            return is_first

    def send(self, sent: Call) -> None:
        """Runs in the call's own thread, which records the answer however late it comes."""
        result = send(sent, self.unanswered, partial(self.ask, sent))
        is_in_time = self.take(sent)
        result = returned_files.kept(sent, result)
        if is_in_time and sent.is_read and self.turn and sent not in self.have_asked:
            prepared = results.prepare(sent, result)
            if not (prepared.pages or result.is_not_connected):
                self.kept[sent] = result, prepared
                return
        self.saved[sent] = save_patiently(sent, result)

    def save(self) -> list[Call]:
        """Call it while holding the turn, whose running reads nobody else can have changed."""
        for call in filter(self.kept.__contains__, self.started):
            assert self.turn
            call.conversation, (result, prepared) = self.turn.conversation, self.kept[call]
            call_state.end(call, result, prepared=prepared)
        return []

    def rescue(self) -> None:
        """Save the answers that were kept, each by itself."""
        for call in list(self.kept):
            save_patiently(call, self.kept.pop(call)[0])


def renew_leases(held: list[Call | Turn | None]) -> None:
    """A lost lease is no reason to stop listening: the answer is still wanted."""
    try:
        for one in filter(None, held):
            turn_state.extend(one)
    except (DatabaseError, InterfaceError) as error:
        logger.warning("A lease was not renewed: %s", error)


def send(call: Call, in_time: set[Call], ask: Ask) -> Result:
    """Run the call, once all that led up to a change is sealed in the log."""
    assert call.version
    never_sent = Result("failed", error=last_check.NEVER_SENT, advice=results.NOT_DONE)
    approvers: tuple[str, ...] = ()
    if not call.is_read or "staff" in call.then:
        try:
            sealer.seal()
            approvers = call.approvers() if "staff" in call.then else ()
        except (DatabaseError, InterfaceError):
            return never_sent
        threads.release_connection()
    try:
        values = call.arguments | call.bound
        values = files.with_bytes(call, call.definition, values, call.file_hashes)
    except files.NotSendable as error:
        return error.result
    except (DatabaseError, InterfaceError):
        return never_sent

    def may_send() -> bool:
        return bool(call in in_time and call.lease_until and call.lease_until > timezone.now())

    if not may_send():
        return never_sent
    return execute.run(call.version, call.user, values, str(call.pk), approvers, ask, may_send)


def save_patiently(sent: Call, result: Result) -> Call:
    """Try until the database takes it, since the tool will not give this answer twice."""
    unsaved.add(sent)
    try:
        prepared, tries = None, 0
        while True:
            try:
                prepared = prepared or results.masked_ahead(sent, results.prepare(sent, result))
                return save(sent, result, prepared)
            except (OperationalError, InterfaceError, InternalError) as error:
                if not tries:
                    logger.warning("A tool's answer is waiting for the database: %s", error)
                connections.close_all()
                tries += 1
                time.sleep(min(SHORTEST_PAUSE * tries, LONGEST_PAUSE))
    finally:
        unsaved.discard(sent)


def save(sent: Call, result: Result, prepared: results.Prepared) -> Call:
    try:
        with turn_state.locked_call(sent) as call:
            if not call.is_running_as(sent):
                note_late_answer(call, result, prepared)
            elif not connecting.wait_again(call, result):
                call_state.end(call, result, prepared=prepared)
            turn_state.resume_after(call)
        return call
    except NotFound:  # Erased meanwhile. That it happened is still on record.
        facts = {"answer": {"status": result.status}}
        name = User.objects.get(pk=sent.user_id).username  # The person may have been erased too.
        log.record("call.answered_late", log.SYSTEM, sent.name, facts, user=name, call=sent.pk)
        return sent


def note_late_answer(call: Call, result: Result, prepared: results.Prepared) -> None:
    answer = {"status": result.status, **results.for_the_log(result)}
    logged: object = answer
    if isinstance(ahead := prepared.details.get("result"), masking.MaskedAhead):
        logged = replace(ahead, value=answer, masked=answer | {"result": ahead.masked})
    call_state.record("call.answered_late", log.SYSTEM, call, answer=logged)
    # An answer that says it happened is kept, whatever another try answers.
    if call.is_read or call.late_answer.get("status") == "done":
        return
    call.late_answer = answer
    call.save(update_fields=["late_answer"])
    events.queue_changed()
    # Of several tries, one that failed says nothing about the others.
    did_not_happen = result.status == "failed" and call.sends == 1
    if (call.status, result.status) == (CallStatus.FAILED, "done") or (
        call.status == CallStatus.DONE and did_not_happen
    ):
        error = gettext_noop("The tool answered late, and contradicts what staff had found.")
        call_state.end(call, Result("unknown", error=error, advice=execute.BEING_CHECKED))


def time_out(sent: Call) -> None:
    with turn_state.locked_call(sent) as call:
        if call.is_running_as(sent):
            call_state.end(call, execute.timed_out(sent.definition))
            turn_state.resume_after(call)


def run_alone(call_id: UUID) -> None:
    """Run a call that no turn is waiting for: it has none, or was approved after that ended."""
    due = Call.objects.filter(pk=call_id, status__in=DUE_CALL).first()
    if not due or process.stopping.is_set():
        return
    with turn_state.locked_call(due) as call:
        if not call.is_due:
            return
        if not gate.start(call, available.current(call.conversation)):
            return turn_state.resume_after(call)
    if call.via and call.is_read:  # One user's can fall due by the dozen, as when they connect.
        run_here(call, WORKERS_WAIT_SECONDS)
    else:
        ToolStep([call]).perform()


def run_here(started: Call, seconds: float) -> Call:
    """Send a running call from this process, with no queue, and return it as it is in a while.

    If it takes longer, a thread keeps its time and its lease. If the process dies, that lapses.
    """
    step = ToolStep([started])
    [future] = step.begin(seconds)
    if future.done():
        future.result()
    else:
        threads.in_background(step.watch_alone, future, started)
    return step.saved.get(started, started)
