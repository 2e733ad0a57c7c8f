"""The pages that rename or remove something, and the one that exports an agent."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from agentsite.console.changes import removal
from audit.lib.text import storable
from audit.views import attachment, console_page
from tools_admin.access import controls
from tools_admin.catalog import export_agent, mentions, renaming
from tools_admin.catalog.removal import KINDS, Dependant, require_right_to
from tools_admin.files import yaml_writer
from tools_admin.models import Agent, Tool
from tools_admin.views.editor import REFUSALS, in_words

PAGES = {"scenario": "scenario", "website": "website"}
LISTS = {"model": "models"}
MOST_SHOWN = 100


def as_shown(one: Dependant) -> dict[str, Any]:
    if not one.row:
        return vars(one)
    kind = one.row._meta.model_name
    address = reverse(PAGES.get(kind, f"catalog:{kind}"), args=[one.row.pk])
    return vars(one) | {"kind": one.row._meta.verbose_name, "address": address}


def page(request: Any, tab: str, kind: str, thing: Any, **context: Any) -> HttpResponse:
    title = f"{thing._meta.verbose_name} {thing}"
    context |= {"kind": kind, "target": thing, "tab": tab}
    return console_page(request, f"console/changes/{tab}.html", title, **context)


def rename(request: Any, kind: str, pk: int) -> HttpResponse:
    controls.require(request.user, f"change_{KINDS[kind]._meta.model_name}")
    thing, post = get_object_or_404(KINDS[kind], pk=pk), request.POST
    context: dict[str, Any] = {}
    if "name" in post:
        try:
            renaming.rename(
                request.user, thing, storable(post["name"]).strip(), post.getlist("mend")
            )
            return redirect(f"{request.path}?done")
        except REFUSALS as error:
            thing = get_object_or_404(KINDS[kind], pk=pk)
            context["alert"] = in_words(error).removeprefix("name: ")
            context["ticked"] = post.getlist("mend")
    name = thing.working.definition.name if isinstance(thing, Tool) else thing.name
    if isinstance(thing, Tool):
        context |= mentions_of(thing, name, is_done="done" in request.GET)
    context |= {"name": name, "typed": post.get("name", name)}
    return page(
        request, "rename", kind, thing, is_done="done" in request.GET and not post, **context
    )


def mentions_of(tool: Tool, name: str, *, is_done: bool) -> dict[str, Any]:
    """Those of its old names that are left, or are mended in drafts, and those of its own."""
    old = renaming.old_names(tool, name)
    left = mentions.find(old if is_done else {*old, name}, "…")
    unmended = {one.key for one in mentions.find(old, name)}
    drafted = [one.target for one in mentions.find(old, name, live=True) if one.key not in unmended]
    return {
        "mentions": left,
        "drafts": [(one._meta.model_name, one) for one in drafted if one != tool],
        # A name such as "refund" is also a word, which may not mean the tool.
        "is_word": any(one.isalpha() and one.islower() for one in old or {name}),
    }


def remove(request: Any, kind: str, pk: int) -> HttpResponse:
    """The page of a removed thing says so, which makes it the answer to a second click too."""
    thing = get_object_or_404(KINDS[kind].with_removed, pk=pk)
    require_right_to(request.user, thing)
    context: dict[str, Any] = {
        "list": reverse(LISTS.get(kind, f"admin:tools_admin_{kind}_changelist"))
    }
    if request.method == "POST":
        try:
            removal.remove(request.user, thing, request.POST.get("seen", ""))
            return redirect(request.path)
        except REFUSALS as error:
            context["alert"] = in_words(error)
    found = [] if thing.removed_at else removal.dependants(thing)
    context |= {
        "dependants": list(map(as_shown, found[:MOST_SHOWN])),
        "more": len(found[MOST_SHOWN:]),
        "is_blocked": any(one.blocks for one in found),
        "seen": removal.digest_of(found),
    }
    return page(request, "remove", kind, thing, **context)


def export(request: Any, pk: int) -> HttpResponse:
    controls.require(request.user, "grant")
    agent = get_object_or_404(Agent, pk=pk)
    content = export_agent.content(agent)
    if "download" in request.GET:
        return attachment(yaml_writer.as_yaml(content), f"{agent.name}.yaml", "application/yaml")
    notes = export_agent.notes(agent, content)
    return page(request, "export", "agent", agent, content=content, notes=notes)
