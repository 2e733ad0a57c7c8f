"""The form for a model. A stored key never goes to an address that it was not given for."""

from dataclasses import fields
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from django import forms
from django.core.validators import RegexValidator
from django.utils.translation import gettext_lazy as _

from chat.llm.presets import PRESETS, Options
from chat.providers import affected_agents, selection
from tools_admin.catalog import model_names
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.models import LanguageModel

OPTIONS = [option.name for option in fields(Options)]
PRICES = ["input_price", "cached_price", "output_price"]
AS_PRESET = _("As the preset says")


def yes_or_no(label: Any) -> forms.Field:
    choices = [("", AS_PRESET), ("True", _("Yes")), ("False", _("No"))]
    return forms.TypedChoiceField(
        label=label, choices=choices, coerce="True".__eq__, empty_value=None, required=False
    )


def facts_of(row: LanguageModel) -> dict[str, Any]:
    """A model's settings as the audit log records them: all but the key."""
    plain = ["preset", "base_url", "model", "window", "options", "enabled", "is_default"]
    prices = {name: getattr(row, name) for name in PRICES}
    written = {
        name: None if one is None else f"{one.normalize():f}" for name, one in prices.items()
    }
    return {name: getattr(row, name) for name in plain} | written


class ModelForm(forms.ModelForm):
    key = forms.CharField(
        label=_("API key"),
        required=False,
        max_length=4000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    has_no_key = forms.BooleanField(label=_("Remove the stored key"), required=False)
    api = forms.ChoiceField(
        label=_("API"),
        required=False,
        choices=[("", AS_PRESET), ("chat", "Chat Completions"), ("responses", "Responses")],
    )
    temperature = forms.FloatField(label=_("Temperature"), required=False, min_value=0, max_value=2)
    max_tokens = forms.IntegerField(label=_("Longest reply"), required=False, min_value=16)
    ask_for_usage = yes_or_no(_("Ask for token counts"))
    can_force_call = yes_or_no(_("Can be made to call a tool"))
    sees = yes_or_no(_("Sees pictures"))
    # Not a field of `Meta`, or a new default would clash with the one that it replaces.
    is_default = forms.BooleanField(
        label=_("Default for agents that name no model"), required=False
    )
    move_anyway = forms.BooleanField(label=_("Save it anyway"), required=False)
    based_on = forms.CharField(widget=forms.HiddenInput, required=False)

    asks_to_move = False

    class Meta:
        model = LanguageModel
        fields = ["name", "base_url", "model", "window", *PRICES, "enabled"]

    def __init__(self, data: Any, row: LanguageModel) -> None:
        super().__init__(data, instance=row, use_required_attribute=False)
        self.before, self.preset = facts_of(row), PRESETS[row.preset]
        self.initial |= row.options | {name: self.before[name] for name in [*PRICES, "is_default"]}
        self.initial["based_on"] = digest(self.before)
        self.fields["name"].disabled = bool(row.pk)  # Renaming has a page of its own.
        self.fields["name"].validators.append(RegexValidator(model_names.NAME))
        self.fields["model"].widget.attrs["placeholder"] = self.preset.example_model
        if row.encrypted_key:
            self.fields["key"].widget.attrs["placeholder"] = _("Stored. Type to replace it.")

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if LanguageModel.objects.filter(name=name).exclude(pk=self.instance.pk).exists():
            raise self.instance.unique_error_message(LanguageModel, ["name"])
        return name

    def clean_base_url(self) -> str:
        address = self.cleaned_data["base_url"]
        try:
            parts = urlsplit(address)
            is_url = parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0
        except ValueError:
            is_url = False
        if not is_url or "<" in address:
            raise forms.ValidationError(_("Write a whole address, like https://host.example/v1."))
        if parts.username or any(name != "api-version" for name, _ in parse_qsl(parts.query, True)):
            raise forms.ValidationError(
                _("The address is not kept secret. Leave passwords and keys out of it.")
            )
        # People paste the address from a provider's example request.
        path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
        return parts._replace(path=path, fragment="").geturl()

    def clean(self) -> dict[str, Any]:
        super().clean()
        data, row = self.cleaned_data, self.instance
        row.is_default = data["is_default"]
        if row.pk and data.get("based_on") != self.initial["based_on"]:
            raise forms.ValidationError(
                _("Someone else changed this model meanwhile. Reload the page.")
            )
        if data.get("key") or data["has_no_key"]:
            row.set_key(data.get("key", ""))
        elif row.encrypted_key and data.get("base_url", row.base_url) != row.base_url:
            self.add_error(
                "key", _("Type the key again. A stored one is never sent to a new address.")
            )
        if self.preset.needs_key and not row.encrypted_key:
            self.add_error("key", _("This provider needs a key."))
        given = [data.get(name) is not None for name in PRICES]
        if any(given) and not (given[0] and given[2]):
            missing = "output_price" if given[0] else "input_price"
            self.add_error(missing, _("Give prices for both input and output, or for neither."))
        if data["is_default"] and not data["enabled"]:
            self.add_error(None, _("The default model cannot be switched off."))
        if (data.get("max_tokens") or 0) >= data.get("window", float("inf")):
            self.add_error("max_tokens", _("This must be less than the context window."))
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

    def forget_key(self) -> None:
        """Ask for a typed key again: it is not shown again, and blank means "keep the old one"."""
        if self.data.get("key") and "key" not in self.errors:
            self.add_error("key", _("Type the key again."))
            self.fields["key"].widget.attrs.pop("placeholder", None)
