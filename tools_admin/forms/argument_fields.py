"""A tool's arguments as form fields, and back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from audit.lib.text import as_text
from tools_admin.definitions import schemas
from tools_admin.definitions.tool_and_agent import Definition


@dataclass(frozen=True)
class Field:
    name: str
    text: str
    choices: dict[str, Any]
    label: str
    # For an argument that takes files: their names, by their ids.
    files: Mapping[str, str] = field(default_factory=dict)
    # It is then chosen among them, even while there are none.
    is_one_file: bool = False

    @property
    def key(self) -> str:
        return f"argument.{self.name}"

    @property
    def options(self) -> list[tuple[str, str]]:
        return [(text, self.files.get(text, text)) for text in self.choices]


def fields(
    definition: Definition, arguments: Mapping[str, Any], files: Mapping[str, str] | None = None
) -> Iterator[Field]:
    for name, schema in definition.offered_parameters["properties"].items():
        values = schema.get(
            "enum", [True, False] if schemas.types_of(schema) == {"boolean"} else []
        )
        has_files = files is not None and name in definition.file_arguments
        its_files = files if files and has_files else {}
        if is_one_file := has_files and schema.get("type") == "string":
            values = list(its_files)
        text = as_text(arguments[name]) if name in arguments else ""
        label = definition.original_names.get(name, name)
        choices = {as_text(value): value for value in values}
        yield Field(name, text, choices, label, its_files, is_one_file)


def typed_in(
    definition: Definition, before: dict[str, Any], form: Mapping[str, str]
) -> dict[str, Any]:
    """A field that was not touched keeps its exact value. An emptied one is left out."""
    arguments = dict(before)
    for one in fields(definition, before):
        typed = form.get(one.key, one.text).replace("\r\n", "\n")
        if typed.splitlines() == one.text.splitlines():  # Browsers rewrite line breaks.
            continue
        if not typed.strip():
            arguments.pop(one.name, None)
        else:
            # Validation turns "5" into 5 and the like, or says why it cannot.
            arguments[one.name] = one.choices.get(typed, typed.strip())
    return arguments
