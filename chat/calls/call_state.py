"""The state machine of a call. Only `transition` changes a status, with the conversation locked."""

import uuid
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from audit import log
from audit.lib import instances
from audit.lib.text import storable
from chat.calls import results, sensitive
from chat.models import Call, ResultPage
from chat.models import CallStatus as Status
from chat.models.calls import AWAITING_AUTH
from chat.notifications import customers, outbox, staff
from chat.runtime import events, process
from tools_admin.access import runs_as
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.execute import BEING_CHECKED, Result

# A restore from a backup can make any open change unknown.
NEVER_SENT = {Status.INVALID, Status.DENIED, Status.CANCELLED, Status.UNKNOWN}
DECIDED = {Status.APPROVED, Status.REJECTED, Status.EXPIRED}
ANSWERED = {Status.DONE, Status.FAILED, Status.UNKNOWN}
MOVES: dict[str, set[Status]] = {
    # The application's own tools answer at once.
    Status.QUEUED: {Status.WAITING, Status.RUNNING, Status.DONE, Status.FAILED, *NEVER_SENT},
    # It is queued again once its user has connected their account.
    Status.WAITING: {Status.WAITING, Status.QUEUED, *DECIDED, *NEVER_SENT},
    Status.APPROVED: {Status.WAITING, Status.RUNNING, *NEVER_SENT},
    # Only a read is queued again or cancelled once it has been sent. Any call waits again if it
    # turns out to have no credential.
    Status.RUNNING: {*ANSWERED, Status.WAITING, Status.QUEUED, Status.CANCELLED},
    Status.UNKNOWN: {Status.DONE, Status.FAILED, Status.APPROVED},
    # A late answer can contradict what staff found.
    Status.DONE: {Status.UNKNOWN},
    Status.FAILED: {Status.UNKNOWN},
}
FOR_READS_ONLY = {(Status.RUNNING, Status.QUEUED), (Status.RUNNING, Status.CANCELLED)}
IN_THE_QUEUE = {Status.WAITING, Status.UNKNOWN}
MODEL_MISTAKES = {Status.FAILED, Status.INVALID, Status.DENIED}

# These are all the columns that a move to running, or from it, can have changed.
RULING = ["status", "version_id", "is_read", "arguments", "bound", "digest", "fingerprint"]
RULING += ["asked_fingerprint", "then", "basis", "pool", "awaiting"]
START = [*RULING, "lease", "lease_until", "sends", "sent_at", "question"]
OUTCOME = ["status", "error", "detail", "ended_at", "mistake", "later_result", "has_news"]
OUTCOME += ["result", "result_status", "told_status", "awaiting"]


class IllegalMove(Exception):
    pass


def transition(
    call: Call, to: Status, event: str = "", actor: log.Actor = log.SYSTEM, **details: Any
) -> None:
    """Move the call, save it, record `event` with the details, and tell open pages."""
    before = call.status
    if to not in MOVES.get(before, ()) or ((before, to) in FOR_READS_ONLY and not call.is_read):
        raise IllegalMove(f"A call cannot go from {before} to {to}.")
    call.status = to
    if call.is_simulated:
        return
    is_outcome = before == Status.RUNNING and to != Status.WAITING
    changed = OUTCOME if is_outcome else START if to == Status.RUNNING else ()
    instances.save(call, changed)
    if event:
        record(event, actor, call, **details)
    events.call_changed(call)
    if {before, to} & IN_THE_QUEUE or call.expires_at or (call.sends > 1 and not call.is_read):
        events.queue_changed()
        outbox.call_changed(call)
    if call.later_result or to == Status.UNKNOWN:
        # Another conversation's card may show this call as an earlier one like it.
        waiting = Call.objects.filter(user=call.user_id, tool=call.tool_id, status=Status.WAITING)
        for other in waiting.exclude(pk=call.pk):
            events.call_changed(other)


def enqueue(call: Call) -> None:
    """Save a new call, which waits for those before it."""
    if not call.is_simulated:
        instances.save(call)
        events.call_changed(call)


def wait_for(call: Call, role: str) -> None:
    """Ask the user or staff for a click. The time to decide starts when the role changes."""
    if (call.status, call.awaiting) == (Status.WAITING, role):
        return transition(call, Status.WAITING)
    facts = {"of": role, "needs": call.then, "because": call.basis, "digest": call.digest}
    begin_wait(call, role, "approval.requested", facts)


