from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from audit.admin import as_block
from tools_admin import catalog
from tools_admin.admin.common import GrantedAdmin
from tools_admin.admin.tool_form import ToolForm, parameter_fields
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
    rights_fields = [*GrantedAdmin.rights_fields, "approver_groups", "approver_users"]
    autocomplete_fields = ["groups", "users", "approver_groups", "approver_users"]
    readonly_fields = ["effect", "runs", "version", "as_offered", "rules"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        rights = {
            "fields": self.rights_fields,
            "description": _("With no approvers named, the Approvers role decides."),
        }
        sections = [
            (_("Who may use it"), rights),
            (_("How it runs"), {"fields": self.readonly_fields}),
        ]
        if not obj or not self.has_change_permission(request, obj):
            return [(None, {"fields": ["name"]}), *sections]
        wording = (None, {"fields": ["name", "description", "examples", "based_on"]})
        rows = list(parameter_fields(obj.live.definition))
        return [wording, *([(_("Parameters"), {"fields": rows})] if rows else []), *sections]

    def get_form(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        fields = parameter_fields(obj.live.definition) if obj else {}
        return super().get_form(request, obj, **kwargs, form=type("Form", (ToolForm,), fields))

    def save_model(self, request: Any, obj: Tool, form: Any, change: bool) -> None:
        catalog.publish_tool(request.user, obj, form.definition, obj.live.source)

    def save_related(self, request: Any, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if self.may_grant(request):
            approvers = form.chosen("approver_users", "approver_groups")
            catalog.set_approvers(request.user, form.instance, approvers)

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

    @admin.display(description=_("bound arguments and rules"))
    def rules(self, tool: Tool) -> str:
        found = tool.live.definition.model_dump(include={"bound", "rules"}, exclude_defaults=True)
        return as_block(found) if found else "-"
