"""A user's answer to a tool's question. The page and the API both come through here."""

from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from audit.lib.text import to_json
from chat.actions.approvals import acting_on
from chat.calls import questions
from chat.exceptions import Conflict, Forbidden, Invalid
from chat.models import Call
from tools_admin.definitions import arguments
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.models import User
from tools_admin.sources.questions import Answer


def answer(user: User, call_id: UUID, question_id: str, given: Answer) -> None:
    """The same answer, sent again, does nothing. One that waits for staff can be taken back."""
    with acting_on(user, call_id) as call:
        if call.user_id != user.pk:
            raise Forbidden(_("This request is waiting for the user who made it."))
        closed = Conflict(_("This question is no longer open."))
        if call.question.get("id") != question_id:
            raise closed
        given = Answer(given.action, content_of(call, given))
        if (given.action, given.content) == (
            call.question.get("action"),
            call.question.get("content"),
        ):
            return
        if not call.is_asking or (call.awaiting and given.action == "accept"):
            raise closed
        questions.answer(user, call, given)


def content_of(call: Call, given: Answer) -> dict[str, Any] | None:
    """An answer is held to its form as a model's arguments are to their tool."""
    if given.action != "accept" or call.question["url"]:
        return None
    form = Definition(name=call.name, description="", parameters=call.question["schema"])
    try:
        return arguments.validated(form, arguments.parse(to_json(given.content or {})))
    except arguments.BadArguments as error:
        raise Invalid(error.translated) from None
