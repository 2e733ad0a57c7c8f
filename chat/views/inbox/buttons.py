"""The views behind the buttons and forms of a conversation's page in the inbox."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from chat.actions import handoffs, staff_calls, staff_notes
from chat.exceptions import Invalid, Refused
from chat.rendering.fragments import django_template
from chat.toolset import available
from chat.views.inbox.listing import number_in
from tools_admin.forms import argument_fields
from tools_admin.models import User


def button(action: Callable[..., object]) -> Callable[..., HttpResponse]:
    """The reply is why not, or else the event `accepted`, on which a form lets go of its text."""

    @require_POST
    def view(request: Any, id: UUID, **more: Any) -> HttpResponse:
        try:
            action(request.user, id, request.POST, **more)
        except Refused as refusal:
            return HttpResponse(django_template("inbox/refusal.html", refusal=str(refusal)))
        return HttpResponse(headers={"HX-Trigger": "accepted"})

    return view


def text_and_key(form: Any) -> tuple[str, str]:
    return form.get("text", ""), form.get("key", "")


take = button(lambda staff, id, form: handoffs.take(staff, id))
release = button(lambda staff, id, form: handoffs.release(staff, id))
reply = button(lambda staff, id, form: handoffs.reply(staff, id, *text_and_key(form)))
note = button(lambda staff, id, form: staff_notes.add(staff, id, *text_and_key(form)))
withdraw = button(lambda staff, id, form, call: staff_calls.withdraw(staff, id, call))


@button
def pass_on(staff: User, id: UUID, form: Any) -> None:
    colleague = User.objects.filter(pk=number_in(form, "to"), is_staff=True).first()
    if form.get("to") and not colleague:
        raise Invalid(_("There is no such colleague."))
    handoffs.pass_on(staff, id, colleague)


@button
def make_call(staff: User, id: UUID, form: Any) -> None:
    tool = number_in(form, "tool")
    version = available.current(handoffs.conversation_for(staff, id)).version_of(tool)
    # Without a version, `make` says that the user lacks the tool.
    given = argument_fields.typed_in(version.definition, {}, form) if version else {}
    staff_calls.make(staff, id, tool, given, form.get("key", ""))
