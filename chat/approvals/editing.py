"""A call's arguments as form fields, and back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from audit.text import as_text
from chat.models import Call
from tools_admin import schemas


@dataclass(frozen=True)
class Field:
    name: str
    text: str
    choices: dict[str, Any]

    @property
    def key(self) -> str:
        return f"argument.{self.name}"

    @property
    def options(self) -> list[str]:
        return list(self.choices)


def fields(call: Call) -> Iterator[Field]:
    assert call.version
    for name, schema in call.version.definition.offered_parameters["properties"].items():
        types = schemas.types_of(schema)
        values = schema.get("enum", [True, False] if types == {"boolean"} else [])
        yield Field(
            name,
            as_text(call.arguments[name]) if name in call.arguments else "",
            {as_text(value): value for value in values},
        )


def same_typing(one: str, other: str) -> bool:
    """Browsers rewrite line breaks."""
    return one.splitlines() == other.splitlines()


def edited_arguments(call: Call, form: Mapping[str, str]) -> dict[str, Any]:
    """A field that was not touched keeps its exact value. An emptied one is left out."""
    arguments = dict(call.arguments)
    for field in fields(call):
        typed = form.get(field.key, field.text).replace("\r\n", "\n")
        if same_typing(typed, field.text):
            continue
        if not typed.strip():
            arguments.pop(field.name, None)
        else:
            # Validation turns "5" into 5 and the like, or says why it cannot.
            arguments[field.name] = field.choices.get(typed, typed.strip())
    return arguments
