"""The form that rewords a tool. Whatever it does not show survives a save."""

from copy import deepcopy
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from unfold import widgets

from audit.text import to_json
from tools_admin import arguments, checks, schemas
from tools_admin.admin.common import Lines, Text, VersionedForm, as_lines
from tools_admin.definition import Definition, Schema
from tools_admin.errors import CatalogError

LISTABLE = {"string", "integer", "number"}


def holder_of_values(parameter: Schema) -> Schema | None:
    """Where a parameter's enum goes: on itself or, for a list, on its items."""
    holder = parameter.get("items") if schemas.types_of(parameter) == {"array"} else parameter
    types = schemas.types_of(holder) - {"null"}
    if isinstance(holder, dict) and ("enum" in holder or (types and types <= LISTABLE)):
        return holder
    return None


def as_typed(value: Any) -> str:
    return value if isinstance(value, str) and value == value.strip() != "" else to_json(value)


def parameter_fields(definition: Definition) -> dict[str, forms.Field]:
    """Fields for the parameters that the model sees."""
    fields: dict[str, forms.Field] = {}
    for number, (name, part) in enumerate(definition.offered_parameters["properties"].items()):
        fields[f"about_{number}"] = Text(
            label=_("%s: description") % name,
            initial=part.get("description", ""),
            required=False,
            rows=2,
        )
        if (holder := holder_of_values(part)) is not None:
            values = [as_typed(value) for value in holder.get("enum", [])]
            fields[f"values_{number}"] = Lines(
                label=_("%s: allowed values") % name,
                initial=values,
                help_text=_("One to a line. Empty allows any value."),
                rows=min(len(values) + 1, 10),
            )
    return fields


def safety_fields(definition: Definition) -> dict[str, forms.Field]:
    """Fields for those who may also grant the tool."""

    def switch(name: str, label: Any, help_text: Any) -> forms.Field:
        return forms.BooleanField(
            label=label,
            help_text=help_text,
            initial=getattr(definition, name),
            required=False,
            widget=widgets.UnfoldBooleanSwitchWidget,
        )

    names = dict.fromkeys([*definition.parameters["properties"], *definition.bound])
    return {
        "untrusted": switch(
            "untrusted",
            _("Results are untrusted"),
            _("Outsiders can write them: mail, web pages, tickets, reviews."),
        ),
        "sends_out": switch(
            "sends_out",
            _("Sends data out"),
            _("For a read whose arguments reach outsiders, such as a web search."),
        ),
        "sensitive": forms.MultipleChoiceField(
            label=_("Sensitive arguments"),
            help_text=_("Masked in the audit log. Approvers still see them."),
            choices=[(name, name) for name in names],
            initial=definition.sensitive,
            required=False,
            widget=widgets.UnfoldAdminCheckboxSelectMultipleWidget,
        ),
    }


class ToolForm(VersionedForm):
    name = forms.CharField(
        label=_("Name"),
        max_length=64,
        widget=widgets.UnfoldAdminTextInputWidget,
        help_text=_("A verb and a noun, such as refund_order. The model chooses by it."),
    )
    description = Text(
        label=_("Description"),
        max_length=10_000,
        help_text=_("What it does, when to use it, and when not to."),
    )
    examples = Lines(label=_("Example requests"), help_text=_("One to a line."), rows=3)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.definition: Definition = self.instance.live.definition
        self.initial.update(self.definition.model_dump(include={"description", "examples"}))

    def clean(self) -> dict[str, Any]:
        super().clean()
        if not self.errors:
            data = self.cleaned_data
            typed = {key: data[key] for key in Definition.model_fields if key in data}
            if set(typed.get("sensitive", [])) == set(self.definition.sensitive):
                typed.pop("sensitive", None)
            edited = self.definition.model_copy(update={**typed, "parameters": self.parameters()})
            try:
                self.definition = checks.checked(edited)
                if preview := data.get("preview"):
                    checks.check_preview(self.definition, preview.live.definition)
            except CatalogError as error:
                raise forms.ValidationError(f"{error}.") from None
        return self.cleaned_data

    def parameters(self) -> Schema:
        schema = deepcopy(self.definition.parameters)
        for number, name in enumerate(self.definition.offered_parameters["properties"]):
            part = schema["properties"][name]
            put(part, "description", self.cleaned_data[f"about_{number}"])
            if (holder := holder_of_values(part)) is None:
                continue
            known = {as_typed(value): value for value in holder.get("enum", [])}
            lines = self.cleaned_data[f"values_{number}"]
            if lines != as_lines("\n".join(known)):
                values = [known.get(line, arguments.converted(holder, line)) for line in lines]
                put(holder, "enum", values)
        return schema


def put(schema: Schema, keyword: str, value: Any) -> None:
    if value:
        schema[keyword] = value
    else:
        schema.pop(keyword, None)
