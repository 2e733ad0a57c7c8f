"""Sending calls to their tools, keeping the time, and recording what comes back."""

import logging
import time
import uuid
from concurrent.futures import wait
from dataclasses import replace
from itertools import count
from uuid import UUID

from django.db import DatabaseError, InterfaceError, InternalError, OperationalError, connections
from django.utils import timezone
from django.utils.translation import gettext_noop

from audit import log, masking
from chat.calls import call_state, gate
from chat.engine import turn_state
from chat.exceptions import NotFound
from chat.models import Call, Turn
from chat.runtime import events, process
from chat.toolset import available
from tools_admin import execute
from tools_admin.execute import Result
from tools_admin.lib import threads
from tools_admin.models import User

logger = logging.getLogger(__name__)

SHORTEST_PAUSE, LONGEST_PAUSE = 0.1, 1
# The calls that have answered this process, and whose answers are not yet in the database.
unsaved: set[Call] = set()


def start(call: Call, current: available.Offer) -> bool:
    """Mark the call running if policy lets it run. That is committed before anything is sent."""
    if not call.is_repeat:
        gate.review(call, current)
    elif why_not := gate.why_not_again(call, current):
        call_state.end(call, Result("denied", error=why_not))
    if call.status != "queued":
        return False
    assert call.version
    call.status, call.lease, call.lease_until = "running", uuid.uuid4(), process.lease_end()
    call.user = current.user
    call.sends, call.sent_at = call.sends + 1, timezone.now()
    call.save(update_fields=["status", "lease", "lease_until", "sends", "sent_at"])
    call_state.record(
        "call.started", log.SYSTEM, call, version=call.version.number, digest=call.digest
    )
    return True


def perform(started: list[Call], turn: Turn | None = None) -> None:
    """Run the calls side by side, and return when each has a result."""
    began = time.monotonic()
    # Only the tool is timed, and not the wait for the database after it has answered.
    unanswered = set(started)
    pending = {threads.in_background(send, call, unanswered): call for call in started}
    while pending:
        threads.release_connection()
        time_left = [timeout(call) - (time.monotonic() - began) for call in list(unanswered)]
        finished = wait(pending, min([*time_left, process.renewal_seconds()])).done
        for future, call in list(pending.items()):
            if future in finished:
                del pending[future]
                future.result()
            elif call in unanswered and time.monotonic() - began >= timeout(call):
                del pending[future]
                unanswered.discard(call)
                time_out(call)
        if pending:
            renew_leases(list(pending.values()), turn)


def timeout(call: Call) -> float:
    assert call.version
    return call.version.definition.timeout


def renew_leases(running: list[Call], turn: Turn | None) -> None:
    """A lost lease is no reason to stop listening: the answer is still wanted."""
    try:
        for held in filter(None, [*running, turn]):
            turn_state.extend(held)
    except (DatabaseError, InterfaceError) as error:
        logger.warning("A lease was not renewed: %s", error)


def send(sent: Call, unanswered: set[Call]) -> None:
    """Runs in the call's own thread, which records the answer however late it comes."""
    assert sent.version
    if sent.lease_until and timezone.now() < sent.lease_until:
        result = execute.run(sent.version, sent.user, sent.arguments | sent.bound, str(sent.pk))
    else:  # This worker was frozen, and by now staff may have been told that nothing happened.
        result = Result(
            "failed", error=gettext_noop("It was never sent."), advice=call_state.NOT_DONE
        )
    unanswered.discard(sent)
    save_patiently(sent, result)


def save_patiently(sent: Call, result: Result) -> None:
    """Try until the database takes it, since the tool will not give this answer twice."""
    unsaved.add(sent)
    try:
        prepared = None
        for tries in count():
            try:
                prepared = prepared or call_state.prepare_ahead(sent, result)
                return save(sent, result, prepared)
            except (OperationalError, InterfaceError, InternalError) as error:
                if not tries:
                    logger.warning("A tool's answer is waiting for the database: %s", error)
                connections.close_all()
                time.sleep(min(SHORTEST_PAUSE * (1 + tries), LONGEST_PAUSE))
    finally:
        unsaved.discard(sent)


def save(sent: Call, result: Result, prepared: call_state.Prepared) -> None:
    try:
        with turn_state.locked_call(sent) as call:
            if is_awaited(call, sent):
                call_state.end(call, result, prepared=prepared)
            else:
                note_late_answer(call, result, prepared)
            turn_state.carry_on(call)
    except NotFound:  # Erased meanwhile. That it happened is still on record.
        facts = {"answer": {"status": result.status}}
        name = User.objects.get(pk=sent.user_id).username  # The person may have been erased too.
        log.record("call.answered_late", log.SYSTEM, sent.name, facts, user=name, call=sent.pk)


def is_awaited(call: Call, sent: Call) -> bool:
    return call.status == "running" and call.lease == sent.lease


def note_late_answer(call: Call, result: Result, prepared: call_state.Prepared) -> None:
    answer = {"status": result.status, **call_state.for_the_log(result)}
    logged: object = answer
    if isinstance(ahead := prepared.details.get("result"), masking.MaskedAhead):
        logged = replace(ahead, value=answer, masked=answer | {"result": ahead.masked})
    call_state.record("call.answered_late", log.SYSTEM, call, answer=logged)
    # Word that it happened is never replaced by another try's word that it did not.
    if call.is_read or call.late_answer.get("status") == "done":
        return
    call.late_answer = answer
    call.save(update_fields=["late_answer"])
    events.queue_changed()
    # Of several tries, one that failed says nothing about the others.
    did_not_happen = result.status == "failed" and call.sends == 1
    if (call.status, result.status) == ("failed", "done") or (
        call.status == "done" and did_not_happen
    ):
        error = "The tool answered late, and contradicts what staff had found."
        call_state.end(call, Result("unknown", error=error, advice=execute.BEING_CHECKED))


def time_out(sent: Call) -> None:
    assert sent.version
    with turn_state.locked_call(sent) as call:
        if is_awaited(call, sent):
            call_state.end(call, execute.timed_out(sent.version.definition))
            turn_state.carry_on(call)


def run_outliving_call(call_id: UUID) -> None:
    """Run a call that was approved after its turn had ended."""
    queued = Call.objects.filter(pk=call_id, status="queued").first()
    if not queued or process.stopping.is_set():
        return
    with turn_state.locked_call(queued) as call:
        if call.status != "queued":
            return
        if not start(call, available.current(call.conversation)):
            return turn_state.carry_on(call)
    perform([call])
