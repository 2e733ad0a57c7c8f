"""Giving a call its result. Everything here runs with its conversation locked."""

from typing import Any

from django.utils import timezone

from audit import log
from audit.text import to_json
from chat import events, paging
from chat.models import Call, Conversation
from tools_admin import arguments
from tools_admin.definition import Definition, digest
from tools_admin.execute import Result

MODEL_MISTAKES = {"failed", "invalid", "denied"}
NOT_DONE = "It was not done. Tell the user, and do not ask for it again unless they do."


def record(kind: str, actor: log.Actor, call: Call, **details: Any) -> None:
    log.record(
        kind,
        actor,
        call.name,
        {"arguments": call.arguments, **({"bound": call.bound} if call.bound else {}), **details},
        status=call.status,
        user=call.user.username,
        conversation=call.conversation_id,
        call=call.pk,
    )


def fingerprint(call: Call, definition: Definition) -> str:
    return digest([call.tool_id, arguments.canonical(definition, call.arguments)])


def end(call: Call, result: Result, actor: log.Actor = log.SYSTEM, *, mistake: str = "") -> None:
    """`mistake` groups errors that differ only in the wrong value tried."""
    if {call.status, result.status} & {"waiting", "unknown"}:
        events.queue_changed()
    if call.status == "running" and call.version and call.version.definition.untrusted:
        Conversation.objects.filter(pk=call.conversation_id).update(saw_untrusted=True)
    call.status, call.error, call.awaiting = result.status, result.error, ""
    call.ended_at = timezone.now()
    if result.status in MODEL_MISTAKES:
        call.mistake = digest(mistake or [call.name, result.error])
    if call.outlived_its_turn:
        call.later_result, call.has_news = for_the_model(call, result), True
    else:
        call.result, call.result_status = for_the_model(call, result), result.status
    call.save()
    record("call.ended", actor, call, **for_the_log(result))


def cancel(call: Call, why: str, actor: log.Actor = log.SYSTEM) -> None:
    end(call, Result("cancelled", error=why, advice=NOT_DONE), actor)


def let_outlive_its_turn(call: Call) -> None:
    """The model needs a result now, though the call goes on. Its outcome is announced later."""
    error = "Waiting for approval." if call.status == "waiting" else "It has not finished yet."
    advice = "It is not done yet. Do not ask for it again. You will be told how it ends."
    call.result = for_the_model(call, Result(call.status, error=error, advice=advice))
    call.result_status = call.status
    call.save(update_fields=["result", "result_status"])


def for_the_model(call: Call, result: Result) -> str:
    edit = {}
    if call.was_edited:
        edit = {"note": "A person changed the arguments to these.", "arguments": call.arguments}
    if result.status != "done":
        refusal = {"status": result.status, "error": result.error, "advice": result.advice}
        return to_json(refusal | edit)
    value = edit | {"result": result.value} if edit else result.value
    return to_json(paging.first_page(call, value))


def for_the_log(result: Result) -> dict[str, Any]:
    if result.status == "done":
        return {"result": result.value}
    return {"error": result.error, **({"detail": result.detail} if result.detail else {})}
