from copy import deepcopy
from typing import Any

from django import forms
from django.conf import settings
from django.utils.translation import gettext_lazy as _

from tools_admin.catalog import model_names
from tools_admin.catalog.wording_only import AGENT_FIELDS
from tools_admin.definitions.tool_and_agent import AgentDefinition
from tools_admin.forms import refusals
from tools_admin.forms.fields import Lines, Text
from tools_admin.lib import languages
from tools_admin.models import Tool

FROM_MODELS = forms.TextInput({"list": "models", "autocomplete": "off"})
TRANSLATED = ["title", "starters"]


class ToolName(forms.CharField):
    """Takes a tool's name, and gives its id."""

    def __init__(self, names: dict[str, str], **options: Any) -> None:
        widget = forms.TextInput({"list": "tool-names", "autocomplete": "off"})
        super().__init__(required=False, widget=widget, **options)
        self.names = names

    def clean(self, value: Any) -> str:
        typed = super().clean(value)
        found = next((key for key, name in self.names.items() if name == typed), "")
        if typed and not found:
            raise forms.ValidationError(_("There is no tool called %(name)s.") % {"name": typed})
        return found


class AgentForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=64)
    title = forms.CharField(label=_("Title that users see"), required=False, max_length=100)
    model = forms.CharField(
        label=_("Model, if not the default"), required=False, widget=FROM_MODELS
    )
    fallback = forms.CharField(label=_("Fallback model"), required=False, widget=FROM_MODELS)
    instructions = Text(label=_("Instructions"), required=False, rows=6)
    starters = Lines(label=_("Starter prompts, one to a line"))
    tools = forms.MultipleChoiceField(
        label=_("Tools"), required=False, widget=forms.CheckboxSelectMultiple
    )
    max_steps = forms.IntegerField(label=_("Model steps in a turn"), min_value=1, max_value=100)
    max_tries = forms.IntegerField(
        label=_("Tries at the same mistake or call"), min_value=1, max_value=100
    )
    attachments = forms.BooleanField(label=_("Users may attach files"), required=False)
    gateway = forms.BooleanField(
        label=_("Outside agents may call its tools, over MCP or the API"), required=False
    )
    require_call = forms.BooleanField(label=_("It must start by calling a tool"), required=False)
    first_tool = forms.ChoiceField(label=_("It must start with this tool"), required=False)
    prefetch = forms.MultipleChoiceField(
        label=_("Reads that run before the model is asked"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, data: Any, base: AgentDefinition | None, *, is_admin: bool) -> None:
        self.base = base = base or AgentDefinition.model_construct(name="")
        super().__init__(data, initial=base.model_dump(), use_required_attribute=False)
        tools = list(Tool.objects.select_related("published").defer("upstream").order_by("name"))
        every = [(str(tool.pk), tool.name) for tool in tools]
        reads = {str(tool.pk) for tool in tools if tool.live.definition.can_be_prefetched}
        fields: dict[str, Any] = self.fields
        fields["tools"].choices, fields["first_tool"].choices = every, [("", ""), *every]
        fields["prefetch"].choices = [one for one in every if one[0] in {*reads, *base.prefetch}]
        self.models = model_names.known()
        self.tool_names = names = dict(every)
        self.pair_count = len(base.after) + 1
        for number, pair in enumerate([*base.after.items(), ("", "")]):
            labels = {
                "offer": _("Offer this tool"),
                "after": _("only after this one has succeeded"),
            }
            # Typed, since a menu of every tool for each would grow with the square of them.
            for (key, label), tool in zip(labels.items(), pair, strict=True):
                fields[f"{key}{number}"] = ToolName(names, label=label, initial=names.get(tool))
        self.languages = [
            code
            for code in languages.offered(base.languages)
            if code != settings.LANGUAGE_CODE or code in base.languages
        ]
        for code in self.languages:
            for key in TRANSLATED:
                field = fields[languages.wording_key(key, code)] = deepcopy(fields[key])
                field.label = f"{field.label} ({languages.name_of(code)})"
                field.widget.attrs |= {"lang": code, "dir": "auto"}
        for key, field in fields.items():
            field.disabled = not is_admin and languages.field_of(key) not in AGENT_FIELDS

    def translations(self) -> list[list[Any]]:
        return [
            [self[languages.wording_key(key, code)] for key in TRANSLATED]
            for code in self.languages
        ]

    def pairs(self) -> list[tuple[Any, Any]]:
        return [
            (self[f"offer{number}"], self[f"after{number}"]) for number in range(self.pair_count)
        ]

    def places(self) -> refusals.Places:
        return refusals.by_name(self) | {"after": self["offer0"]}

    def definition(self) -> AgentDefinition:
        data, content = self.cleaned_data, dict(self.base)
        content |= {
            key: data[key] for key in self.changed_data if languages.field_of(key) in content
        }
        pairs = [(data[offer.name], data[after.name]) for offer, after in self.pairs()]
        after = {tool: needed for tool, needed in pairs if tool and needed}
        if len(after) != sum(any(pair) for pair in pairs):
            raise forms.ValidationError(
                _("Choose both tools of a pair, and each first one only once.")
            )
        return AgentDefinition.model_validate(content | {"after": after})
