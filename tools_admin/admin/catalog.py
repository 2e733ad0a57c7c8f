"""The lists of tools, agents and sources, and the form for who may use a tool or an agent."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, F, Prefetch, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from tools_admin.access import controls
from tools_admin.admin.base import AuditedAdmin
from tools_admin.catalog import plans
from tools_admin.definitions import checks
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import CatalogError
from tools_admin.forms.fields import EFFECTS
from tools_admin.models import Agent, Source, Tool, User

NAMES_SHOWN = 5


class Listed(AuditedAdmin):
    """A list whose rows open the catalog's own pages."""

    list_display_links = None
    search_fields = ordering = ["name"]
    permission_to_add = "grant"

    def has_add_permission(self, request: Any) -> bool:
        return request.user.has_perm(f"tools_admin.{self.permission_to_add}")

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect(f"catalog:new_{self.opts.model_name}")

    @admin.display(description=_("name"), ordering="name")
    def link(self, row: Any) -> str:
        url = reverse(f"catalog:{self.opts.model_name}", args=[row.pk])
        return format_html('<a class="link" href="{}">{}</a>', url, row.name)


def rights_of(target: Any) -> str:
    """Changes whenever anything that the form would overwrite does."""
    people = [getattr(target, field.name).all() for field in target._meta.many_to_many]
    own = [target.enabled, getattr(target, "preview_id", None)]
    own.append(getattr(target, "decide_in_messengers", False))
    if isinstance(target, Tool) and not target.reviewed:  # Switching it on counts as a review.
        own.append(target.published_id)
    return digest([own, [controls.labels(some) for some in people]])


class RightsForm(forms.ModelForm):
    based_on = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["based_on"] = rights_of(self.instance)

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("based_on") != self.initial["based_on"]:
            raise forms.ValidationError(
                _("Someone else changed these rights meanwhile. Reload the page.")
            )
        for group in self.cleaned_data.get("approver_groups", []):
            if website := group.websites.first():
                problem = _(
                    "The people of the website %(website)s are in %(group)s, and cannot approve."
                )
                raise forms.ValidationError(problem % {"website": website, "group": group})
        if preview := self.cleaned_data.get("preview"):
            try:
                checks.check_preview(self.instance.live.definition, preview.live.definition)
            except CatalogError as error:
                raise forms.ValidationError(f"{error}.") from None
        return self.cleaned_data


class GrantedAdmin(Listed):
    """Anyone who may see the catalog sees the rights. Changing them takes `grant`."""

    form = RightsForm
    change_form_before_template = "catalog/rights_tabs.html"
    autocomplete_fields = ["groups", "users"]
    other_fields: list[str] = []

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        hidden = ["based_on"] if self.has_change_permission(request, obj) else []
        return ["enabled", *self.autocomplete_fields, *self.other_fields, *hidden]

    def has_change_permission(self, request: Any, obj: Any = None) -> bool:
        return request.user.has_perm("tools_admin.grant")

    def get_queryset(self, request: HttpRequest) -> Any:
        # A tool can be granted to thousands by name.
        first = User.objects.only("username").order_by("pk")[: NAMES_SHOWN + 1]
        rows = super().get_queryset(request).select_related("published")
        return rows.prefetch_related("groups", Prefetch("users", first, "first_users"))

    def save_model(self, request: Any, obj: Any, form: Any, change: bool) -> None:
        actor, data = request.user, form.cleaned_data
        with plans.editing() as plan:
            stored = plan.first(self.model, "pk", obj.pk)  # The form has already changed `obj`.
            plan.switch(actor, stored, enabled=data["enabled"])
            for key, names in plans.PEOPLE.items():
                if names[0] in data:
                    plan.set_people(actor, stored, key, {one for n in names for one in data[n]})
            if "preview" in data:
                plan.set_preview(actor, stored, data["preview"])
            if "decide_in_messengers" in data:
                plan.allow_messengers(actor, stored, allowed=data["decide_in_messengers"])

    def save_related(self, *args: Any, **kwargs: Any) -> None:
        """Already saved by `save_model`, with their audit events."""

    @admin.display(description=_("granted to"))
    def granted_to(self, target: Any) -> str:
        names = [str(one) for one in [*target.groups.all(), *target.first_users]]
        more = "…" if len(names) > NAMES_SHOWN else ""
        return ", ".join(names[:NAMES_SHOWN]) + more or str(_("nobody"))

    @admin.display(description=_("state"))
    def state(self, target: Any) -> str:
        if isinstance(target, Tool) and (target.flag or not target.reviewed):
            title = target.get_flag_display()
            return format_html(
                '<span class="pill waiting" title="{}">{}</span>', title, _("Review")
            )
        return format_html('<span class="pill">{}</span>', _("Draft")) if target.draft_id else ""


@admin.register(Tool)
class ToolAdmin(GrantedAdmin):
    list_display = ["link", "about", "effect", "granted_to", "enabled", "state"]
    list_filter = ["enabled", "reviewed", "flag", "published__source"]
    autocomplete_fields = [*GrantedAdmin.autocomplete_fields, "denied_users"]
    autocomplete_fields += ["approver_groups", "approver_users", "preview"]
    other_fields = ["decide_in_messengers"]

    @admin.display(description=_("description"))
    def about(self, tool: Tool) -> str:
        return Truncator(tool.live.definition.description.partition("\n")[0]).chars(80)

    @admin.display(description=_("effect"))
    def effect(self, tool: Tool) -> str:
        return str(EFFECTS[tool.live.definition.effect])


@admin.register(Agent)
class AgentAdmin(GrantedAdmin):
    list_display = ["link", "granted_to", "enabled", "state"]
    autocomplete_fields = [*GrantedAdmin.autocomplete_fields, "handoff_groups", "handoff_users"]


@admin.register(Source)
class SourceAdmin(Listed):
    list_display = ["link", "kind", "address", "tools"]
    permission_to_add = "change_source"

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        return redirect("admin:tools_admin_source_changelist")

    def get_queryset(self, request: HttpRequest) -> Any:
        is_live = Q(
            toolversion__tool__published=F("toolversion"), toolversion__tool__removed_at=None
        )
        return (
            super().get_queryset(request).annotate(tool_count=Count("toolversion", filter=is_live))
        )

    @admin.display(description=_("kind"))
    def kind(self, source: Source) -> str:
        return source.connection.kind.upper()

    @admin.display(description=_("address"))
    def address(self, source: Source) -> str:
        return source.connection.base_url or "".join(source.connection.command[:1])

    @admin.display(description=_("tools"))
    def tools(self, source: Any) -> int:
        return source.tool_count
