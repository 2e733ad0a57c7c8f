"""What people do to a call that waits for them. The page and the API both come through here."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from audit import log
from audit.lib.text import storable, to_json
from chat.actions import handoffs
from chat.calls import (
    call_state,
    connecting,
    decided,
    display,
    files,
    for_staff,
    gate,
    questions,
    results,
)
from chat.calls.history import STORED
from chat.engine import staff_questions, turn_state
from chat.exceptions import Conflict, Forbidden, Invalid, NotFound
from chat.models import Call, CallStatus, Check, approval_queue
from chat.runtime import locks
from chat.toolset import available
from tools_admin import error_texts
from tools_admin.access import requests
from tools_admin.definitions import arguments
from tools_admin.execute import Result
from tools_admin.models import User
from tools_admin.sources.questions import Answer

MAX_COMMENT_LENGTH = 2000


@contextmanager
def acting_on(actor: User, call_id: UUID) -> Iterator[Call]:
    """Lock a call that is this person's or theirs to oversee, and move things on afterwards."""
    found = Call.objects.filter(
        Q(user=actor) | approval_queue.checked_by(actor), pk=call_id
    ).first()
    try:
        if not found:
            raise NotFound(_("There is no such request, or it is not yours to decide."))
        with turn_state.locked_call(found) as call:
            yield call
            turn_state.resume_after(call)
    except (NotFound, Forbidden):
        log.record_denial(actor, f"request {call_id}", "not theirs to decide")
        raise
    except Invalid:
        log.record_denial(actor, f"request {call_id}", "an edit or a comment that is not allowed")
        raise


def check_is_their_turn(actor: User, call: Call) -> None:
    if approval_queue.waiting_for(actor).filter(pk=call.pk).exists():
        return
    if call.status != CallStatus.WAITING and not (call.is_asking and call.awaiting):
        raise Conflict(how_it_ended(actor, call))
    if call.awaits_connection:
        raise Conflict(_("This request is waiting for its user to connect their account."))
    if call.decisions.filter(actor=actor, approved=True, void=False).exists():
        raise Conflict(_("You have already approved this. It now waits for someone else."))
    if call.awaiting == "staff" and call.user_id == actor.pk:
        raise Forbidden(_("Nobody approves their own request. It waits for a member of staff."))
    if call.awaiting == "user" and call.user_id != actor.pk:
        raise Forbidden(_("This request is waiting for the user who made it."))
    raise Conflict(_("This request has expired."))


def how_it_ended(actor: User, call: Call) -> str:
    last = call.decisions.filter(void=False).last()
    if (
        not last
        or call.status in {CallStatus.CANCELLED, CallStatus.EXPIRED}
        or call.user_id == actor.pk
    ):
        return _("This request is no longer waiting: %s.") % call.get_status_display().lower()
    if last.approved:
        return _("%s has already approved this request.") % last.actor
    return _("%s has already rejected this request.") % last.actor


def cleaned(comment: str) -> str:
    if len(comment) > MAX_COMMENT_LENGTH:
        raise Invalid(_("A comment can have at most %d characters.") % MAX_COMMENT_LENGTH)
    return storable(comment).strip()


def note_decision(
    actor: User, call: Call, role: str, comment: str, *, approved: bool, via: str = ""
) -> None:
    """`via` names the messenger that the click came through, if any."""
    call.decisions.create(
        actor=actor, role=role, approved=approved, digest=call.digest, comment=comment
    )
    # The comment of a rejection that ends the call is part of its result.
    if comment and role == "staff" and (approved or call.is_asking):
        call.comments = [*call.comments, comment]
    verdict = "approved" if approved else "rejected"
    facts = {"role": role, "comment": comment, "digest": call.digest}
    facts |= {"via": via} if via else {}
    call_state.record(f"approval.{verdict}", actor, call, **facts)


