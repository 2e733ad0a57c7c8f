"""Form fields that the console's pages share."""

import re
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from audit.lib import numbers

EFFECTS = {
    "read": _("Read: runs at once"),
    "write": _("Write: the user confirms"),
    "irreversible": _("Irreversible: staff approve"),
}


class Text(forms.CharField):
    """Browsers send line breaks as CRLF, which must not count as an edit."""

    def __init__(self, *, rows: int = 2, **options: Any) -> None:
        super().__init__(**{"widget": forms.Textarea({"rows": rows}), **options})

    def to_python(self, value: Any) -> str:
        return re.sub("\r\n?", "\n", super().to_python(value) or "")

    def has_changed(self, initial: Any, data: Any) -> bool:
        before = self.to_python(self.prepare_value(initial))
        return not self.disabled and before != self.to_python(data)


class Lines(Text):
    """A list, typed one item to a line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)

    def prepare_value(self, value: Any) -> str:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        lines = super().clean(self.prepare_value(value)).split("\n")
        return list(dict.fromkeys(line.strip() for line in lines if line.strip()))


class SecretInput(forms.PasswordInput):
    """Never shows its value. `catalog/field.html` asks for one that was typed again."""

    def __init__(self) -> None:
        super().__init__({"autocomplete": "new-password"})

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        if value:  # "Stored" would pass for the one that was typed.
            context["widget"]["attrs"].pop("placeholder", None)
        return context


def as_number(text: str) -> float:
    if not re.fullmatch(r"-?\d{1,20}(\.\d{1,18})?", text):
        # 1,000 is a thousand to some people and one to others.
        raise forms.ValidationError(_("Write a number like 1000 or 19.99, not “%s”.") % text)
    return numbers.shortest(text) if "." in text else int(text)


def choices(names: Any) -> list[tuple[str, str]]:
    return [(name, name) for name in ["", *names]]
