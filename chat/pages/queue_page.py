"""The approval queue in the console."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from chat.approvals import queue
from chat.models import Call
from chat.pages.patches import Fragments, joined
from chat.pages.timeline import fragment
from tools_admin.models import User

CARDS_SHOWN = 100
MESSAGES_SHOWN = 4


def read(staff: User) -> tuple[Fragments, Fragments]:
    """Return the oldest cards, and the line that counts them all."""
    waiting = queue.waiting_for(staff).filter(awaiting="staff")
    calls = waiting | queue.needing_checks(staff)
    shown = calls.select_related("user", "version")[:CARDS_SHOWN]
    cards = {f"request-{call.pk}": card(call) for call in shown}
    tally = fragment("approvals/tally.html", count=calls.count(), shown=len(cards))
    return cards, {"tally": tally}


def card(call: Call) -> Any:
    said = call.turn.conversation.messages.filter(pk__lte=call.message_id).exclude(text="")
    return fragment(
        "approvals/card.html",
        call=call,
        said=reversed(said.order_by("-pk")[:MESSAGES_SHOWN]),
        approvals=call.decisions.filter(approved=True, void=False).select_related("actor"),
    )


def page(request: Any) -> HttpResponse:
    if not queue.may_open(request.user):
        raise PermissionDenied
    cards, regions = read(request.user)
    context = {"title": _("Approvals"), "cards": joined(cards), **regions}
    return render(request, "approvals/queue.html", admin.site.each_context(request) | context)
