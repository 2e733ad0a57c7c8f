"""A tool's texts and arguments, in the form in which the checks read them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tools_admin.definitions import schemas
from tools_admin.definitions.tool_and_agent import Definition, Schema
from tools_admin.lib import stemming


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


def phrases(*patterns: str) -> re.Pattern[str]:
    """A regex for any of the patterns as whole words, in text from `stemming.folded`."""
    return re.compile(rf"(?<!\w)(?:{'|'.join(patterns)})(?!\w)")


def prose(text: str) -> str:
    return " ".join(stemming.folded(text).replace("’", "'").split())


@dataclass(frozen=True)
class Argument:
    """A value that the model fills in: an argument, or a field inside one."""

    path: tuple[str, ...]
    schema: Schema

    @property
    def label(self) -> str:
        return ".".join(self.path)

    @property
    def field(self) -> str:
        return f"parameters.{self.path[0]}"

    @cached_property
    def name_words(self) -> list[str]:
        return stemming.split(self.path[-1]) or [""]

    @cached_property
    def forms(self) -> list[Schema]:
        return list(forms_of(self.schema))

    @cached_property
    def description(self) -> str:
        return prose(" ".join(form.get("description", "") for form in self.forms))

    @cached_property
    def types(self) -> set[str]:
        return set().union(*map(schemas.types_of, self.forms)) - {"null", "array"}

    def has(self, *keywords: str) -> bool:
        return any(form.get(key) not in (None, "", []) for form in self.forms for key in keywords)

    @property
    def is_free_text(self) -> bool:
        is_text = "string" in self.types or not (self.types or self.has("properties"))
        return is_text and not self.has("enum", "const", "pattern", "format")


def forms_of(schema: Any) -> Iterator[Schema]:
    """The schema, its alternatives and its items: a list of dates is checked as a date is."""
    if isinstance(schema, dict):
        yield schema
        for keyword in ("anyOf", "oneOf", "allOf"):
            for choice in schema.get(keyword, []):
                yield from forms_of(choice)
        yield from forms_of(schema.get("items"))


def arguments_of(definition: Definition) -> list[Argument]:
    return list(fields_of(Argument((), definition.offered_parameters)))


def fields_of(parent: Argument) -> Iterator[Argument]:
    for form in parent.forms:
        for name, schema in form.get("properties", {}).items():
            argument = Argument((*parent.path, name), schema if isinstance(schema, dict) else {})
            yield argument
            yield from fields_of(argument)
