"""The pages on which a user sees their outside agents' calls, and decides those that wait."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse
from django.utils.safestring import SafeString

from chat.exceptions import NotFound
from chat.models import Call, outside_calls
from chat.rendering import files
from chat.rendering.fragments import fragment
from chat.views.chat import page, private
from tools_admin.models import User


def own(user: User, id: UUID) -> Call:
    if not (call := outside_calls.of(user).filter(pk=id).first()):
        raise NotFound
    return call


def card(call: Call) -> SafeString:
    if call.conversation.has_attachments:
        files.load(call.conversation_id, [], [call])
    return fragment("call", call=call)


def rows(user: User) -> SafeString:
    """Links and no buttons, so that a list that moves cannot turn a click into a decision."""
    still_open = outside_calls.still_open(user)
    theirs = [call for call in still_open if outside_calls.needs_its_user(call)]
    return fragment(
        "outside_calls",
        theirs=theirs,
        others=[call for call in still_open if call not in theirs],
        ended=outside_calls.lately_ended(user),
    )


@private
def listing(request: Any) -> HttpResponse:
    return page(request, "chat/outside_calls.html", None, rows=rows(request.user))


@private
def one(request: Any, id: UUID) -> HttpResponse:
    try:
        call = own(request.user, id)
    except NotFound:
        raise Http404 from None
    return page(request, "chat/outside_call.html", None, call=call, card=card(call))
