"""The form for a model."""

from dataclasses import fields
from typing import Any

from django import forms
from django.core.validators import RegexValidator
from django.utils.formats import localize
from django.utils.translation import gettext_lazy as _

from chat.billing.spending import USUAL_CACHE_WRITE
from chat.forms.endpoint import EndpointForm, written
from chat.llm.presets import PRESETS, Options
from chat.providers import affected_agents, selection
from tools_admin.catalog import model_names
from tools_admin.models import LanguageModel

OPTIONS = [option.name for option in fields(Options)]
PRICES = ["input_price", "cached_price", "cache_write_price", "output_price"]
AS_PRESET = _("As the preset says")


def yes_or_no(label: Any) -> forms.Field:
    choices = [("", AS_PRESET), ("True", _("Yes")), ("False", _("No"))]
    return forms.TypedChoiceField(
        label=label, choices=choices, coerce="True".__eq__, empty_value=None, required=False
    )


def facts_of(row: LanguageModel) -> dict[str, Any]:
    """A model's settings as the audit log records them: all but the key."""
    plain = ["preset", "base_url", "model", "window", "options", "enabled", "is_default"]
    prices = {name: written(getattr(row, name)) for name in PRICES}
    return {name: getattr(row, name) for name in plain} | prices


class ModelForm(EndpointForm):
    api = forms.ChoiceField(
        label=_("API"),
        required=False,
        choices=[
            ("", AS_PRESET),
            ("chat", "Chat Completions"),
            ("responses", "Responses"),
            ("messages", "Messages"),
        ],
    )
    temperature = forms.FloatField(label=_("Temperature"), required=False, min_value=0, max_value=2)
    max_tokens = forms.IntegerField(label=_("Longest reply"), required=False, min_value=16)
    ask_for_usage = yes_or_no(_("Ask for token counts"))
    can_force_call = yes_or_no(_("Can be made to call a tool"))
    sees = yes_or_no(_("Sees pictures"))
    thinks = yes_or_no(_("Thinks before it answers"))
    # Not a field of `Meta`, or a new default would clash with the one that it replaces.
    is_default = forms.BooleanField(
        label=_("Default for agents that name no model"), required=False
    )
    move_anyway = forms.BooleanField(label=_("Save it anyway"), required=False)

    asks_to_move = False

    class Meta:
        model = LanguageModel
        fields = ["name", "base_url", "model", "window", *PRICES, "enabled"]

    def __init__(self, data: Any, row: LanguageModel) -> None:
        super().__init__(data, row, facts_of(row))
        self.preset = PRESETS[row.preset]
        self.initial |= row.options | {name: self.before[name] for name in [*PRICES, "is_default"]}
        self.fields["name"].disabled = bool(row.pk)  # Renaming has a page of its own.
        self.fields["name"].validators.append(RegexValidator(model_names.NAME))
        self.fields["model"].widget.attrs["placeholder"] = self.preset.example_model
        usual = _("%s times input") % localize(USUAL_CACHE_WRITE)
        self.fields["cache_write_price"].widget.attrs["placeholder"] = usual

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if LanguageModel.objects.filter(name=name).exclude(pk=self.instance.pk).exists():
            raise self.instance.unique_error_message(LanguageModel, ["name"])
        return name

    def clean(self) -> dict[str, Any]:
        super().clean()
        data, row = self.cleaned_data, self.instance
        row.is_default = data["is_default"]
        self.take_key()
        if self.preset.needs_key and not row.encrypted_key:
            self.add_error("key", _("This provider needs a key."))
        given = [data.get(name) is not None for name in PRICES]
        if any(given) and not (given[0] and given[-1]):
            missing = "output_price" if given[0] else "input_price"
            self.add_error(missing, _("Give prices for both input and output, or for neither."))
        if data["is_default"] and not data["enabled"]:
            self.add_error(None, _("The default model cannot be switched off."))
        if (data.get("max_tokens") or 0) >= data.get("window", float("inf")):
            self.add_error("max_tokens", _("This must be less than the context window."))
        if data.get("thinks") is not None and (data.get("api") or self.preset.api) != "messages":
            self.add_error("thinks", _("Only the Messages API takes this."))
        row.options = {name: data[name] for name in OPTIONS if data.get(name) not in (None, "")}
        return data

    def may_move_chats(self) -> bool:
        """Whether saving is safe for live chats: it moves them only to settings that passed Test.

        If not, it adds an error, which the administrator can override.
        """
        row = self.instance
        moved = affected_agents.agents_moved_by(row)
        if not moved or self.cleaned_data["move_anyway"]:
            return True
        own = selection.stored(row).identity
        if own and all(choice.identity == own for choice in moved.values()):
            if self.data.get("tested") == affected_agents.proof_of_test(row):
                return True
            said = _(
                "Nothing was saved: this moves the live chats of %s to settings that have not "
                "passed a test. Press Test, then Save."
            )
        else:
            said = _(
                "Nothing was saved: the live chats of %s would lose their model or fallback. "
                "Give them another first."
            )
        self.add_error(None, said % ", ".join(moved))
        self.asks_to_move = True
        return False
