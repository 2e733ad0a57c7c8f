"""A running call's question to its user, and its answer. The conversation is locked throughout.

`Call.question` holds the latest. It is open until it has an `action`. Staff approved the call's
arguments and not what its user might add, so where they had to, they approve the answer too.
"""

import uuid
from datetime import timedelta
from typing import Any

from django.utils import timezone

from audit import log
from audit.lib import instances
from audit.lib.text import map_strings, storable, to_json
from chat.calls import call_state
from chat.models import Call
from chat.models.notifications import Kind
from chat.notifications import customers, outbox, staff
from chat.runtime import events
from tools_admin.definitions import schemas
from tools_admin.definitions.connection import is_web_address
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import CatalogError
from tools_admin.sources.questions import Answer, Question

# For the user, and then again for staff. The tool's server is waiting all the while.
TIME_TO_ANSWER = timedelta(minutes=10)
MAX_FIELDS, MAX_LENGTH = 50, 50_000


def checked(question: Question) -> dict[str, Any]:
    """The question as it is stored. Raise `CatalogError` if it cannot be shown."""
    written = {"message": question.message, "schema": question.schema, "url": question.url}
    if len(to_json(written)) > MAX_LENGTH:
        raise CatalogError(f"It is longer than {MAX_LENGTH:,} characters.")
    if question.url and not is_web_address(question.url):
        raise CatalogError("Its page is not at an http or https address.")
    written = map_strings(written, storable)
    schema = schemas.normalised({} if question.url else written["schema"], "requestedSchema")
    if len(schema["properties"]) > MAX_FIELDS:
        raise CatalogError(f"It has more than {MAX_FIELDS} fields.")
    return written | {"schema": schema, "id": uuid.uuid4().hex}


def put(call: Call, question: dict[str, Any]) -> None:
    call.question, call.expires_at = question, timezone.now() + TIME_TO_ANSWER
    save(call)
    asked = {"text": question["message"], "fields": list(question["schema"]["properties"])}
    call_state.record("call.asked", log.SYSTEM, call, **asked)


def answer(actor: log.Actor, call: Call, given: Answer) -> None:
    """Give the tool this answer, unless staff have to see it first."""
    if call.awaiting == "staff" and given.action == "decline":
        customers.tell_of(call, Kind.REJECTED)
    call.question = call.question | {"action": given.action, "content": given.content}
    call.awaiting = ""
    call_state.record("call.replied", actor, call, action=given.action, answer=given.content)
    if given.content and "staff" in call.then:
        call.decisions.filter(role="staff").update(void=True)
        call.awaiting, call.digest = "staff", digest([call.digest, call.question])
        call.expires_at = timezone.now() + TIME_TO_ANSWER
        facts = {"of": "staff", "needs": call.then, "because": "answer", "digest": call.digest}
        call_state.record("approval.requested", log.SYSTEM, call, **facts)
        staff.ask_to_decide(call)
    save(call)


def pass_on(call: Call) -> None:
    """Staff have approved the answer."""
    call.awaiting = ""
    customers.tell_of(call, Kind.APPROVED)
    save(call)


def cancel(call: Call, actor: log.Actor = log.SYSTEM) -> None:
    if call.is_asking:
        answer(actor, call, Answer("cancel"))


def save(call: Call) -> None:
    instances.save(call, ["question", "awaiting", "digest", "expires_at", "comments"])
    events.call_changed(call)
    if "staff" in call.then:
        events.queue_changed()
        outbox.call_changed(call)
