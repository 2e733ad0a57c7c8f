"""The part of a failed attempt's view that offers “Suggest a wording”, and says what came of it."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from chat.models import Attempt
from chat.scenarios import suggestions
from tools_admin.access import controls
from tools_admin.exceptions import CatalogError
from tools_admin.views.editor import changes, number_in


def context_for(request: Any, attempt: Attempt) -> dict[str, Any]:
    if not request.user.has_perm("tools_admin.change_tool"):
        return {}
    last = attempt.suggestions.last()
    return {
        "rewordable": suggestions.tools_for(attempt),
        "suggestion": last,
        "suggested": changes(last.based_on, last.draft) if last and last.is_the_draft else [],
    }


def fragment(request: Any, pk: int) -> HttpResponse:
    controls.require(request.user, "change_tool")
    attempt, refusal = get_object_or_404(Attempt, pk=pk), ""
    if request.method == "POST":
        try:
            suggestions.start(request.user, attempt, number_in(request, "tool"))
        except CatalogError as error:
            refusal = str(error)
    context = {"attempt": attempt, "refusal": refusal, **context_for(request, attempt)}
    return render(request, "scenarios/suggestion.html", context)
