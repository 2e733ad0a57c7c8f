from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from tools_admin.definitions.auth import SECRET_FIELD
from tools_admin.definitions.connection import VARIABLE, Connection, variable_name
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.forms.fields import Lines
from tools_admin.models import Source
from tools_admin.sources import registry

AUTH_TYPES = {
    "": _("None"),
    "bearer": _("Bearer token"),
    "header": _("Key in a header"),
    "basic": _("User name and password"),
    "oauth2": _("OAuth2 client credentials"),
}
AUTH_FIELDS = {
    "bearer": {},
    "header": {"name": "header"},
    "basic": {"username": "username"},
    "oauth2": {"token_url": "token_url", "client_id": "client_id", "scope": "scope"},
}


def state_of(source: Source | None) -> str:
    return digest([source.config, source.encrypted_values]) if source else ""


class SourceForm(forms.Form):
    """A stored secret appears only as its ${NAME}, or not at all."""

    name = forms.RegexField(r"^[\w.-]+$", label=_("Name"), max_length=64)
    kind = forms.ChoiceField(
        label=_("Kind"), choices=lambda: [(kind.name, kind.label) for kind in registry.KINDS]
    )
    base_url = forms.CharField(label=_("Address, such as https://api.example.com/v1"))
    auth = forms.ChoiceField(label=_("Sign-in"), choices=list(AUTH_TYPES.items()), required=False)
    header = forms.CharField(label=_("Header"), required=False)
    username = forms.CharField(label=_("User name"), required=False)
    token_url = forms.CharField(label=_("Token address"), required=False)
    client_id = forms.CharField(label=_("Client id"), required=False)
    scope = forms.CharField(label=_("Scope"), required=False)
    secret = forms.CharField(
        label=_("Secret"),
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    address_secret = forms.CharField(
        label=_("If the address holds a secret, write ${SECRET} in its place, and the secret here"),
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    based_on = forms.CharField(widget=forms.HiddenInput, required=False)
    headers = Lines(label=_("Other headers, as Name: value, one to a line"), rows=1)

    def __init__(self, data: Any, source: Source | None) -> None:
        self.stored = stored = source.connection if source else Connection()
        auth = stored.auth.model_dump() if stored.auth else {"type": ""}
        initial = {key: auth[name] for name, key in AUTH_FIELDS.get(auth["type"], {}).items()}
        initial |= {"name": source and source.name, "kind": stored.kind, "auth": auth["type"]}
        initial |= {
            "base_url": stored.base_url,
            "headers": list(map(": ".join, stored.headers.items())),
        }
        initial["based_on"] = state_of(source)
        super().__init__(data, initial=initial, use_required_attribute=False)
        self.is_new = source is None
        self.fields["name"].disabled = self.fields["kind"].disabled = not self.is_new
        if stored.auth:
            self.fields["secret"].widget.attrs["placeholder"] = _("Stored. Leave empty to keep it.")

    def clean_name(self) -> str:
        if self.is_new and Source.objects.filter(name=self.cleaned_data["name"]).exists():
            raise forms.ValidationError(_("There is already a source of this name."))
        return self.cleaned_data["name"]

    def address_variable(self) -> str:
        return variable_name(self.cleaned_data["name"], "address")

    def address(self) -> str:
        return self.cleaned_data["base_url"].replace("${SECRET}", f"${{{self.address_variable()}}}")

    def values(self) -> dict[str, str]:
        """The secret is for ${SECRET}, or else for the address's last variable."""
        names, own = VARIABLE.findall(self.address()), self.address_variable()
        return dict.fromkeys(
            [own] if own in names else names[-1:], self.cleaned_data["address_secret"]
        )

    def connection(self) -> Connection:
        data = self.cleaned_data
        if not all(":" in line for line in data["headers"]):
            raise forms.ValidationError(_("Write each header as Name: value."))
        pairs = (line.partition(":") for line in data["headers"])
        headers = {name.strip(): value.strip() for name, _colon, value in pairs}
        content = {"kind": data["kind"], "base_url": self.address(), "headers": headers}
        return Connection.model_validate(content | {"auth": self.auth_content()})

    def auth_content(self) -> dict[str, str] | None:
        data, old = self.cleaned_data, self.stored.auth
        if not (kind := data["auth"]):
            return None
        kept = getattr(old, SECRET_FIELD[kind]) if old and old.type == kind else ""
        if not (secret := data["secret"] or kept) and not (kind == "basic" and data["username"]):
            raise forms.ValidationError(_("This way of signing in needs its secret."))
        others = {name: data[key] for name, key in AUTH_FIELDS[kind].items()}
        return {"type": kind, SECRET_FIELD[kind]: secret, **others}
