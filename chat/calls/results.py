"""A call's result, as the model is given it and as the log keeps it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from django.utils.translation import gettext_noop

from audit import masking
from audit.lib.text import from_json, to_json
from chat.models import Call, ResultPage
from chat.toolset import read_more
from tools_admin import error_texts
from tools_admin.execute import Result

NOT_DONE = "It was not done. Tell the user, and do not ask for it again unless they do."
EDITED = gettext_noop("The user edited their message before this could run.")
WROTE_AGAIN = gettext_noop("A new message came before this could run.")
# Our own notes in a result.
TOOK_EFFECT = gettext_noop("Staff checked, and this did take effect.")
NOT_KEPT = "The tool returned this file, but it was not kept, so the user cannot have it."
# Among the facts of a file that a tool has returned.
DOWNLOAD = "user_can_download"


@dataclass(frozen=True)
class Prepared:
    """A result as the model is given it, its pages if it is long, and its details for the log."""

    text: str
    pages: list[ResultPage]
    details: dict[str, Any]


def cancelled(why: str) -> Result:
    return Result("cancelled", error=why, advice=NOT_DONE)


def held_back_by(blocker: Call) -> Result:
    return cancelled(error_texts.HELD_BACK % {"name": blocker.name, "status": blocker.status})


def rejected_by(role: str, comment: str = "", *, is_chat: bool = True) -> Result:
    by_user = (
        gettext_noop("Declined in the chat.")
        if is_chat
        else gettext_noop("The user declined this.")
    )
    error = by_user if role == "user" else "Staff declined this."
    return Result(
        "rejected", error=error + (f" Reason: {comment}" if comment else ""), advice=NOT_DONE
    )


def denied(why: str, basis: str = "") -> Result:
    why = why or gettext_noop("The rules do not allow this.")
    return Result("denied", error=why, advice=NOT_DONE, detail=basis)


def prepare(call: Call, result: Result) -> Prepared:
    notes = from_people(call)
    if result.status != "done":
        refusal = {"status": result.status, "error": result.error, "advice": result.advice}
        return Prepared(to_json(refusal | notes), [], for_the_log(result))
    value = notes | {"result": result.value} if notes else result.value
    return Prepared(*read_more.first_page(call, value), for_the_log(result))


def masked_ahead(call: Call, prepared: Prepared) -> Prepared:
    """Call it before the lock is taken, since a long result takes seconds to mask."""
    if not prepared.pages:
        return prepared
    masked = masking.masked_ahead(call.conversation_id, prepared.details["result"])
    return replace(prepared, details={"result": masked})


def for_the_log(result: Result) -> dict[str, Any]:
    if result.status == "done":
        return {"result": result.value}
    return {"error": result.error, **({"detail": result.detail} if result.detail else {})}


def not_over_yet(call: Call) -> str:
    """The result of a call that goes on, for a model that needs one now."""
    is_waiting = call.status == Call.Status.WAITING
    awaited = "the user to connect their account" if call.awaits_connection else "approval"
    if call.awaiting == "user":
        awaited = "the user to confirm it, with the button on its card"
    refusal = {
        "status": call.public_status,
        "error": f"Waiting for {awaited}." if is_waiting else "It has not finished yet.",
        "advice": "It is not done yet. Do not ask for it again. You will be told how it ends.",
    }
    return to_json(refusal | from_people(call))


def from_people(call: Call) -> dict[str, Any]:
    """What the model is told beside a result: an edit, and what staff wrote for the user."""
    note = "A person changed the arguments to these."
    edit = {"note": note, "arguments": call.arguments} if call.was_edited else {}
    return edit | ({"staff_comments": call.comments} if call.comments else {})


def value_of(call: Call) -> Any:
    """A done call's result, without what the model was told beside it."""
    value, notes = from_json(call.later_result or call.result), from_people(call)
    is_wrapped = isinstance(value, dict) and {"result"} < value.keys() <= {"result", *notes}
    return value["result"] if is_wrapped else value


def with_parts_changed(value: Any, change: Callable[[dict[str, Any]], Any]) -> Any:
    """A result, with each object in it replaced by what `change` gives, unless that is None."""
    if isinstance(value, list):
        return [with_parts_changed(item, change) for item in value]
    if not isinstance(value, dict):
        return value
    if (changed := change(value)) is not None:
        return changed
    return {key: with_parts_changed(item, change) for key, item in value.items()}
