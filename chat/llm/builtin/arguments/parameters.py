"""A tool's JSON Schema as a flat list of the values to look for."""

import re
from dataclasses import dataclass
from typing import Any

from chat.llm.builtin.words import words
from tools_admin.lib import patterns

Schema = dict[str, Any]
IDENTIFIERS = {"id", "ids", "number", "no", "ref", "reference", "sku", "isbn"}
DEEPEST = 3


@dataclass(frozen=True)
class Pattern:
    """A schema's pattern. A value that cannot be checked in time counts as not matching."""

    text: str

    def search(self, value: str) -> bool:
        try:
            return patterns.search(self.text, value)
        except patterns.Undecided:
            return False

    def fullmatch(self, value: str) -> bool:
        return Pattern(f"^(?:{self.text})$").search(value)


@dataclass(frozen=True)
class Parameter:
    """One value to find. `name` is a path, such as "address/city". A list has its item's schema."""

    name: str
    schema: Schema
    is_required: bool
    is_list: bool = False

    @property
    def description(self) -> str:
        return str(self.schema.get("description", ""))

    @property
    def choices(self) -> list[Any]:
        members = [self.schema["const"]] if "const" in self.schema else self.schema.get("enum", [])
        return [member for member in members if member is not None]

    @property
    def pattern(self) -> Pattern | None:
        text = self.schema.get("pattern")
        return Pattern(text) if isinstance(text, str) and patterns.is_usable(text) else None

    @property
    def is_identifier(self) -> bool:
        return bool(IDENTIFIERS.intersection(words(self.name)[-1:]))

    @property
    def is_file(self) -> bool:
        return self.schema.get("format") == "file"

    @property
    def is_money(self) -> bool:
        return bool({"amount", "price", "cost", "budget"}.intersection(words(self.name)))

    @property
    def kind(self) -> str:
        declared = self.schema.get("type", "string")
        types = [declared] if isinstance(declared, str) else declared
        kind = next((name for name in types if name != "null"), "string")
        if self.choices:
            return "choice"
        if kind != "string":
            return kind
        if self.schema.get("format") in {"date", "time", "date-time", "email", "uri"}:
            return self.schema["format"]
        if self.takes("2000-01-31", "YYYY-MM-DD"):
            return "date"
        if self.takes("2000-01", "YYYY-MM"):
            return "month"
        if self.takes("19:30", "HH:MM"):
            return "time"
        if self.pattern:
            return "text" if self.pattern.fullmatch("Some plain words") else "code"
        if words(self.name)[-1:] == ["email"]:
            return "email"
        if {"phone", "telephone", "mobile"} & set(words(self.name)):
            return "phone"
        return "code" if self.is_identifier else "text"

    def takes(self, sample: str, notation: str) -> bool:
        if pattern := self.pattern:
            near_misses = (re.sub(r"\D", "", sample), re.sub(r"\d", "a", sample), sample * 2)
            return bool(pattern.search(sample)) and not any(map(pattern.fullmatch, near_misses))
        return notation in self.description


def parameters_of(root: Schema) -> list[Parameter]:
    """Those to look for in words, with the required ones first so that they get first pick."""
    in_words = (parameter for parameter in fields(root, root, "") if not parameter.is_file)
    return sorted(in_words, key=lambda parameter: not parameter.is_required)


def nest(values: dict[str, Any]) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for name, value in values.items():
        *parents, last = name.split("/")
        holder = arguments
        for parent in parents:
            holder = holder.setdefault(parent, {})
        holder[last] = value
    return arguments


def fields(holder: Schema, root: Schema, prefix: str) -> list[Parameter]:
    found = []
    for name, declared in holder.get("properties", {}).items():
        schema = resolved(declared, root)
        is_required = name in holder.get("required", ())
        if "properties" in schema:
            if is_required and prefix.count("/") < DEEPEST:
                found += fields(schema, root, f"{prefix}{name}/")
        elif schema.get("type") == "array":
            item = {"description": schema.get("description", "")}
            item |= resolved(schema.get("items"), root)
            found.append(Parameter(prefix + name, item, is_required, is_list=True))
        else:
            found.append(Parameter(prefix + name, schema, is_required))
    return found


def resolved(schema: Any, root: Schema) -> Schema:
    """Follow references, and take the first alternative that is not null."""
    plain = dict(schema) if isinstance(schema, dict) else {}
    for _ in range(DEEPEST):
        inner: Any = root if "$ref" in plain else {}
        for step in str(plain.pop("$ref", "#")).split("/")[1:]:
            inner = inner.get(step, {}) if isinstance(inner, dict) else {}
        for keyword in ("anyOf", "oneOf", "allOf"):
            options = [option for option in plain.pop(keyword, ()) if isinstance(option, dict)]
            inner = next((option for option in options if option.get("type") != "null"), inner)
        plain = (inner if isinstance(inner, dict) else {}) | plain
    return plain
