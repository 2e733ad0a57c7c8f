"""Giving a call its result. All but `prepare_ahead` runs with its conversation locked."""

from dataclasses import dataclass, replace
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_noop

from audit import log, masking
from audit.lib.text import storable, to_json
from chat import notifications
from chat.calls import sensitive
from chat.models import Call, ResultPage
from chat.runtime import events
from chat.toolset import read_more
from tools_admin.access.policy import Ruling
from tools_admin.definitions import arguments
from tools_admin.definitions.tool_and_agent import Definition, digest
from tools_admin.execute import BEING_CHECKED, Result

MODEL_MISTAKES = {"failed", "invalid", "denied"}
NOT_DONE = "It was not done. Tell the user, and do not ask for it again unless they do."


@dataclass(frozen=True)
class Prepared:
    """A result as the model is given it, its pages if it is long, and its details for the log."""

    text: str
    pages: list[ResultPage]
    details: dict[str, Any]


def record(kind: str, actor: log.Actor, call: Call, **details: Any) -> None:
    sensitive.note_call(call)
    details = {
        "arguments": call.arguments,
        **({"bound": call.bound} if call.bound else {}),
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


def fingerprint(call: Call, definition: Definition) -> str:
    return digest([call.tool_id, arguments.canonical(definition, call.arguments)])


def end(
    call: Call,
    result: Result,
    actor: log.Actor = log.SYSTEM,
    *,
    mistake: str = "",
    prepared: Prepared | None = None,
) -> None:
    """Give the call its result, and record that.

    `mistake` groups errors that differ only in the wrong value tried. A long result is slow to
    prepare, so a caller can do that before it takes the lock.
    """
    if call.is_repeat and call.status in {"queued", "running"} and result.status != "done":
        # However this try went, the one before it may still have happened.
        result, prepared = replace(result, status="unknown", advice=BEING_CHECKED), None
    if {call.status, result.status} & {"waiting", "unknown"}:
        events.queue_changed()
    if call.outlived_its_turn or result.status == "unknown":
        refresh_warnings(call)
    prepared = prepared or prepare(call, result)
    conclude(call, result, mistake, prepared)
    call.save()
    if call.unsaved_pages:
        for page in call.unsaved_pages:
            page.pk = None  # One from a try that was rolled back may be another page's by now.
        ResultPage.objects.bulk_create(call.unsaved_pages)
        call.unsaved_pages = ()
    record("call.ended", actor, call, **prepared.details)
    if result.status == "unknown":
        notifications.ask_to_check(call)


def refresh_warnings(call: Call) -> None:
    """Redraw the user's waiting cards of this tool, which may show this call as an earlier one."""
    waiting = Call.objects.filter(user=call.user_id, tool=call.tool_id, status="waiting")
    for conversation in set(waiting.values_list("conversation", flat=True)):
        events.conversation_changed(conversation)


def conclude(
    call: Call, result: Result, mistake: str = "", prepared: Prepared | None = None
) -> None:
    call.status, call.error, call.awaiting = result.status, result.error, ""
    call.ended_at = timezone.now()
    call.detail = storable(result.detail) if result.status == "unknown" else ""
    if result.status in MODEL_MISTAKES:
        call.mistake = digest(mistake or [call.name, result.error])
    prepared = prepared or prepare(call, result)
    text, call.unsaved_pages = prepared.text, prepared.pages
    if call.unsaved_pages:
        call.conversation.change(has_long_result=True)
    if call.outlived_its_turn:
        call.later_result, call.has_news = text, result.status != call.told_status
    else:
        give_result(call, result.status, text)


def held_back_by(blocker: Call) -> Result:
    why = f"Not run, because {blocker.name} came first and its status is {blocker.status}."
    return Result("cancelled", error=why, advice=NOT_DONE)


def rejected_by(role: str, comment: str = "") -> Result:
    error = "Declined in the chat." if role == "user" else "Staff declined this."
    return Result(
        "rejected", error=error + (f" Reason: {comment}" if comment else ""), advice=NOT_DONE
    )


def denied_by(ruling: Ruling) -> Result:
    why = ruling.message or gettext_noop("The rules do not allow this.")
    return Result("denied", error=why, advice=NOT_DONE, detail=ruling.basis)


def give_result(call: Call, status: str, text: str) -> None:
    call.result, call.result_status, call.told_status = text, status, status


def cancel(call: Call, why: str, actor: log.Actor = log.SYSTEM) -> None:
    end(call, Result("cancelled", error=why, advice=NOT_DONE), actor)


def let_outlive_its_turn(call: Call) -> None:
    """The model needs a result now, though the call goes on. Its outcome is announced later."""
    error = "Waiting for approval." if call.status == "waiting" else "It has not finished yet."
    advice = "It is not done yet. Do not ask for it again. You will be told how it ends."
    text, _ = for_the_model(call, Result(call.status, error=error, advice=advice))
    give_result(call, call.status, text)
    call.save()


def prepare(call: Call, result: Result) -> Prepared:
    return Prepared(*for_the_model(call, result), for_the_log(result))


def prepare_ahead(call: Call, result: Result) -> Prepared:
    """Call it before the lock is taken, since a long result takes seconds to split and mask."""
    prepared = prepare(call, result)
    if not prepared.pages:
        return prepared
    masked = masking.masked_ahead(call.conversation_id, result.value)
    return replace(prepared, details={"result": masked})


def for_the_model(call: Call, result: Result) -> tuple[str, list[ResultPage]]:
    edit = {}
    if call.was_edited:
        edit = {"note": "A person changed the arguments to these.", "arguments": call.arguments}
    if result.status != "done":
        refusal = {"status": result.status, "error": result.error, "advice": result.advice}
        return to_json(refusal | edit), []
    value = edit | {"result": result.value} if edit else result.value
    return read_more.first_page(call, value)


def for_the_log(result: Result) -> dict[str, Any]:
    if result.status == "done":
        return {"result": result.value}
    return {"error": result.error, **({"detail": result.detail} if result.detail else {})}
