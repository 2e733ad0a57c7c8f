from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from pydantic import ValidationError
from unfold import widgets

from audit.templatetags.audit_tags import as_block
from tools_admin import catalog
from tools_admin.admin.common import GrantedAdmin, Lines, Text, VersionedForm
from tools_admin.definition import AgentDefinition
from tools_admin.errors import first_problem
from tools_admin.models import Agent, Tool


def limit(label: Any, name: str) -> forms.IntegerField:
    return forms.IntegerField(
        label=label,
        min_value=1,
        max_value=100,
        initial=AgentDefinition.model_fields[name].default,
        widget=widgets.UnfoldAdminIntegerFieldWidget,
    )


class AgentForm(VersionedForm):
    title = forms.CharField(
        label=_("Title"),
        required=False,
        max_length=100,
        widget=widgets.UnfoldAdminTextInputWidget,
        help_text=_("What users see. Empty shows the name."),
    )
    instructions = Text(label=_("Instructions"), required=False, rows=8)
    starters = Lines(label=_("Starter prompts"), help_text=_("One to a line."))
    tools = forms.ModelMultipleChoiceField(
        Tool.objects.order_by("name"),
        label=_("Tools"),
        required=False,
        widget=widgets.UnfoldAdminCheckboxSelectMultipleWidget,
        help_text=_("A user gets only those that are also granted to them."),
    )
    max_steps = limit(_("Model steps in a turn"), "max_steps")
    max_tries = limit(_("Tries at the same mistake or call"), "max_tries")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial.update(catalog.agent_definition(self.instance).model_dump())
            self.initial["tools"] = list(self.instance.live.tools.all())

    def clean(self) -> dict[str, Any]:
        super().clean()
        if not self.errors:
            values = {name: self.cleaned_data[name] for name in AgentDefinition.model_fields}
            values["tools"] = [tool.name for tool in values["tools"]]
            try:
                self.definition = AgentDefinition(**values)
            except ValidationError as error:
                raise forms.ValidationError(first_problem(error)) from None
        return self.cleaned_data


@admin.register(Agent)
class AgentAdmin(GrantedAdmin):
    form = AgentForm
    list_display = ["name", "granted_to", "enabled"]
    autocomplete_fields = ["groups", "users"]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        fields = [*AgentDefinition.model_fields, "based_on"]
        if obj and not self.has_change_permission(request, obj):
            fields = ["name", "definition"]
        rights = [(_("Who may use it"), {"fields": self.rights_fields})]
        return [(None, {"fields": fields}), *(rights if obj or self.may_grant(request) else [])]

    def save_model(self, request: Any, obj: Agent, form: Any, change: bool) -> None:
        catalog.publish_agent(request.user, obj, form.definition)

    @admin.display(description=_("definition"))
    def definition(self, agent: Agent) -> str:
        return as_block(catalog.agent_definition(agent).model_dump())
