"""From a service's address to working tools: connect, read, pick, review."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import Group
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.gzip import gzip_page

from audit import log
from audit.views import console_page
from tools_admin import execute
from tools_admin.access import controls
from tools_admin.catalog import own_tools, plans, sources, sync_sources, versions
from tools_admin.definitions.proposal import Proposal
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import CatalogError, SecretNeeded
from tools_admin.files import reader
from tools_admin.forms import refusals
from tools_admin.forms.source import SourceForm, state_of
from tools_admin.lib import threads
from tools_admin.models import Agent, Source, Tool
from tools_admin.sources import openapi, registry
from tools_admin.sources.personal import store
from tools_admin.views import source_lists
from tools_admin.views.editor import REFUSALS, in_words


@gzip_page  # With thousands of operations, it is megabytes.
def page(request: Any, pk: int | None = None) -> HttpResponse:
    controls.require(request.user, "change_source")
    source = None if pk is None else get_object_or_404(Source, pk=pk)
    if source and (own_page := registry.kind_of(source).page):
        return redirect(own_page, source.pk)
    press = request.POST.get("press", "")
    form = SourceForm(request.POST if press == "save" else None, source)
    context: dict[str, Any] = {"source": source, "form": form}
    context["site_address"] = settings.AGENTSITE_URL or f"{request.scheme}://{request.get_host()}"
    try:
        if press == "save" and form.is_valid():
            saved = save(request.user, form)
            messages.success(request, _("The source is saved."))
            return redirect("catalog:source", saved.pk)
        if source and press == "read" and must_connect_first(request.user, source):
            return redirect(reverse("connect", args=[source.pk], query={"next": request.path}))
        if source and press in ACTIONS:
            ACTIONS[press](request, source)
            return redirect("catalog:source", source.pk)
    except SecretNeeded:
        context["alert"] = _(
            "Type each secret out. A stored one is never sent to a new address, "
            "and ${NAME} is read from the environment only by the catalog file."
        )
    except REFUSALS as error:
        context["alert"] = refusals.mark_field(
            in_words(error), form.places() if form.is_bound else {}
        )
    if source:
        context |= source_lists.of(source, request.POST) | {
            "kind": registry.kind_of(source),
            "groups": Group.objects.order_by("name"),
            "agents": Agent.objects.order_by("name"),
        }
    title = f"{Source._meta.verbose_name} {source}" if source else _("New source")
    return console_page(request, "catalog/source.html", title, **context)


def save(actor: Any, form: SourceForm) -> Source:
    name = form.cleaned_data["name"]
    with log.exclusive():
        if form.cleaned_data["based_on"] != state_of(Source.objects.filter(name=name).first()):
            raise CatalogError(_("Someone else changed this source meanwhile. Reload the page."))
        source = sources.save(actor, name, form.connection(), form.values())
        own_tools.bring(actor, source)
        return source


def must_connect_first(user: Any, source: Source) -> bool:
    """A server that lists its own tools is asked as the administrator."""
    return not registry.kind_of(source).reads_documents and store.must_connect(source, user)


def read(request: Any, source: Source) -> None:
    if not registry.kind_of(source).reads_documents:
        return remember(request, source, execute.ask_for_tools(source, request.user))
    if upload := request.FILES.get("document"):
        content = upload.read(reader.MAX_BYTES + 1)
    elif url := request.POST.get("url", "").strip():
        threads.release_connection()
        content = openapi.fetch(url)
    else:
        raise CatalogError(_("Choose a file, or give the document's address."))
    document = openapi.read(content)
    remember(request, source, document.proposals)
    if document.auth_hint and not source.connection.has_credentials:
        messages.warning(request, document.auth_hint)


def remember(request: Any, source: Source, proposals: list[Proposal]) -> None:
    if tightened := sync_sources.remember(request.user, source, proposals).tightened:
        said = _("The source now calls these tools riskier, so they were made stricter: %s.")
        messages.warning(request, said % ", ".join(tightened))


def pick(request: Any, source: Source) -> None:
    keys = set(request.POST.getlist("key"))
    taken = [
        entry.state for entry in sync_sources.take(request.user, source, keys) if entry.key in keys
    ]
    counts = {"new": taken.count("new") + taken.count("removed"), "changed": taken.count("changed")}
    said = _("New tools, switched off: %(new)d. Changes saved as drafts: %(changed)d.")
    messages.success(request, said % counts)


def review(request: Any, source: Source) -> None:
    """Confirm the effects of new tools and switch them on, with a group and an agent if given."""
    actor, post = request.user, request.POST
    controls.require(actor, "grant")
    ticked = set(post.getlist("tool"))

    def work(plan: plans.Plan) -> tuple[int, Agent | None]:
        tools = [
            tool
            for tool in plan.rows(Tool).values()
            if str(tool.pk) in ticked and not tool.reviewed and tool.live.source_id == source.pk
        ]
        if not tools:
            if ticked and all(is_on(plan, key) for key in ticked):  # A second click.
                return 0, None
            raise CatalogError(_("Tick the tools to switch on."))
        group = plan.first(Group, "name", post.get("group"))
        for tool in tools:
            if post.get(f"seen-{tool.pk}") != str(tool.live.number) or tool.flag:
                raise CatalogError(
                    _("%s has changed since this page was loaded. Look again.") % tool
                )
            confirmed = {"effect": post.get(f"effect-{tool.pk}")}
            confirmed |= {"untrusted": False, "sends_out": False} if "trusted" in post else {}
            definition = Definition.model_validate(tool.live.content | confirmed)
            versions.publish(actor, tool, definition, "Reviewed")
            plan.switch(actor, tool, enabled=True)
            if group:
                plan.set_people(actor, tool, "grants", plan.people(tool, "grants") | {group})
        agent = plan.first(Agent, "name", post.get("agent"))
        is_draft = agent and add_to(agent, tools, actor, f"Tools from {source.name}")
        return len(tools), agent if is_draft else None

    count, drafted = plans.importing(work)
    if drafted:
        said = _("They are in a draft of %s. Publish it to run its scenarios.")
        messages.warning(request, said % drafted.name)
    messages.success(request, _("Tools switched on: %d.") % (count or len(ticked)))


def is_on(plan: plans.Plan, key: str) -> bool:
    tool = key.isdecimal() and len(key) < 10 and plan.rows(Tool).get(int(key))
    return bool(tool and tool.enabled)


def add_to(agent: Agent, tools: list[Tool], actor: Any, note: str) -> bool:
    """Return whether it made a draft, as it does when the agent has scenarios to pass first."""
    is_watched = versions.gate.watches(agent)
    base = (agent.working if is_watched else agent.live).definition
    more = base.model_copy(update={"tools": [*base.tools, *(str(tool.pk) for tool in tools)]})
    (versions.save_draft if is_watched else versions.publish)(actor, agent, more, note)
    return is_watched


ACTIONS = {"read": read, "pick": pick, "review": review}
