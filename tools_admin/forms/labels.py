"""The part of a tool's form that says how users of one language see it."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from tools_admin.definitions.tool_and_agent import Labels, Language
from tools_admin.forms.fields import Lines
from tools_admin.lib import languages


class LabelsForm(forms.Form):
    title = forms.CharField(
        label=_("What it does, such as “Look up an order”"), required=False, max_length=100
    )
    done = forms.CharField(
        label=_("When it is done, such as “Looked up order {order_id}”"),
        required=False,
        max_length=200,
    )
    about = forms.CharField(
        label=_("A sentence for “What can you do?”"), required=False, max_length=500
    )
    words = Lines(label=_("Words for arguments and values, one to a line"), rows=1)

    def __init__(self, data: Any, language: Language, every: dict[Language, Labels]) -> None:
        self.language, labels = language, every.get(language, Labels())
        self.heading = languages.name_of(language)
        words = [f"{key}: {word}" for key, word in labels.words.items()]
        super().__init__(data, prefix=language, initial=labels.model_dump() | {"words": words})

    def clean_words(self) -> dict[str, str]:
        pairs = [line.partition(":") for line in self.cleaned_data["words"]]
        if not all(word.strip() for _key, _colon, word in pairs):
            raise forms.ValidationError(_("Write one to a line, like order_id: Order."))
        return {key.strip(): word.strip() for key, _colon, word in pairs}

    def apply(self, every: dict[str, Any]) -> None:
        if not self.has_changed():
            return
        every[self.language] = self.cleaned_data
        if not any(self.cleaned_data.values()):
            del every[self.language]
