"""What models' forms share. A stored key never goes to an address that it was not given for."""

from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from django import forms
from django.utils.translation import gettext_lazy as _

from tools_admin.definitions.tool_and_agent import digest
from tools_admin.forms.fields import SecretInput
from tools_admin.models.language_models import HasKey


def written(price: Decimal | None) -> str | None:
    return None if price is None else f"{price.normalize():f}"


class EndpointForm(forms.ModelForm):
    key = forms.CharField(
        label=_("API key"),
        required=False,
        max_length=4000,
        widget=SecretInput,
    )
    has_no_key = forms.BooleanField(label=_("Remove the stored key"), required=False)
    based_on = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, data: Any, row: HasKey, before: dict[str, Any]) -> None:
        """`before` has the row's settings as the audit log records them."""
        super().__init__(data, instance=row, use_required_attribute=False)
        self.before = before
        self.initial["based_on"] = digest(before)
        if row.encrypted_key:
            self.fields["key"].widget.attrs["placeholder"] = _("Stored. Type to replace it.")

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
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        path = path.removesuffix("/responses").removesuffix("/messages").removesuffix("/embeddings")
        return parts._replace(path=path, fragment="").geturl()

    def take_key(self) -> None:
        """Call it from `clean`. It refuses a form that shows settings that have changed since."""
        data, row = self.cleaned_data, self.instance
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

    def key_change(self) -> str | None:
        """For the audit log."""
        if self.cleaned_data["key"]:
            return "set"
        return "removed" if self.cleaned_data["has_no_key"] else None
