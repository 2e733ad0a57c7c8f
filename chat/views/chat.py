"""The chat's pages."""

import uuid
from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.text import slugify
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from audit.lib.text import storable
from audit.views import attachment
from chat.actions import connections, handoffs, messaging
from chat.attachments import limits
from chat.calls import display
from chat.exceptions import NotFound, Refused
from chat.models import Conversation, approval_queue, inbox, outside_calls
from chat.providers import selection
from chat.rendering import sidebar, timeline
from chat.rendering.fragments import fragment
from chat.rendering.patches import joined
from chat.views import export, export_archive
from tools_admin import readers
from tools_admin.access import rights
from tools_admin.catalog.agents import renamed_from
from tools_admin.models import Agent, User


def private(view: Any) -> Any:
    return login_required(require_safe(never_cache(view)))


def own(request: Any, id: UUID) -> Conversation:
    try:
        return messaging.conversation_of(request.user, id)
    except NotFound:
        raise Http404 from None


def offers_a_person(user: User, agent: Agent) -> bool:
    version = rights.with_agent(user.pk, agent.pk)[1]
    return bool(version and version.has_handoff)


def rules_for_files() -> dict[str, Any]:
    """So that the page can refuse a file without sending it."""
    endings = readers.extensions(readers.ATTACHMENTS)
    return {
        "accept": ",".join([*sorted(readers.ATTACHMENTS), *endings]),
        "most_bytes": readers.MAX_BYTES,
        "most_files": limits.FILES_A_MESSAGE,
        "too_big": limits.too_big(),
        "too_many": limits.too_many(),
    }


def page(
    request: Any, template: str, agent: Agent | None, status: int = 200, **context: Any
) -> HttpResponse:
    website = request.user.website
    has_queue = not website and approval_queue.may_open(request.user)
    context |= sidebar.listed(request.user) | {
        "agent": agent,
        "website": website and website.settings,
        "has_connections": website and connections.listed(request.user),
        "has_outside_calls": not website and outside_calls.of(request.user).exists(),
        "has_queue": has_queue,
        "queue_count": has_queue and approval_queue.open_to(request.user).count(),
        "is_built_in": agent and selection.named(agent.live.definition.model).is_built_in,
        "has_handoff": agent and offers_a_person(request.user, agent),
        "limit": messaging.MAX_MESSAGE_LENGTH,
        "too_long": messaging.too_long(),
        "files": agent and agent.live.definition.attachments and rules_for_files(),
    }
    return render(request, template, context, status=status)


def begun_by(user: User, agent_name: str, form: Any) -> Conversation:
    if "person" in form:
        return handoffs.start_with_a_person(user, agent_name)
    text, key = form.get("text", ""), form.get("key", "")
    page, files = form.get("page", ""), form.getlist("attachments")
    if not files:
        return messaging.start_with_message(user, agent_name, text, key, page=page)
    try:
        prepared = UUID(form.get("conversation", ""))
    except ValueError:
        raise NotFound(_("There is no such conversation.")) from None
    messaging.send_message(user, prepared, text, key=key, page=page, attachments=files)
    return messaging.conversation_of(user, prepared)


@login_required
@never_cache
def home(request: Any) -> HttpResponse:
    chosen, form = request.POST.get("agent") or request.GET.get("agent", ""), request.POST
    # The composer sends in the background, so that what was typed outlives a failure.
    wants_json, alert, status = request.headers.get("Accept") == "application/json", "", 200
    if request.method == "POST":
        try:
            url = reverse("conversation", args=[begun_by(request.user, chosen, form).pk])
            return JsonResponse({"url": url}) if wants_json else redirect(url)
        except Refused as refusal:
            if wants_json:
                return JsonResponse({"refusal": str(refusal)})
            alert, status = str(refusal), refusal.status
    agents = list(rights.agents_for(request.user))
    if chosen and chosen not in map(str, agents):
        chosen = renamed_from(chosen)
    agent = next((one for one in agents if one.name == chosen), agents[0] if agents else None)
    context = {"agents": agents, "alert": alert, "typed": form.get("text", ""), "key": uuid.uuid4()}
    return page(request, "chat/home.html", agent, status, **context)


@private
def conversation(request: Any, id: UUID) -> HttpResponse:
    if request.user.conversations.filter(pk=id, is_deleted=True).exists():
        return redirect("home")  # It was open in another tab.
    if request.user.is_staff and inbox.conversations_for(request.user).filter(pk=id).exists():
        return redirect("inbox_conversation", id)
    found = own(request, id)
    first, has_earlier = timeline.page_before(found)
    shown = timeline.Timeline(first)
    items, regions = shown.read(found)
    context: dict[str, Any] = {
        "conversation": found,
        "first": first,
        "has_earlier": has_earlier,
        "items": joined(items),
        "draft": shown.draft.html(),
        **regions,
    }
    agent = Agent.with_removed.select_related("published").get(pk=found.agent_id)
    return page(request, "chat/conversation.html", agent, **context)


@private
def earlier_messages(request: Any, id: UUID, message_id: int) -> HttpResponse:
    found = own(request, id)
    message_id = min(message_id, timeline.NO_END)
    first, has_earlier = timeline.page_before(found, message_id)
    items = joined(timeline.items_between(found, first, message_id))
    context = {"conversation": found, "first": first, "has_earlier": has_earlier, "earlier": items}
    return render(request, "chat/earlier.html", context)


@private
def conversation_list(request: Any) -> HttpResponse:
    number = request.GET.get("page", "")
    page_number = int(number) if number.isdecimal() and len(number) < 7 else 0
    listed = sidebar.listed(request.user, request.GET.get("q", ""), page_number)
    return HttpResponse(fragment("past", **listed))


@private
def abilities(request: Any) -> HttpResponse:
    agent = get_object_or_404(
        rights.agents_for(request.user), name=storable(request.GET.get("agent", ""))
    )
    tools = [version.definition for version in rights.tools_for(request.user, agent.live)]
    rows = [
        (one.is_read, display.title(one), display.about(one), display.who_decides(one))
        for one in tools
    ]
    rows.sort(key=lambda row: (not row[0], row[1]))
    context = {"rows": rows, "has_handoff": offers_a_person(request.user, agent)}
    return render(request, "chat/abilities.html", context)


@private
def download(request: Any, id: UUID, format: str) -> HttpResponseBase:
    found = own(request, id)
    name = f"{slugify(found.title, allow_unicode=True) or 'conversation'}.{format}"
    if format == "zip":
        return export_archive.response(found, name)
    if format not in export.FORMATS:
        raise Http404
    write, kind = export.FORMATS[format]
    return attachment(write(found), name, f"{kind}; charset=utf-8")
