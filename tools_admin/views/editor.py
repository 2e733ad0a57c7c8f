"""The pages that edit a tool or an agent, and list its versions."""

from collections import defaultdict
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from pydantic import ValidationError

from audit import log
from audit.lib.text import to_json
from audit.views import console_page
from tools_admin import lint
from tools_admin.access import controls
from tools_admin.catalog import agents, mentions, plans, versions
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import CatalogError, Outdated, reason_for
from tools_admin.forms import refusals
from tools_admin.forms.agent import AgentForm
from tools_admin.forms.tool import ToolForm
from tools_admin.lib.json_merge import differences, merged
from tools_admin.models import Agent, Tool

KINDS: dict[str, Any] = {"tool": (Tool, ToolForm), "agent": (Agent, AgentForm)}
BYTES_A_TOKEN = 4
VERSIONS_A_PAGE = 20
REFUSALS = (CatalogError, ValidationError, forms.ValidationError, PermissionDenied)


def in_words(error: Exception) -> str:
    if isinstance(error, PermissionDenied):
        return _("This changes more than wording, so only an administrator can do it.")
    if isinstance(error, forms.ValidationError):
        return " ".join(error.messages)
    return reason_for(error)


def number_in(request: Any, key: str) -> int:
    text = request.POST.get(key, "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def opened(request: Any, kind: str, pk: int | None) -> Any:
    """The tool or agent, or a new one, for someone who may see it or, for a POST, change it."""
    verb = "view" if request.method == "GET" else "change"
    controls.require(request.user, "grant" if pk is None else f"{verb}_{kind}")
    model = KINDS[kind][0]
    return model() if pk is None else get_object_or_404(model, pk=pk)


def form_for(request: Any, kind: str, target: Any) -> tuple[Any, Any]:
    """The form, and the version that it started from, which may no longer be the latest."""
    base = target.working if target.pk else None
    if request.POST and target.pk:
        base = target.versions.filter(number=number_in(request, "based_on")).first()
        if not base:
            raise Http404
    is_admin = request.user.has_perm("tools_admin.grant")
    return KINDS[kind][1](request.POST or None, base and base.definition, is_admin=is_admin), base


def changes(old: Any, new: Any) -> list[tuple[str, Any, Any]]:
    return list(differences(versions.readable(old.definition), versions.readable(new.definition)))


def edit(request: Any, kind: str, pk: int | None = None) -> HttpResponse:
    target = opened(request, kind, pk)
    form, base = form_for(request, kind, target)
    context: dict[str, Any] = {"kind": kind, "form": form, "base": base}
    press = request.POST.get("press", "")
    if press in {"draft", "publish", "merge"} and form.is_valid():
        try:
            save(request, target, form, base, press)
            if press == "publish" and target.draft:
                return redirect("gate", kind, target.pk)
            return redirect(f"catalog:{kind}", target.pk)
        except REFUSALS as error:
            target = opened(request, kind, pk)
            context["alert"] = refusals.mark_field(in_words(error), form.places())
            if isinstance(error, Outdated):
                context["theirs"] = changes(base, target.working)
    if target.pk and target.draft:
        context["unpublished"] = changes(target.live, target.draft)
    if kind == "tool":
        is_linted = target.enabled or form.is_bound or "lint" in request.GET
        context |= preview_of(target, form, is_linted=is_linted) | {"offers_lint": not is_linted}
        if target.pk:
            context["mentions"] = mentions.find(mentions.former_names(target), target.name)
    if target.pk:
        context |= lost_prefetch(target)
    context |= {"target": target, "may_edit": request.user.has_perm(f"tools_admin.change_{kind}")}
    title = target.heading if pk else {"tool": _("New tool"), "agent": _("New agent")}[kind]
    return console_page(request, f"catalog/{kind}.html", title, **context)


def lost_prefetch(target: Tool | Agent) -> dict[str, Any]:
    """Where a tool no longer runs before the model is asked, or will not once its draft is live."""
    if isinstance(target, Agent):
        return {"not_prefetched": agents.unfit_to_prefetch(target.working.definition.prefetch)}
    is_fit = all(one.definition.can_be_prefetched for one in [target.live, target.working])
    return {"not_prefetched_by": [] if is_fit else agents.prefetching(target)}


def save(request: Any, target: Any, form: Any, base: Any, press: str) -> None:
    actor, definition, note = request.user, form.definition(), request.POST.get("note", "")
    if not target.pk:  # Nobody has it yet, so there is nothing for a draft to protect.
        versions.publish(actor, target, definition, note)
        return messages.success(request, _("Created. Nobody has it until it is granted."))
    with log.exclusive():
        seen = base.number
        if press == "merge":
            seen = number_in(request, "over")
            versions.refresh(target, seen)
            content = merged(base.content, definition.model_dump(), target.working.content)
            definition = type(definition).model_validate(content)
        versions.save_draft(actor, target, definition, note, seen)
        if press == "publish":
            versions.publish_draft(actor, target, target.working.number)
    said = _("The draft is saved. It is not live yet.") if target.draft else _("This is now live.")
    messages.success(request, said)


def preview_of(tool: Tool, form: ToolForm, *, is_linted: bool = True) -> dict[str, Any]:
    """What the model would be given, and what lint says of it."""
    definition = form.base
    try:
        if form.is_bound:
            if not form.is_valid():
                return {"problem": _("Some fields are not filled in correctly yet.")}
            definition = form.definition()
            versions.checked(tool, definition)
    except REFUSALS as error:
        return {"problem": refusals.labelled(in_words(error), form.places())}
    given = definition.model_dump(include={"name", "description"})
    given["parameters"] = definition.model_parameters
    others = Tool.objects.filter(enabled=True).exclude(pk=tool.pk).select_related("published")
    findings, reads = defaultdict(list), []
    if is_linted and definition.name:
        neighbours: list[Definition] = [one.live.definition for one in others.defer("upstream")]
        reads = sorted(one.name for one in neighbours if one.is_read)
        for finding in lint.of_tool(definition, neighbours):
            findings[finding.field].append(finding)
    tokens = round(len(to_json(given).encode()) / BYTES_A_TOKEN)
    return {"given": given, "tokens": tokens, "findings": dict(findings), "reads": reads}


@require_POST
def preview(request: Any, pk: int | None = None) -> HttpResponse:
    tool = opened(request, "tool", pk)
    form, _base = form_for(request, "tool", tool)
    return render(request, "catalog/live_preview.html", {"form": form, **preview_of(tool, form)})


@require_POST
def act(request: Any, kind: str, pk: int) -> HttpResponse:
    """The buttons that need no form."""
    target, actor, seen = opened(request, kind, pk), request.user, number_in(request, "seen")
    try:
        if number := number_in(request, "back_to"):
            versions.roll_back(actor, target, number, seen)
            messages.success(request, _("Version %d is live again.") % number)
        elif "discard" in request.POST:
            versions.discard_draft(actor, target, seen)
        elif "noted" in request.POST and kind == "tool":
            with plans.editing() as plan:
                versions.refresh(target)
                plan.flag(target, "", actor)
    except REFUSALS as error:
        messages.error(request, in_words(error))
    return redirect(f"catalog:{kind}", pk)


def history(request: Any, kind: str, pk: int) -> HttpResponse:
    controls.require(request.user, f"view_{kind}")
    target = get_object_or_404(KINDS[kind][0].with_removed, pk=pk)
    page = Paginator(target.versions.order_by("-number"), VERSIONS_A_PAGE).get_page(
        request.GET.get("page")
    )
    rows = []
    for version in page:
        # Against what was live before it, since the drafts in between never took effect.
        earlier = target.versions.filter(number__lt=version.number).exclude(published_at=None)
        before = earlier.order_by("number").last()
        rows.append(
            {
                "version": version,
                "changes": changes(before, version) if before else [],
                "if_restored": changes(target.live, version) if version.published_at else [],
            }
        )
    context = {"kind": kind, "target": target, "page": page, "rows": rows}
    may_edit = request.user.has_perm(f"tools_admin.change_{kind}")
    context["may_edit"] = may_edit and not target.removed_at
    return console_page(request, "catalog/versions.html", target.heading, **context)
