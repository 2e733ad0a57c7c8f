"""The pages of a run and of the gate, which show the same report."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from audit.lib.text import storable
from audit.views import console_page
from chat.llm.protocol import ModelError
from chat.models import Attempt, Run
from chat.scenarios import explain, publish_gate, report, runs
from chat.scenarios.fixtures import Side
from chat.views.scenarios import suggestion
from chat.views.scenarios.edit import chosen
from tools_admin.catalog import versions, wording_only
from tools_admin.exceptions import CatalogError
from tools_admin.views.editor import REFUSALS, changes, in_words, number_in, opened

RUN_CHOICES = ["repeat", "model", "against", "replay"]
ROWS_SHOWN = 300
OPEN_DIFFERENCES = 3


@require_POST
def start(request: Any) -> HttpResponse:
    post, found = request.POST, chosen(request.GET)
    if "only" in post:
        found = found.filter(pk=number_in(request, "only"))
    sides = [Side(model=storable(post.get("model", "")))]
    sides += [Side(model=storable(post["against"]))] if post.get("against") else []
    try:
        plan, repeat = runs.plan_for(found, sides), number_in(request, "repeat")
        subject = storable(request.GET.get("agent", ""))[:150]
        run = runs.start(request.user, subject, plan, sides, repeat, is_replay="replay" in post)
    except REFUSALS as error:
        messages.error(request, in_words(error))
        choices = {key: post[key] for key in RUN_CHOICES if post.get(key)}
        filters = {key: value for key, value in request.GET.items() if key not in RUN_CHOICES}
        return redirect(reverse("scenarios", query=filters | choices))
    return redirect("run", run.pk)


def label_of(side: Side, is_gate: bool) -> str:
    if is_gate:
        return _("Draft") if side.is_draft else _("Live")
    return side.model or _("Live")


def shown(results: report.Report, sides: list[Side], is_gate: bool) -> dict[str, Any]:
    return {
        "results": results,
        "rows": results.rows[:ROWS_SHOWN],
        "open_differences": OPEN_DIFFERENCES,
        "sides": [
            {
                "label": label_of(side, is_gate),
                **results.summary(number),
                "confusion": results.confusion(number),
            }
            for number, side in enumerate(sides)
        ],
    }


def run_page(request: Any, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    context = shown(report.of(run), [Side(**side) for side in run.sides], run.is_gate)
    return console_page(request, "scenarios/run.html", str(run), run=run, **context)


def progress(request: Any, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    if request.method == "POST":
        runs.cancel(request.user, run)
    if run.ended_at or request.method == "POST":
        return HttpResponse(headers={"HX-Refresh": "true"})
    return render(request, "scenarios/progress.html", {"run": run})


def attempt_page(request: Any, pk: int) -> HttpResponse:
    attempt, alert = get_object_or_404(Attempt, pk=pk), ""
    if request.method == "POST" and attempt.status == "failed" and attempt.trace:
        try:
            explain.ask(request.user, attempt)
        except ModelError as error:
            alert = f"{_(error.sentence)} {error.said}"
    context = {"attempt": attempt, "alert": alert, **suggestion.context_for(request, attempt)}
    return render(request, "scenarios/attempt.html", context)


def gate_page(request: Any, kind: str, pk: int) -> HttpResponse:
    target, alert = opened(request, kind, pk), ""
    if request.method == "POST" and target.draft:
        try:
            press(request, target)
            return redirect(request.path)
        except REFUSALS as error:
            target, alert = opened(request, kind, pk), in_words(error)
    if not target.draft:
        return redirect(f"catalog:{kind}", pk)
    state, both = publish_gate.state_of(target), (target.live.definition, target.draft.definition)
    return console_page(
        request,
        "scenarios/gate.html",
        target.heading,
        kind=kind,
        target=target,
        state=state,
        alert=alert,
        unpublished=changes(target.live, target.draft),
        added_values=wording_only.added_values(*both).items(),
        narrowed_values=wording_only.narrowed_values(*both).items(),
        max_repeat=runs.MAX_REPEAT,
        may_edit=request.user.has_perm(f"tools_admin.change_{kind}"),
        **shown(state.results, state.sides, is_gate=True),
    )


def press(request: Any, target: Any) -> None:
    button, reason = request.POST.get("press"), request.POST.get("reason", "").strip()
    if button == "run":
        return publish_gate.run_again(request.user, target, number_in(request, "repeat"))
    if button == "override" and not reason:
        raise CatalogError(_("Give a reason for publishing anyway."))
    override = reason if button == "override" else ""
    versions.publish_draft(request.user, target, number_in(request, "seen"), override)
    if not target.draft:
        messages.success(request, _("This is now live."))
