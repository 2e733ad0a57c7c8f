"""The approval queue in the console."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.html import escape
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from audit.lib.text import storable
from audit.views import console_page
from chat.actions import approval_preview, fetching
from chat.calls import decided, gate, grounds, listing, progress
from chat.calls.files import fields_for
from chat.engine import staff_questions
from chat.exceptions import Refused
from chat.models import Call, approval_queue, inbox
from chat.models.conversations import SHOWN
from chat.rendering.fragments import django_template
from chat.rendering.patches import Fragments, joined
from chat.toolset import available
from tools_admin import error_texts
from tools_admin.access import runs_as
from tools_admin.forms import argument_fields
from tools_admin.models import User

LOOKUPS = {"kind": "status", "tool": "name", "user": "user__username"}
CARDS_SHOWN = 30
MESSAGES_SHOWN = 3
MESSAGES_ON_DEMAND = 50
EARLIER_CALLS_SHOWN = 5


def filters_in(query: Any, id: UUID | None) -> dict[str, str]:
    if id:
        return {"id": str(id)}
    return {name: storable(query[name]).strip() for name in LOOKUPS if query.get(name)}


def chosen(staff: User, filters: Mapping[str, str]) -> QuerySet[Call]:
    if key := filters.get("id"):  # A link to one card, which goes on showing how it ended.
        return Call.objects.filter(approval_queue.checked_by(staff), pk=key)
    wanted = {LOOKUPS[name]: value for name, value in filters.items()}
    if wanted.get("status") == "waiting":  # An answer can wait too, while its call is running.
        del wanted["status"]
        wanted["awaiting"] = "staff"
    return approval_queue.open_to(staff).filter(**wanted)


def read(staff: User, filters: Mapping[str, str]) -> tuple[Fragments, Fragments]:
    """Return the oldest cards, and the parts of the page around them."""
    calls = chosen(staff, filters)
    whole = listing.for_showing(calls).select_related("tool__preview")
    shown = whole.prefetch_related("checks__actor", "decisions__actor")[:CARDS_SHOWN]
    hidden = runs_as.hidden_for(call.source for call in shown)
    in_inbox = inbox.openable(staff, [call.conversation_id for call in shown])
    actionable = set(approval_queue.open_to(staff).values_list("pk", flat=True))
    cards = {
        f"request-{call.pk}": card(
            staff, call, call.pk in actionable, call.conversation_id in in_inbox, hidden
        )
        for call in shown
    }
    numbers = {"count": calls.count(), "total": len(actionable), "shown": len(cards)}
    return cards, {
        "tally": django_template("approvals/tally.html", **numbers, is_one="id" in filters),
        "queue-count": count_badge(len(actionable)),
        "recent": recent_decisions(staff),
    }


def recent_decisions(staff: User) -> SafeString:
    calls = approval_queue.recently_decided(staff)
    return django_template(
        "approvals/recent.html", decided=[(call, progress.of(call)) for call in calls]
    )


def count_badge(count: int) -> SafeString:
    return django_template("approvals/count.html", count=count)


def card(staff: User, call: Call, is_open: bool, is_in_inbox: bool, hidden: set[str]) -> SafeString:
    assert call.version
    was_there = Q(superseded_at=None) | Q(superseded_at__gt=call.created_at)
    said = call.conversation.messages.filter(SHOWN, was_there, pk__lte=call.message_id or 0)
    if call.conversation.is_deleted:
        said = said.none()
    said = said.only("conversation", "role", "text", "citations")
    latest = list(said.order_by("-pk")[:MESSAGES_ON_DEMAND])
    same_tool = Call.objects.filter(
        user=call.user_id, tool=call.tool_id, created_at__lt=call.created_at
    )
    earlier = (
        same_tool.select_related("version")
        .only("arguments", "status", "created_at", "version", "conversation")
        .order_by("-created_at")
    )
    may_send_again = call.status == "unknown" and not gate.why_not_again(
        call, available.current(call.conversation, named=str(call.tool))
    )
    # As whom a call did run is in the log. The source or the user may have changed since.
    may_yet_run = call.status in {"waiting", "approved"} or may_send_again
    has_questions = call.conversation.has_staff_questions and not call.conversation.is_deleted
    exchanges = staff_questions.of(call) if has_questions else []
    files = fetching.shown_to(staff, call)
    return django_template(
        "approvals/card.html",
        site_name=settings.AGENTSITE_NAME,
        call=call,
        is_open=is_open,
        progress="" if is_open else progress.of(call),
        changes=decided.changes(call),
        files=files,
        files_to_send=files and fetching.sent_by(call),
        exchanges=exchanges,
        is_with_staff=staff_questions.can_be_asked_about(call),
        answered=sum(bool(answer) for _question, answer in exchanges),
        own_questions=sum(question.author_id == staff.pk for question, _answer in exchanges),
        most_questions=staff_questions.MAX_QUESTIONS,
        longest_question=staff_questions.MAX_LENGTH,
        is_in_inbox=is_in_inbox,
        may_retract=not is_open and approval_queue.has_approved(staff, call),
        checks=call.checks.all(),
        why=grounds.of(call),
        runs_as=runs_as.in_words(call.version.source, call.user, hidden) if may_yet_run else "",
        said=latest[:MESSAGES_SHOWN][::-1],
        said_before=latest[MESSAGES_SHOWN:][::-1],
        earlier=earlier[:EARLIER_CALLS_SHOWN] if call.may_have_others else [],
        decisions=[one for one in call.decisions.all() if not one.void],
        fields=fields_for(call.conversation, call.definition, call.arguments),
        may_send_again=may_send_again,
        may_trace=staff.has_perm("audit.view_event"),
    )


def page(request: Any, id: UUID | None = None) -> HttpResponse:
    if not approval_queue.may_open(request.user):
        raise PermissionDenied
    filters = filters_in(request.GET, id)
    cards, regions = read(request.user, filters)
    if id and not cards:
        raise Http404
    names = (
        approval_queue.open_to(request.user)
        .order_by("name")
        .values_list("name", flat=True)
        .distinct()
    )
    return console_page(
        request,
        "approvals/queue.html",
        _("Approvals"),
        cards=joined(cards),
        tally=regions["tally"],
        recent=regions["recent"],
        filters=filters,
        tools=sorted({*names, filters.get("tool", "")} - {""}),
    )


@require_POST
def fresh_facts(request: Any, id: UUID) -> HttpResponse:
    call = get_object_or_404(approval_queue.open_to(request.user), pk=id)
    try:
        result = approval_preview.fetch(request.user, call)
        context = {"problem": error_texts.translated(result.error), "value": result.value}
    except Refused as refusal:
        context = {"problem": str(refusal)}
    return render(request, "approvals/preview.html", context)


@require_POST
def outlook(request: Any, id: UUID) -> HttpResponse:
    """What the edit that is being typed would lead to. Nothing, if the card has just left."""
    if not (call := approval_queue.open_to(request.user).filter(pk=id, status="waiting").first()):
        return HttpResponse()
    edited = argument_fields.typed_in(call.definition, call.arguments, request.POST)
    return HttpResponse(escape(progress.after_edit(call, edited)))
