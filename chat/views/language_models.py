"""The console's pages for models: the list, the form, and Test."""

from collections import defaultdict
from contextlib import nullcontext
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from audit import log
from audit.views import console_page
from chat.billing import spending
from chat.engine import retries
from chat.forms.language_model import ModelForm, facts_of
from chat.llm.presets import PRESETS
from chat.llm.protocol import ModelError
from chat.providers import affected_agents, probe, selection
from tools_admin.access import controls
from tools_admin.lib import threads
from tools_admin.models import Agent, LanguageModel


def listing(request: Any) -> HttpResponse:
    controls.require(request.user, "change_languagemodel")
    used_by = defaultdict(list)
    for agent in Agent.objects.select_related("published").order_by("name"):
        for name in {agent.live.definition.model, agent.live.definition.fallback}:
            used_by[name].append(agent.name)
    rows = [
        {
            "model": row,
            "facts": facts_of(row),
            "preset": PRESETS[row.preset],
            "agents": used_by[row.name],
        }
        for row in LanguageModel.objects.all()
    ]
    context = {"rows": rows, "default": selection.named(""), "presets": PRESETS.values()}
    return console_page(request, "models/list.html", _("Models"), **context)


def form_for(request: Any, pk: int | None) -> ModelForm:
    controls.require(request.user, "change_languagemodel")
    if pk:
        return ModelForm(request.POST or None, get_object_or_404(LanguageModel, pk=pk))
    preset = PRESETS.get(request.GET.get("preset", ""), PRESETS["other"])
    row = LanguageModel(preset=preset.key, base_url=preset.base_url, window=preset.window)
    if preset.is_local:
        row.input_price = row.output_price = spending.FREE.input
    return ModelForm(request.POST or None, row)


def edit(request: Any, pk: int | None = None) -> HttpResponse:
    with log.exclusive() if request.method == "POST" else nullcontext():
        form = form_for(request, pk)
        if form.is_valid() and form.may_move_chats():
            save(request.user, form)
            messages.success(request, _("The model is saved."))
            return redirect("models")
    title = f"{LanguageModel._meta.verbose_name} {form.initial['name']}" if pk else _("New model")
    return console_page(
        request, "models/edit.html", title, form=form, pk=pk, currency=settings.AGENTSITE_CURRENCY
    )


def save(actor: log.Actor, form: ModelForm) -> None:
    row, is_new = form.instance, not form.instance.pk
    if row.is_default:
        for old in LanguageModel.objects.filter(is_default=True).exclude(pk=row.pk):
            old.is_default = False
            old.save()
            log.record_change(
                "model.changed", actor, old.name, {"is_default": True}, {"is_default": False}
            )
    row.save()
    kind, before = ("model.created", {}) if is_new else ("model.changed", form.before)
    log.record_change(kind, actor, row.name, before, facts_of(row) | {"key": form.key_change()})


@require_POST
def try_form(request: Any, pk: int | None = None) -> HttpResponse:
    """Tries what is in the form, saved or not."""
    form = form_for(request, pk)
    if not form.is_valid():
        return render(request, "models/trial.html", {"form": form})
    row = form.instance
    return tried(
        request, selection.stored(row), affected_agents.proof_of_test(row), address=row.base_url
    )


@require_POST
def try_default(request: Any) -> HttpResponse:
    controls.require(request.user, "change_languagemodel")
    return tried(request, selection.named(""))


def tried(request: Any, choice: selection.Choice, proof: str = "", **details: str) -> HttpResponse:
    log.record("model.tested", request.user, choice.name, details)
    threads.release_connection()
    try:
        done = probe.run(choice.connect(), None if choice.is_built_in else choice.sees)
    except ModelError as error:
        return render(request, "models/trial.html", {"problem": retries.explain(error, choice)})
    for sent, received, usage in done.steps:
        bill = spending.bill_for(choice.name, choice.prices, usage, sent, received)
        spending.charge(bill, request.user.username, "", "lab")
    has_passed = all(finding.level != "fails" for finding in done.findings)
    context = {"findings": done.findings, "proof": proof if has_passed else ""}
    return render(request, "models/trial.html", context)
