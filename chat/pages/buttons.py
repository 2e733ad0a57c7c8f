"""The views behind buttons, in the chat and in the queue."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from chat import actions, keeping
from chat.approvals import decisions, queue
from chat.pages import signed_out
from chat.refusals import Refused
from tools_admin import argument_fields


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
        return render(request, "chat/alert.html", {"alert": alert})

    return view


stop = button(lambda user, id, form: actions.stop(user, id))
retry = button(lambda user, id, form: actions.retry(user, id))
regenerate = button(lambda user, id, form: actions.regenerate(user, id, message_in(form)))
rename = button(lambda user, id, form: keeping.rename(user, id, form.get("title", "")))
delete = button(lambda user, id, form: keeping.delete(user, id), then_to="/")
rate = button(
    lambda user, id, form: keeping.rate(
        user, id, message_in(form), form.get("rating", ""), form.get("comment", "")
    )
)
withdraw = button(lambda user, id, form: decisions.withdraw(user, id))
reject = button(lambda user, id, form: decisions.reject(user, id, form.get("comment", "")))
approve = button(
    lambda user, id, form: decisions.approve(
        user, id, form.get("digest", ""), comment=form.get("comment", "")
    )
)
mark_done = button(lambda user, id, form: decisions.settle(user, id, *case_in(form), happened=True))
mark_not_done = button(
    lambda user, id, form: decisions.settle(user, id, *case_in(form), happened=False)
)
send_again = button(lambda user, id, form: decisions.send_again(user, id, *case_in(form)))


def case_in(form: Any) -> tuple[str, str]:
    return form.get("case", ""), form.get("comment", "")


@button
def approve_edited(user: Any, id: UUID, form: Any) -> None:
    call = queue.waiting_for(user).filter(pk=id).first()
    # Without a call, `approve` says why it is not this person's to decide.
    edited = (
        argument_fields.typed_in(call.version.definition, call.arguments, form)
        if call and call.version
        else {}
    )
    decisions.approve(user, id, form.get("digest", ""), edited, form.get("comment", ""))