def approve(
    actor: User,
    call_id: UUID,
    digest: str,
    edited: dict[str, Any] | None = None,
    comment: str = "",
    *,
    via: str = "",
) -> str:
    """Return what the call still awaits, if anything. Its user is shown a comment from staff."""
    stale = Conflict(_("This request has changed since you saw it. Look at it again."))
    with acting_on(actor, call_id) as call:
        check_is_their_turn(actor, call)
        if digest != call.digest:
            raise stale
        if call.is_asking:
            approve_answer(actor, call, edited, comment, via)
            return call.awaiting
        role, current = call.awaiting, available.current(call.conversation)
        # The catalog may have changed while the request waited.
        if refusal := gate.review(call, current):
            call_state.end(call, refusal)
        else:
            if unchanged := call.digest == digest:
                if edited is not None:
                    edit(actor, call, edited, current)
                note_decision(actor, call, role, cleaned(comment), approved=True, via=via)
            elif role == "staff":  # It counts for nothing, but it is why someone is asked afresh.
                call.decisions.create(
                    actor=actor, role=role, approved=True, digest=digest, void=True
                )
            gate.after_click(call)
            if (role, call.awaiting) == ("staff", "user"):
                ask_user_to_confirm(call)
    # Raised only now, so that what was found out is saved.
    if refusal:
        raise Conflict(
            _("This request can no longer run: %s") % error_texts.translated(refusal.error)
        )
    if not unchanged:
        raise stale
    return call.awaiting


def ask_user_to_confirm(call: Call) -> None:
    """They were told that it is with staff, and its card may be far up by now."""
    if not (call.turn_id and (turn := call.conversation.last_turn())):
        return
    with translation.override(turn.language):
        opening = f"{display.title_of_call(call)}: {decided.why_back_with_user(call)}"
        # The inbox shows notices, and a short or reworded value cannot be found there to be masked.
        changes = decided.changes(call, without=for_staff.sensitive_names(call))
        lines = [opening, *map(str, changes), _("Confirm or decline it on its card.")]
    turn_state.add_message(turn, "notice", "\n".join(lines))
    turn_state.mark_unread(call.conversation)


def ask(actor: User, call_id: UUID, text: str) -> None:
    """Put a question to the user. Asking the same again while it is open does nothing."""
    if not (text := storable(text).strip()):
        raise Invalid(_("Write a question first."))
    if len(text) > staff_questions.MAX_LENGTH:
        raise Invalid(_("A question can have at most %d characters.") % staff_questions.MAX_LENGTH)
    with acting_on(actor, call_id) as call:
        check_is_their_turn(actor, call)
        if call.user_id == actor.pk:
            raise Forbidden(_("Only staff can ask about a request."))
        if not staff_questions.can_be_asked_about(call):
            raise Conflict(_("The user cannot be asked about this request."))
        earlier = staff_questions.of(call)
        if any(question.text == text and not answer for question, answer in earlier):
            return
        if len(earlier) >= (most := staff_questions.MAX_QUESTIONS):
            raise Conflict(_("A request can have at most %d questions.") % most)
        call.conversation.change(has_staff_questions=True)
        handoffs.write(actor, staff_questions.turn_for(call.conversation), text, about=call.pk)
        call_state.record("approval.asked", actor, call, text=text)
        staff_questions.keep_waiting(call)


def approve_answer(
    actor: User, call: Call, edited: dict[str, Any] | None, comment: str, via: str
) -> None:
    if edited not in (None, call.arguments):
        raise Invalid(_("This call has been sent already, so its details cannot be edited."))
    note_decision(actor, call, "staff", cleaned(comment), approved=True, via=via)
    if gate.missing_click(call, STORED):
        questions.save(call)
    else:
        questions.pass_on(call)


def edit(actor: User, call: Call, edited: dict[str, Any], current: available.Offer) -> None:
    """New arguments face everything that the model's did."""
    assert call.version
    try:
        given, known = arguments.parse(to_json(edited)), files.for_an_edit(actor, call)
        request = requests.checked(call.version, current.user, given, known)
    except arguments.BadArguments as error:
        raise Invalid(error.translated) from None
    if request.fingerprint == call.fingerprint:
        return
    before = call.arguments
    call.arguments, call.fingerprint = request.arguments, request.fingerprint
    call.file_hashes = request.files
    call_state.record("approval.edited", actor, call, before=before)
    if refusal := gate.review(call, current):
        raise Invalid(refusal.error)


