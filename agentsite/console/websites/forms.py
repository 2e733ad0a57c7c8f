"""A website's form. It saves only what was changed in it, over what is stored by then."""

import re
from base64 import b64encode
from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _
from pydantic import ValidationError

from agentsite.console.websites import signing_secrets
from audit import log
from tools_admin.access import roles
from tools_admin.catalog import websites
from tools_admin.definitions import website as definition
from tools_admin.definitions.connection import VARIABLE
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.definitions.website import LARGEST_LOGO, SECRETS, TOKEN_SECRETS, WebsiteSettings
from tools_admin.exceptions import CatalogError, reason_for
from tools_admin.forms import refusals
from tools_admin.forms.fields import Lines, Text
from tools_admin.models import Agent, User, Website

# The rest have cards of their own.
SETTINGS = [key for key in WebsiteSettings.model_fields if key not in {*SECRETS, "webhook_url"}]
STORED = [*SETTINGS, "agents", "groups", "enabled"]


def limit(label: Any) -> forms.IntegerField:
    return forms.IntegerField(label=label, min_value=1)


def ticks(label: Any, rows: QuerySet[Any], **options: Any) -> forms.Field:
    return forms.ModelMultipleChoiceField(
        rows.order_by("name"), label=label, widget=forms.CheckboxSelectMultiple, **options
    )


def values_of(website: Website | None) -> dict[str, Any]:
    if not website:
        lists: dict[str, Any] = {"agents": [], "groups": []}
        return WebsiteSettings(origins=[]).model_dump() | lists | {"enabled": True}
    lists = {"agents": list(website.agents.all()), "groups": list(website.groups.all())}
    return website.settings.model_dump() | lists | {"enabled": website.enabled}


def marks_of(values: dict[str, Any]) -> dict[str, str]:
    rows = {key: sorted(row.pk for row in values[key]) for key in ["agents", "groups"]}
    return {key: digest((values | rows)[key])[:16] for key in STORED}


class SecretForm(forms.Form):
    seed = forms.RegexField(
        r"^[0-9a-f]{32}\Z", widget=forms.HiddenInput, initial=signing_secrets.new_seed
    )
    own_secret = forms.CharField(
        label=_("A secret of your own, or leave this empty to have one made"),
        required=False,
        max_length=1000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
    )

    def clean_own_secret(self) -> str:
        if secret := self.cleaned_data["own_secret"]:
            if VARIABLE.search(secret):
                raise forms.ValidationError(_("Type the secret itself, not a variable's name."))
            with refusals.as_field_error():
                definition.check_secret("secret", secret)
        return secret

    def new_secret(self, actor: User) -> str:
        data = self.cleaned_data
        return data["own_secret"] or signing_secrets.generated(actor, data["seed"])