def wait_for_connection(call: Call) -> None:
    begin_wait(call, AWAITING_AUTH, "connection.requested", {"source": str(call.source)})


def wait_end() -> datetime:
    """When a wait for a person expires, if it begins now."""
    return timezone.now() + timedelta(hours=settings.AGENTSITE_APPROVAL_HOURS)


def begin_wait(call: Call, awaited: str, event: str, facts: dict[str, Any]) -> None:
    before, call.awaiting = call.status, awaited
    call.expires_at = wait_end()
    transition(call, Status.WAITING, event, **facts)
    if not call.is_simulated:
        staff.ask_to_decide(call)
        customers.tell_of_wait(call, before)


def approve(call: Call) -> None:
    """It has all its clicks, or staff want an unknown one sent again."""
    was_waiting = call.status == Status.WAITING
    call.awaiting, call.error, call.has_news = "", "", False
    transition(call, Status.APPROVED)
    if was_waiting:
        customers.tell_of_approval(call)


def start(call: Call) -> None:
    """Mark it running. The caller commits that before anything is sent."""
    assert call.version
    call.lease, call.lease_until = uuid.uuid4(), process.lease_end()
    call.sends, call.sent_at = call.sends + 1, timezone.now()
    call.question, call.awaiting = {}, ""
    facts: dict[str, Any] = {"version": call.version.number, "digest": call.digest}
    facts |= runs_as.for_the_log(call.version.source)
    transition(call, Status.RUNNING, "call.started", **facts)


def end(
    call: Call,
    result: Result,
    actor: log.Actor = log.SYSTEM,
    *,
    mistake: str = "",
    prepared: results.Prepared | None = None,
) -> None:
    """Give the call its outcome.

    `mistake` groups errors that differ only in the wrong value tried. A long result is slow to
    prepare, so a caller can do that before it takes the lock.
    """
    if (
        call.is_repeat
        and (call.is_due or call.status == Status.RUNNING)
        and result.status != "done"
    ):
        # However this try went, the one before it may still have happened.
        result, prepared = replace(result, status="unknown", advice=BEING_CHECKED), None
    status, prepared = Status(result.status), prepared or results.prepare(call, result)
    news = customers.news_of_end(call, status, actor)
    call.error, call.awaiting, call.ended_at = result.error, "", timezone.now()
    call.detail = storable(result.detail) if status == Status.UNKNOWN else ""
    if status in MODEL_MISTAKES:
        call.mistake = digest(mistake or [call.name, result.error])
    if call.outlived_its_turn:
        call.later_result = prepared.text
        call.has_news = bool(call.turn_id) and status != call.told_status
    else:
        call.result, call.result_status, call.told_status = prepared.text, status, status
    transition(call, status, "call.ended", actor, **prepared.details)
    if prepared.pages:
        keep_pages(call, prepared.pages)
    if status == Status.UNKNOWN:
        staff.ask_to_check(call)
    if news:
        customers.tell_of(call, news)


def keep_pages(call: Call, pages: list[ResultPage]) -> None:
    call.conversation.change(has_long_result=True)
    if call.is_simulated:
        call.unsaved_pages = pages
        return
    # Not by `bulk_create`: on PostgreSQL it makes an array, with each quote escaped in Python.
    for page in pages:
        page.pk = None  # One from a try that was rolled back may be another page's by now.
        instances.insert(page)


def let_outlive_its_turn(call: Call) -> None:
    """The model needs a result now, though the call goes on. Its outcome is announced later."""
    call.result = results.not_over_yet(call)
    call.result_status = call.told_status = call.public_status
    instances.save(call, ["result", "result_status", "told_status"])


def record(kind: str, actor: log.Actor, call: Call, **details: Any) -> None:
    sensitive.note_call(call)
    details = {
        "arguments": call.arguments,
        **({"bound": call.bound} if call.bound else {}),
        **({"files": call.file_hashes} if call.file_hashes else {}),
        **(client_of(call) if call.via else {}),
        **details,
    }
    log.record(
        kind,
        actor,
        call.name if call.version else sensitive.without_values(call.name),
        sensitive.masked(call, details),
        status=call.status if kind == "call.ended" else "",
        user=call.user.username,
        conversation=call.conversation_id,
        turn=call.turn_id,
        call=call.pk,
    )


def client_of(call: Call) -> dict[str, str]:
    return {
        "gateway": call.via,
        "client": call.client_name,
        "client_id": call.conversation.client_id,
    }