def reject(
    actor: User, call_id: UUID, comment: str = "", *, digest: str | None = None, via: str = ""
) -> None:
    """With a `digest`, only the request as it stood then."""
    comment = cleaned(comment)
    with acting_on(actor, call_id) as call:
        if call.awaits_connection and call.user_id == actor.pk:
            return decline_to_connect(actor, call, comment)
        if not approval_queue.has_approved(actor, call):
            check_is_their_turn(actor, call)
        if digest not in (None, call.digest):
            raise Conflict(_("This request has changed since you saw it. Look at it again."))
        note_decision(actor, call, call.awaiting, comment, approved=False, via=via)
        if call.is_asking:
            questions.answer(actor, call, Answer("decline"))
        else:
            declined = results.rejected_by(call.awaiting, comment, is_chat=not call.via)
            call_state.end(call, declined, actor)


def decline_to_connect(actor: User, call: Call, comment: str) -> None:
    """One refusal answers all of a reply's calls that wait for this source."""
    beside = connecting.waiting_for(actor, call.source).filter(message=call.message_id or 0)
    for one in [call, *beside.exclude(pk=call.pk)]:
        one.conversation = call.conversation
        note_decision(actor, one, "user", comment, approved=False)
        call_state.end(one, connecting.declined(one), actor)


def withdraw(actor: User, call_id: UUID) -> None:
    with acting_on(actor, call_id) as call:
        if call.user_id != actor.pk:
            raise Forbidden(_("Only the user who made a request can withdraw it."))
        if call.status != CallStatus.WAITING:
            raise Conflict(how_it_ended(actor, call))
        call_state.end(
            call, results.cancelled(gettext_noop("Withdrawn by the person who asked.")), actor
        )


@contextmanager
def checking(actor: User, call_id: UUID, case: str, finding: str, comment: str) -> Iterator[Call]:
    with acting_on(actor, call_id) as call:
        if call.user_id == actor.pk:
            raise Forbidden(_("Nobody checks their own request."))
        if call.status != CallStatus.UNKNOWN:
            if last := call.checks.last():
                raise Conflict(_("%s has already checked this.") % last.actor)
            raise Conflict(how_it_ended(actor, call))
        if case != call.case:
            raise Conflict(_("This request has changed since you saw it. Look at it again."))
        check = call.checks.create(
            actor=actor, finding=finding, comment=cleaned(comment), created_at=timezone.now()
        )
        call_state.record("call.checked", actor, call, finding=finding, comment=check.comment)
        yield call


def settle(actor: User, call_id: UUID, case: str, comment: str = "", *, happened: bool) -> None:
    """Staff have looked in the real system, and say how an unknown outcome turned out."""
    finding = Check.Finding.HAPPENED if happened else Check.Finding.DID_NOT_HAPPEN
    prepared = late_result_prepared(actor, call_id, case) if happened else None
    with checking(actor, call_id, case, finding, comment) as call:
        if not happened:
            error = gettext_noop("Staff checked, and this did not take effect.")
            result = Result("failed", error=error, advice=results.NOT_DONE)
        elif call.late_answer.get("status") == "done":
            result = Result("done", call.late_answer["result"])
        else:
            result = Result("done", {"note": results.TOOK_EFFECT})
        if call.late_answer.get("status") == "done":
            # The log has the rest, which would otherwise be read each time that the call is.
            call.late_answer = {"status": "done"}
        call_state.end(call, result, actor, prepared=prepared)


def late_result_prepared(actor: User, call_id: UUID, case: str) -> results.Prepared | None:
    call = approval_queue.needing_checks(actor).filter(pk=call_id).first()
    if not (call and call.case == case and call.late_answer.get("status") == "done"):
        return None
    return results.masked_ahead(
        call, results.prepare(call, Result("done", call.late_answer["result"]))
    )


def send_again(actor: User, call_id: UUID, case: str, comment: str = "") -> None:
    with checking(actor, call_id, case, Check.Finding.SENT_AGAIN, comment) as call:
        locks.lock_user(call.user_id)
        if why_not := gate.why_not_again(call, available.current(call.conversation)):
            raise Conflict(why_not)
        call_state.approve(call)
