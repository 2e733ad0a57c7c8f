"""The views behind buttons, in the chat and in the queue."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from audit.lib.text import storable
from chat.actions import answers, approvals, conversations, handoffs, messaging
from chat.exceptions import Invalid, Refused
from chat.models import Call, approval_queue
from chat.rendering.fragments import fragment
from chat.rendering.question_form import QuestionForm
from chat.views import signed_out
from tools_admin.forms import argument_fields
from tools_admin.sources.questions import Answer


def message_in(form: Any) -> int:
    text = form.get("message", "")
    return int(text) if text.isdecimal() and len(text) < 19 else 0


def button(
    action: Callable[[Any, UUID, Any], None], then_to: str = ""
) -> Callable[..., HttpResponse]:
    """A view for an htmx button. The socket shows what happened; the reply only says why not."""

    @require_POST
    def view(request: Any, id: UUID) -> HttpResponse:
        if not request.user.is_authenticated:
            signed_out.say_not_done(request)
            return HttpResponse(headers={"HX-Refresh": "true"})
        alert = ""
        try:
            action(request.user, id, request.POST)
        except Refused as refusal:
            alert = str(refusal)
        if then_to and not alert:
            return HttpResponse(headers={"HX-Redirect": then_to})
        # The socket may have taken the button away by now, and with it what says how to swap.
        return HttpResponse(fragment("alert", alert=alert), headers={"HX-Reswap": "outerHTML"})

    return view


stop = button(lambda user, id, form: messaging.stop(user, id))
retry = button(lambda user, id, form: messaging.retry(user, id))
ask_for_a_person = button(lambda user, id, form: handoffs.ask_for_a_person(user, id))
stop_waiting = button(lambda user, id, form: handoffs.stop_waiting(user, id))
regenerate = button(lambda user, id, form: messaging.regenerate(user, id, message_in(form)))
rename = button(lambda user, id, form: conversations.rename(user, id, form.get("title", "")))
delete = button(lambda user, id, form: conversations.delete(user, id), then_to="/")
rate = button(
    lambda user, id, form: conversations.rate(
        user, id, message_in(form), form.get("rating", ""), form.get("comment", "")
    )
)
withdraw = button(lambda user, id, form: approvals.withdraw(user, id))
ask = button(lambda user, id, form: approvals.ask(user, id, form.get("question", "")))
mark_done = button(lambda user, id, form: approvals.settle(user, id, *case_in(form), happened=True))
mark_not_done = button(
    lambda user, id, form: approvals.settle(user, id, *case_in(form), happened=False)
)
send_again = button(lambda user, id, form: approvals.send_again(user, id, *case_in(form)))


def case_in(form: Any) -> tuple[str, str]:
    return form.get("case", ""), form.get("comment", "")


def edit_in(form: Any, user: Any, id: UUID) -> dict[str, Any] | None:
    """The arguments in a card's editor, open or closed, if they are not the call's own."""
    call = approval_queue.waiting_for(user).filter(pk=id, digest=storable(form.get("digest", "")))
    # Without a call, the action says why it is not this person's to decide as they saw it.
    if not ((found := call.first()) and found.version):
        return None
    edited = argument_fields.typed_in(found.definition, found.arguments, form)
    return None if edited == found.arguments else edited


def refuse_unsent_question(form: Any) -> None:
    if form.get("question", "").strip():
        raise Invalid(
            _("Your question has not been sent. Press Ask, or clear it, and then decide.")
        )


@button
def approve(user: Any, id: UUID, form: Any) -> None:
    refuse_unsent_question(form)
    if edit_in(form, user, id) is not None:
        raise Invalid(
            _("You have changed the details. Press “Approve as edited”, or undo your changes.")
        )
    approvals.approve(user, id, form.get("digest", ""), comment=form.get("comment", ""))


@button
def approve_edited(user: Any, id: UUID, form: Any) -> None:
    refuse_unsent_question(form)
    edited = edit_in(form, user, id)
    approvals.approve(user, id, form.get("digest", ""), edited, form.get("comment", ""))


@button
def reject(user: Any, id: UUID, form: Any) -> None:
    refuse_unsent_question(form)
    approvals.reject(user, id, form.get("comment", ""))


@button
def answer(user: Any, id: UUID, form: Any) -> None:
    call, question = Call.objects.filter(pk=id, user=user).first(), form.get("question", "")
    # For any other call or question, `answers` says what is wrong.
    is_current = call and call.question.get("id") == question
    if "decline" in form or not (call and is_current):
        given = Answer("decline")
    else:
        given = Answer("accept", QuestionForm(call.question, form).content())
    answers.answer(user, id, question, given)
