"""The console's page for the embedding model."""

import time
from contextlib import nullcontext
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from django.views.decorators.http import require_POST, require_safe

from audit import log
from audit.views import console_page
from chat.forms.embedding_model import EmbeddingForm, facts_of
from chat.providers.probe import Finding
from tools_admin.access import controls
from tools_admin.lib import threads
from tools_admin.models import EmbeddingModel, EmbeddingState
from tools_admin.models.embeddings import ONLY_ROW
from tools_admin.search import backlog, embedder
from tools_admin.search.endpoint import Endpoint, Failure

RIGHT = "change_languagemodel"
TEST_SECONDS = 30
QUESTION = "How do I get my money back?"
PASSAGES = ["Refunds are paid within a week of a return.", "Our office is next to the station."]


def status() -> dict[str, Any]:
    is_stored = EmbeddingModel.objects.exists()
    if not (endpoint := embedder.current()):
        return {"is_stored": is_stored}
    passages, tools = backlog.progress(endpoint.space)
    return {
        "is_stored": is_stored,
        "model": endpoint.model,
        "generation": endpoint.generation,
        "passages": passages,
        "tools": tools,
        "problems": embedder.problems(endpoint),
    }


def form_for(request: Any) -> EmbeddingForm:
    controls.require(request.user, RIGHT)
    return EmbeddingForm(request.POST or None, EmbeddingModel.objects.first() or EmbeddingModel())


def edit(request: Any) -> HttpResponse:
    with log.exclusive() if request.method == "POST" else nullcontext():
        form = form_for(request)
        if form.is_valid():
            save(request.user, form)
            messages.success(request, _("The model is saved."))
            return redirect("embedding_model")
    title = _("Embedding model")
    return console_page(request, "models/embeddings.html", title, form=form, status=status())


def save(actor: log.Actor, form: EmbeddingForm) -> None:
    row, before = form.instance, form.before if form.instance.pk else {}
    row.save()
    # New settings are tried at once.
    EmbeddingState.objects.update(query_problem="", query_failed_at=None)
    EmbeddingState.objects.exclude(batch_problem="").update(batch_problem="", lease_until=None)
    after = facts_of(row) | {"key": form.key_change()}
    log.record_change("embeddings.changed", actor, row.model, before, after)


@require_safe
def show_status(request: Any) -> HttpResponse:
    controls.require(request.user, RIGHT)
    return render(request, "models/embeddings_status.html", {"status": status()})


@require_POST
def remove(request: Any) -> HttpResponse:
    controls.require(request.user, RIGHT)
    with log.exclusive():
        for row in EmbeddingModel.objects.all():
            row.delete()
            log.record("embeddings.removed", request.user, row.model)
    return redirect("embedding_model")


@require_POST
def start_again(request: Any) -> HttpResponse:
    """The page says which generation it showed, so that a second click does nothing."""
    controls.require(request.user, RIGHT)
    with log.exclusive():
        endpoint = embedder.current()
        if endpoint and request.POST.get("generation") == str(endpoint.generation):
            EmbeddingState.objects.get_or_create(pk=ONLY_ROW)
            EmbeddingState.objects.update(generation=F("generation") + 1)
            log.record("embeddings.restarted", request.user, endpoint.model)
    return redirect("embedding_model")


@require_POST
def try_form(request: Any) -> HttpResponse:
    """Tries what is in the form, saved or not."""
    form = form_for(request)
    if not form.is_valid():
        return render(request, "models/trial.html", {"form": form})
    row = form.instance
    log.record("embeddings.tested", request.user, row.model, {"address": row.base_url})
    try:
        findings = tried(embedder.stored(row), request.user.username)
    except Failure as failure:
        findings = [Finding("fails", failure.sentence, said=failure.said)]
    return render(request, "models/trial.html", {"findings": findings})


def tried(endpoint: Endpoint, user: str) -> list[Finding]:
    threads.release_connection()
    passages = endpoint.for_passages(PASSAGES, TEST_SECONDS)
    start = time.monotonic()
    query = endpoint.for_query(QUESTION, TEST_SECONDS)
    is_slow = time.monotonic() - start > settings.AGENTSITE_EMBEDDING_SECONDS
    for answer in [passages, query]:
        embedder.charge(endpoint, answer.tokens, answer.characters, user)
    findings = [Finding("works", gettext_noop("The model answers."))]
    is_alike = passages.vectors.shape[1] == query.vectors.shape[1]
    if is_alike and (passages.vectors @ query.vectors[0]).argmax() == 0:
        findings.append(Finding("works", gettext_noop("It matches a question to its answer.")))
    else:
        sentence = gettext_noop("It did not match a simple English question to its answer.")
        findings.append(Finding("warning", sentence, gettext_noop("Check “Model”.")))
    if is_slow:
        sentence = gettext_noop("It is slower than a search waits, so words alone would decide.")
        findings.append(Finding("warning", sentence))
    return findings
