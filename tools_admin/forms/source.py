from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from tools_admin.definitions.auth import SECRET_FIELD, OAuth2User, secret_field
from tools_admin.definitions.connection import VARIABLE, Connection, variable_name
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import CatalogError
from tools_admin.forms import refusals
from tools_admin.forms.fields import Lines, SecretInput, Text
from tools_admin.models import Source
from tools_admin.sources import registry

AUTH_TYPES = {
    "": _("None"),
    "bearer": _("Bearer token"),
    "header": _("Key in a header"),
    "basic": _("User name and password"),
    "oauth2": _("OAuth2 client credentials"),
    "signed_user": _("As the user: a signed token"),
    "oauth2_user": _("As the user: they connect by OAuth"),
    "user_token": _("As the user: their own token"),
}
# For each type, its keys but for the secret. Each has a field of its name, or else one named here.
AUTH_KEYS = {
    "bearer": [],
    "header": ["name"],
    "basic": ["username"],
    "oauth2": ["token_url", "client_id", "scope", "audience", "resource"],
    "signed_user": ["audience", "attributes"],
    "oauth2_user": ["authorize_url", "token_url", "client_id", "scope", "revoke_url", "issuer"],
    "user_token": ["help", "header", "scheme"],
}
FIELD_OF = {"name": "header"}
HEADER_KEYS = ["headers", "user_headers"]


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
    audience = forms.CharField(label=_("Audience"), required=False)
    resource = forms.CharField(label=_("Resource"), required=False)
    attributes = Lines(label=_("Attributes to put in the token, one to a line"), rows=1)
    authorize_url = forms.CharField(label=_("Authorization address"), required=False)
    revoke_url = forms.CharField(label=_("Revocation address, if any"), required=False)
    issuer = forms.CharField(label=_("Issuer, if any"), required=False)
    help = Text(label=_("Tell users where to get their token"), required=False)
    scheme = forms.CharField(label=_("Word before the token"), required=False)
    secret = forms.CharField(
        label=_("Secret"),
        required=False,
        widget=SecretInput,
    )
    address_secret = forms.CharField(
        label=_("If the address holds a secret, write ${SECRET} in its place, and the secret here"),
        required=False,
        widget=SecretInput,
    )
    based_on = forms.CharField(widget=forms.HiddenInput, required=False)
    headers = Lines(label=_("Other headers, as Name: value, one to a line"), rows=1)
    user_headers = Lines(
        label=_("Headers that name the user, such as Sudo: user.login, one to a line"), rows=1
    )
    max_concurrent_calls = forms.IntegerField(
        label=_("Most calls at once"),
        required=False,
        min_value=0,
        widget=forms.NumberInput({"placeholder": _("No limit")}),
    )

    def __init__(self, data: Any, source: Source | None) -> None:
        self.stored = stored = source.connection if source else Connection()
        auth = stored.auth.model_dump() if stored.auth else {"type": ""}
        initial = {FIELD_OF.get(key, key): auth.get(key) for key in AUTH_KEYS.get(auth["type"], [])}
        initial |= {"name": source and source.name, "kind": stored.kind, "auth": auth["type"]}
        initial |= {
            "base_url": stored.base_url,
            "max_concurrent_calls": stored.max_concurrent_calls or None,
        }
        initial |= {key: list(map(": ".join, getattr(stored, key).items())) for key in HEADER_KEYS}
        initial["based_on"] = state_of(source)
        super().__init__(data, initial=initial, use_required_attribute=False)
        self.is_new = source is None
        self.has_connection = not any(
            kind.page for kind in registry.KINDS if kind.name == self["kind"].data
        )
        self.fields["base_url"].required = self.has_connection
        self.fields["name"].disabled = self.fields["kind"].disabled = not self.is_new
        if auth.get(secret_field(stored.auth)):
            self.fields["secret"].widget.attrs["placeholder"] = _("Stored. Leave empty to keep it.")

    def clean_name(self) -> str:
        if self.is_new and Source.objects.filter(name=self.cleaned_data["name"]).exists():
            raise forms.ValidationError(_("There is already a source of this name."))
        return self.cleaned_data["name"]

    def places(self) -> refusals.Places:
        places, kind = refusals.by_name(self), self["auth"].data
        keys = {key: FIELD_OF.get(key, key) for key in AUTH_KEYS.get(kind, [])}
        keys |= {SECRET_FIELD[kind]: "secret"} if kind in SECRET_FIELD else {}
        for key, name in keys.items():
            places[f"auth.{key}"] = places[f"auth.{kind}.{key}"] = self[name]
        if header := {"bearer": "Authorization", "header": self["header"].data}.get(kind):
            places[f"headers.{header}"] = self["secret" if kind == "bearer" else "auth"]
        return places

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
        if not self.has_connection:
            return Connection(kind=data["kind"])
        content = {"kind": data["kind"], "base_url": self.address(), "auth": self.auth_content()}
        content["max_concurrent_calls"] = data["max_concurrent_calls"] or 0
        return Connection.model_validate(
            content | {key: headers_in(data[key]) for key in HEADER_KEYS}
        )

    def auth_content(self) -> dict[str, Any] | None:
        data = self.cleaned_data
        if not (kind := data["auth"]):
            return None
        content = {"type": kind} | {key: data[FIELD_OF.get(key, key)] for key in AUTH_KEYS[kind]}
        return content | ({SECRET_FIELD[kind]: self.auth_secret()} if kind in SECRET_FIELD else {})

    def auth_secret(self) -> str:
        data, old = self.cleaned_data, self.stored.auth
        kind = data["auth"]
        # Here a client may have no secret, so a new one does not inherit the last one's.
        is_new_client = isinstance(old, OAuth2User) and old.client_id != data["client_id"]
        is_kept = old and old.type == kind and not is_new_client
        secret = data["secret"] or (getattr(old, SECRET_FIELD[kind]) if is_kept else "")
        if not (secret or kind == "oauth2_user" or (kind == "basic" and data["username"])):
            problem = _("This way of signing in needs its secret.")
            raise CatalogError(f"secret: {problem}")
        return secret


def headers_in(lines: list[str]) -> dict[str, str]:
    if not all(":" in line for line in lines):
        raise forms.ValidationError(_("Write each header as Name: value."))
    pairs = (line.partition(":") for line in lines)
    return {name.strip(): value.strip() for name, _colon, value in pairs}
