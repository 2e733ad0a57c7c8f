"""The form for the embedding model."""

from typing import Any

from django import forms

from chat.forms.endpoint import EndpointForm, written
from tools_admin.models import EmbeddingModel

PLAIN = ["base_url", "model", "query_prefix", "passage_prefix", "batch_size", "enabled"]


class EmbeddingForm(EndpointForm):
    class Meta:
        model = EmbeddingModel
        fields = [*PLAIN, "price"]
        widgets = {"base_url": forms.TextInput({"placeholder": "http://localhost:11434/v1"})}

    def __init__(self, data: Any, row: EmbeddingModel) -> None:
        super().__init__(data, row, facts_of(row))
        self.initial["price"] = self.before["price"]

    def clean(self) -> dict[str, Any]:
        super().clean()
        self.take_key()
        return self.cleaned_data


def facts_of(row: EmbeddingModel) -> dict[str, Any]:
    """Its settings as the audit log records them: all but the key."""
    return {name: getattr(row, name) for name in PLAIN} | {"price": written(row.price)}
