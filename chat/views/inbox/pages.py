"""The inbox's pages in the console."""

import uuid
from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from audit.views import console_page
from chat.actions import handoffs
from chat.calls import display
from chat.calls.files import fields_for
from chat.exceptions import NotFound
from chat.models import Conversation, Presence, inbox, name_for_customers, status_after
from chat.rendering import timeline
from chat.rendering.fragments import django_template
from chat.rendering.patches import Fragments, joined
from chat.toolset import available
from chat.views.inbox import customer, listing, transcript
from tools_admin.access import rights
from tools_admin.access.runs_as import acts_as_user
from tools_admin.models import User


@require_safe
def inbox_page(request: Any) -> HttpResponse:
    if not inbox.may_open(request.user):
        raise PermissionDenied
    inbox.note_presence(request.user)
    place = listing.Place.named_in(request.GET)
    rows, regions = listing.read(request.user, place)
    context = {"rows": joined(rows), "place": place, "now": timezone.now(), **regions}
    return console_page(request, "inbox/list.html", _("Inbox"), **context)


def of_a_conversation(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """An open page reloads when its conversation is erased or lost, and is then told so."""

    @require_safe
    @wraps(view)
    def checked(request: Any, id: UUID, **more: Any) -> HttpResponse:
        try:
            found = handoffs.conversation_for(request.user, id)
        except NotFound:
            if not inbox.may_open(request.user):
                raise Http404 from None
            response = console_page(request, "inbox/gone.html", _("Inbox"))
            response.status_code = 404
            return response
        return view(request, found, **more)

    return checked


@of_a_conversation
def conversation(request: Any, found: Conversation) -> HttpResponse:
    staff = request.user
    handoffs.record_opening(staff, found)
    first, has_earlier = timeline.page_before(found)
    context = {
        "conversation": found,
        "first": first,
        "has_earlier": has_earlier,
        "items": joined(transcript.between(staff, found, first)),
        "own_name": name_for_customers(staff),
        "now": timezone.now(),
        **regions(staff, found),
    }
    title = found.title or _("Conversation")
    return console_page(request, "inbox/conversation.html", title, **context)


def regions(staff: User, conversation: Conversation) -> Fragments:
    """The parts of a conversation's page around its transcript."""
    handoff = conversation.handoffs.select_related("holder").order_by("pk").last()
    status = conversation.handoff_status
    is_mine = bool(handoff and conversation.is_with_staff and handoff.holder_id == staff.pk)
    is_answering = status_after(conversation.last_turn()) == "running"
    return {
        "controls": django_template(
            "inbox/controls.html",
            conversation=conversation,
            handoff=handoff,
            status="mine" if is_mine else status,
            colleagues=colleagues(staff, conversation) if is_mine else [],
        ),
        "state": django_template("inbox/state.html", is_answering=is_answering),
        "customer": customer.panel(staff, conversation),
    }


def colleagues(staff: User, conversation: Conversation) -> list[User]:
    """Those who are there come first."""
    others = rights.handoff_staff(conversation.agent_id).exclude(
        pk__in=[staff.pk, conversation.user_id]
    )
    seen = Presence.objects.filter(
        staff=OuterRef("pk"), seen_at__gt=timezone.now() - inbox.PRESENT_FOR
    )
    return list(others.annotate(is_there=Exists(seen)).order_by("-is_there", "username"))


@of_a_conversation
def earlier(request: Any, found: Conversation, message_id: int) -> HttpResponse:
    handoffs.record_opening(request.user, found)
    message_id = min(message_id, timeline.NO_END)
    first, has_earlier = timeline.page_before(found, message_id)
    items = joined(transcript.between(request.user, found, first, message_id))
    context = {"conversation": found, "first": first, "has_earlier": has_earlier, "earlier": items}
    return render(request, "inbox/earlier.html", context)


@of_a_conversation
def call_form(request: Any, found: Conversation) -> HttpResponse:
    """The user's tools to choose from, and the fields of the one that is chosen."""
    offer = available.current(found)
    tools = sorted((display.title(one.definition), one.tool_id) for one in offer.versions)
    context: dict[str, Any] = {"conversation": found, "tools": tools}
    if chosen := offer.version_of(listing.number_in(request.GET, "tool")):
        tool = chosen.definition
        context |= {
            "chosen": chosen,
            "about": display.about(tool),
            "fields": fields_for(found, tool, {}),
            "set_by_server": [*tool.bound, *tool.fixed],
            "acts_as_user": acts_as_user(chosen.source),
            "key": uuid.uuid4(),
        }
    return render(request, "inbox/call_form.html", context)