class WebsiteForm(SecretForm):
    # A mark of each value as the form first showed it.
    seen = forms.JSONField(widget=forms.HiddenInput)
    name = forms.CharField(label=_("Name in the snippet and in tokens"), max_length=64)
    enabled = forms.BooleanField(label=_("Switched on"), required=False)
    origins = Lines(label=_("Origins that may show the chat, one to a line"))
    agents = ticks(_("Agents that its people can reach"), Agent.objects.all())
    groups = ticks(
        _("Groups that everyone who signs in joins"),
        Group.objects.exclude(name__in=roles.ROLES),
        required=False,
    )
    attributes = Lines(label=_("Claims that become attributes, one to a line"))
    signed_with = forms.ChoiceField(
        label=_("Its tokens are signed with"),
        choices=[("secret", _("A shared secret")), ("jwks", _("A provider's keys (JWKS)"))],
    )
    jwks_url = forms.CharField(label=_("Address of the keys"), required=False)
    issuer = forms.CharField(label=_("Issuer (iss), required with JWKS"), required=False)
    audience = forms.CharField(label=_("Audience (aud), if not the name"), required=False)
    visitors = forms.BooleanField(label=_("People who are not signed in may chat"), required=False)
    new_visitors_per_hour = limit(_("New visitors an hour from one address"))
    visitor_messages_per_hour = limit(_("Messages an hour from one address"))
    visitor_tokens_per_day = limit(_("Tokens a day for all visitors"))
    chat_url = forms.CharField(
        label=_("Page that mail sends its people to, if not the first origin"), required=False
    )
    title = forms.CharField(label=_("Name that people see"), required=False, max_length=100)
    color = forms.RegexField(r"^#[0-9a-fA-F]{6}\Z", label=_("Colour"), widget=forms.ColorInput)
    greeting = Text(label=_("Greeting"), required=False, max_length=500)
    # The logo so far, so that an upload outlives a refusal of some other field.
    logo = forms.CharField(widget=forms.HiddenInput, required=False)
    upload = forms.FileField(
        label=_("Logo: PNG, JPEG, WebP or SVG"),
        required=False,
        widget=forms.FileInput({"accept": ".png,.jpg,.jpeg,.webp,.svg", "data-most": LARGEST_LOGO}),
    )
    remove_logo = forms.BooleanField(label=_("Remove the logo"), required=False)

    def __init__(self, data: Any, files: Any, website: Website | None) -> None:
        self.website, values = website, values_of(website)
        signed_with = "jwks" if values["jwks_url"] else "secret"
        initial = values | {"name": website and website.name, "signed_with": signed_with}
        initial["seen"] = marks_of(values)
        super().__init__(data and data.copy(), files, initial=initial)
        self.fields["name"].disabled = bool(website)
        self.fields["origins"].widget.attrs["placeholder"] = "https://shop.example"
        self.fields["attributes"].widget.attrs["placeholder"] = "customer_id"

    def clean_seen(self) -> dict[str, Any]:
        return seen if isinstance(seen := self.cleaned_data["seen"], dict) else {}

    def clean_origins(self) -> list[str]:
        with refusals.as_field_error():
            return list(dict.fromkeys(map(definition.as_origin, self.cleaned_data["origins"])))

    def clean_logo(self) -> str:
        if logo := self.cleaned_data["logo"]:
            with refusals.as_field_error():
                definition.check_logo(logo)
        return logo

    def clean_upload(self) -> str:
        """As a `data:` address, of the type that its content has."""
        if not (file := self.cleaned_data["upload"]):
            return ""
        image, marks = file.read(LARGEST_LOGO + 1), definition.IMAGE_MARKS.items()
        kind = next((kind for kind, mark in marks if re.match(mark, image, re.DOTALL)), None)
        if not kind:
            raise forms.ValidationError(_("This is not a PNG, JPEG, WebP or SVG image."))
        address = f"data:image/{kind};base64,{b64encode(image).decode()}"
        with refusals.as_field_error():
            definition.check_logo(address)
        return address

    def clean(self) -> None:
        data, sent = self.cleaned_data, self.sent
        kept = "" if data["remove_logo"] else data.get("logo", "")
        data["logo"] = sent["logo"] = data.get("upload") or kept
        sent["remove_logo"] = ""
        if data.get("signed_with") == "secret":
            data["jwks_url"] = ""
        elif data.get("jwks_url") == "":
            self.add_error("jwks_url", self.fields["jwks_url"].error_messages["required"])

    @property
    def sent(self) -> Any:
        """What the form shows when it is drawn again."""
        return self.data

    @property
    def shown(self) -> dict[str, Any]:
        """The values that are valid as they now stand, and for the rest those that are stored."""
        if not self.is_bound:
            return dict(self.initial)
        self.is_valid()
        return {**self.initial, "agents": [], **self.cleaned_data}

    def save(self, actor: User) -> Website | None:
        """Return nothing if it was refused. The form then has the reason."""
        try:
            with log.exclusive():
                name = self.cleaned_data["name"]
                stored = Website.objects.filter(name=name).first()
                if stored and not self.website:
                    return self.as_made_before(actor, stored)
                values = self.merged(stored)
                if values["jwks_url"]:
                    values |= dict.fromkeys(TOKEN_SECRETS, "")
                elif not values["secret"]:
                    values["secret"] = self.new_secret(actor)
                elif stored and not signing_secrets.stored(stored):
                    raise CatalogError(
                        _("This website's secret cannot be decrypted here. Set it again.")
                    )
                settings = WebsiteSettings(
                    **{key: values[key] for key in WebsiteSettings.model_fields}
                )
                agents, groups = values["agents"], values["groups"]
                return websites.save(actor, name, settings, {}, agents, groups, values["enabled"])
        except (CatalogError, ValidationError) as error:
            places = refusals.by_name(self) | {
                "secret": self["signed_with"],
                "logo": self["upload"],
            }
            if rest := refusals.mark_field(reason_for(error), places):
                self.add_error(None, rest)
        except forms.ValidationError as error:
            self.add_error(None, error)
        return None

    def as_made_before(self, actor: User, stored: Website) -> Website:
        """The website, if it is this very form that made it a moment ago."""
        data = self.cleaned_data
        secret = "" if data["jwks_url"] else self.new_secret(actor)
        is_same = marks_of(data) == marks_of(values_of(stored))
        if not (is_same and secret == signing_secrets.stored(stored)):
            raise forms.ValidationError({"name": _("Another website has this name.")})
        return stored

    def merged(self, stored: Website | None) -> dict[str, Any]:
        """Where someone else has changed the same field, the next Save decides."""
        data, values = self.cleaned_data, values_of(stored)
        seen, mine, theirs = data["seen"], marks_of(data), marks_of(values)
        changed = [key for key in STORED if not stored or mine[key] != seen.get(key)]
        clashes = [key for key in changed if theirs[key] not in (mine[key], seen.get(key))]
        if stored and clashes:
            noted = seen | {key: theirs[key] for key in clashes}
            self.sent["seen"] = self.fields["seen"].prepare_value(noted)
            raise forms.ValidationError([self.clash(key, values[key]) for key in clashes])
        return values | {key: data[key] for key in changed}

    def clash(self, key: str, value: Any) -> str:
        if key == "logo":
            return str(_("Someone else changed the logo meanwhile. Save again to replace it."))
        text = ", ".join(map(str, value)) if isinstance(value, list) else value
        problem = _(
            "Someone else changed “%(field)s” to “%(value)s” meanwhile. Save again to replace that."
        )
        return problem % {"field": self.fields[key].label, "value": text}
