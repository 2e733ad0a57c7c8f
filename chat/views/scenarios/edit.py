"""The list of scenarios, and the form for one."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from audit.lib.text import storable
from audit.views import console_page
from chat.forms.scenario import ScenarioForm
from chat.models import Attempt, Run, Scenario, Turn
from chat.scenarios import from_turn, runs, store
from chat.scenarios.fixtures import SetupBuilder, Side
from chat.scenarios.formats import scenario_file
from chat.scenarios.spec import tool_names
from tools_admin.access import controls
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import CatalogError
from tools_admin.forms import refusals
from tools_admin.models import Agent, LanguageModel
from tools_admin.views.editor import REFUSALS, in_words

SCENARIOS_A_PAGE = 50
RUNS_SHOWN = 5


def chosen(query: Any) -> QuerySet[Scenario]:
    found = Scenario.objects.filter(name__icontains=storable(query.get("q", "")).strip())
    return found.filter(agent__name=storable(query["agent"])) if query.get("agent") else found


def latest_verdicts(scenarios: list[Scenario]) -> dict[int, str]:
    """By scenario id, the status of its latest run on exactly what is live now."""
    builder = SetupBuilder(Side())
    tried = Attempt.objects.filter(
        scenario__in=scenarios,
        setup__in=[builder.setup(one).digest for one in scenarios],
        status__in=["passed", "failed"],
        run__is_replay=False,
    )
    return dict(tried.order_by("run", "-status").values_list("scenario", "status"))


def listing(request: Any) -> HttpResponse:
    found = chosen(request.GET).select_related("agent", "user")
    page = Paginator(found, SCENARIOS_A_PAGE).get_page(request.GET.get("page"))
    names, verdicts = tool_names(), latest_verdicts(list(page))
    return console_page(
        request,
        "scenarios/list.html",
        _("Scenarios"),
        page=page,
        rows=[(one, store.readable(one, names), verdicts.get(one.pk)) for one in page],
        agents=Agent.objects.order_by("name"),
        models=LanguageModel.objects.filter(enabled=True),
        runs=Run.objects.order_by("-pk")[:RUNS_SHOWN],
        uncovered=list(store.uncovered()),
        max_repeat=runs.MAX_REPEAT,
    )


def new_scenario(request: Any) -> tuple[Scenario, dict[str, Any]]:
    """An unsaved scenario and its form's first content, taken from a real turn if one is named."""
    if not (key := request.GET.get("turn", "")).isdecimal() or len(key) > 18:
        return Scenario(), {"agent": request.GET.get("agent", "")}
    controls.require(request.user, "view_event", app="audit")
    turn = get_object_or_404(Turn, pk=int(key), conversation__is_deleted=False)
    return Scenario(from_conversation=turn.conversation_id), from_turn.content_of(turn)


def edit(request: Any, pk: int | None = None) -> HttpResponse:
    names = tool_names()
    if pk:
        scenario = get_object_or_404(Scenario, pk=pk)
        content = store.readable(scenario, names).written()
    else:
        scenario, content = new_scenario(request)
    form, press, alert = ScenarioForm(request.POST or None, content), request.POST.get("press"), ""
    based_on = request.POST.get("based_on", digest(content))
    try:
        if pk and press == "remove":
            store.remove(request.user, scenario)
            return redirect("scenarios")
        if press == "save" and form.is_valid():
            if pk and based_on != digest(content):
                raise CatalogError(
                    _("Someone else changed this scenario meanwhile. Reload the page.")
                )
            store.save(request.user, form.spec(), names, scenario)
            messages.success(request, _("The scenario is saved."))
            return redirect("scenario", scenario.pk)
    except REFUSALS as error:
        alert = refusals.mark_field(in_words(error), form.places())
    own_tools = (
        scenario_file.as_yaml(Scenario.objects.filter(pk=scenario.pk)) if "tools" in content else ""
    )
    title = _("Scenario “%s”") % content["name"] if pk else _("New scenario")
    context = {"form": form, "pk": pk, "alert": alert, "based_on": based_on, "own_tools": own_tools}
    return console_page(request, "scenarios/edit.html", title, **context)
