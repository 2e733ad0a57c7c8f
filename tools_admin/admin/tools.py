from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html_join
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from audit.templatetags.audit_tags import as_block
from tools_admin import catalog, rule_words
from tools_admin.admin.common import GrantedAdmin
from tools_admin.admin.tool_form import ToolForm, parameter_fields, safety_fields
from tools_admin.models import Tool

EFFECTS = {
    "read": _("Read: runs at once"),
    "write": _("Write: the user confirms"),
    "irreversible": _("Irreversible: staff approve"),
}


@admin.register(Tool)
class ToolAdmin(GrantedAdmin):
    list_display = ["name", "about", "effect", "granted_to", "enabled"]
    list_filter = ["enabled"]
    change_form_before_template = "rules/link.html"
    rights_fields = [*GrantedAdmin.rights_fields, "approver_groups", "approver_users", "preview"]
    autocomplete_fields = ["groups", "users", "approver_groups", "approver_users", "preview"]
    readonly_fields = ["effect", "rules", "runs", "bound", "version", "as_offered"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def extra_fields(self, request: HttpRequest, tool: Tool | None) -> dict[Any, dict[str, Any]]:
        """By section, the fields that depend on the tool and on who is editing."""
        if not tool or not self.has_change_permission(request, tool):
            return {}
        sections = {_("Parameters"): parameter_fields(tool.live.definition)}
        if self.may_grant(request):
            sections[_("Safety")] = safety_fields(tool.live.definition)
        return sections

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        extra = self.extra_fields(request, obj)
        wording = ["name", "description", "examples", "based_on"] if extra else ["name"]
        about_approvers = _("With no approvers named, the Approvers role decides.")
        return [
            (None, {"fields": wording}),
            *((title, {"fields": list(fields)}) for title, fields in extra.items() if fields),
            (_("Who may use it"), {"fields": self.rights_fields, "description": about_approvers}),
            (_("How it runs"), {"fields": self.readonly_fields}),
        ]

    def get_form(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        sections = self.extra_fields(request, obj).values()
        fields = {name: field for section in sections for name, field in section.items()}
        return super().get_form(request, obj, **kwargs, form=type("Form", (ToolForm,), fields))

    def save_model(self, request: Any, obj: Tool, form: Any, change: bool) -> None:
        catalog.publish_tool(request.user, obj, form.definition, obj.live.source)

    def save_related(self, request: Any, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if self.may_grant(request):
            approvers = form.chosen("approver_users", "approver_groups")
            catalog.set_approvers(request.user, form.instance, approvers)
            catalog.set_preview(request.user, form.instance, form.cleaned_data["preview"])

    @admin.display(description=_("description"))
    def about(self, tool: Tool) -> str:
        return Truncator(tool.live.definition.description.partition("\n")[0]).chars(80)

    @admin.display(description=_("effect"))
    def effect(self, tool: Tool) -> str:
        return str(EFFECTS[tool.live.definition.effect])

    @admin.display(description=_("runs"))
    def runs(self, tool: Tool) -> str:
        request = tool.live.definition.request
        if request:
            return f"{tool.live.source}: {request.method} {request.path}"
        return tool.live.definition.function

    @admin.display(description=_("version"))
    def version(self, tool: Tool) -> str:
        return (
            f"{tool.live.number} · {tool.live.author} · {tool.live.created_at:%Y-%m-%d %H:%M} UTC"
        )

    @admin.display(description=_("what the model is given"))
    def as_offered(self, tool: Tool) -> str:
        definition = tool.live.definition
        wording = definition.model_dump(include={"name", "description"})
        return as_block(wording | {"parameters": definition.offered_parameters})

    @admin.display(description=_("bound arguments"))
    def bound(self, tool: Tool) -> str:
        pairs = tool.live.definition.bound.items()
        return ", ".join(f"{name} = {origin}" for name, origin in pairs) or "-"

    @admin.display(description=_("rules"))
    def rules(self, tool: Tool) -> str:
        rules = [rule_words.describe(rule) for rule in tool.live.definition.rules]
        return format_html_join("", "<p>{}. {}</p>", enumerate(rules, 1)) or "-"
