"""Deciding whether YAML's unquoted 007, 1.10 or true is text, by the schema of its place."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from pydantic import BaseModel

from tools_admin.files import schema_typos
from tools_admin.files.yaml_loader import Unquoted

CHOICES = ("allOf", "anyOf", "oneOf")
IN_PLACE = {*CHOICES, "not", "if", "then", "else"}
VALUES = {"enum", "const", "default", "example", "examples", "x-example"}
TEXTS = {"description", "summary", "title", "pattern", "operationId"}
MAX_CHOICES = 100


def dicts(value: Any) -> list[dict[str, Any]]:
    """The dicts in a list, or the value alone if it is one. An unchecked file can hold any type."""
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, dict)]


@dataclass(frozen=True)
class Shape:
    """The schemas that describe one place, and the document that their `$ref`s point into."""

    schemas: list[Any]
    root: Any = None

    @cached_property
    def choices(self) -> list[dict[str, Any]]:
        found = dicts(self.schemas)
        for schema in found:  # It grows as it is read.
            if len(found) > MAX_CHOICES:
                break
            found += dicts(self.target(schema.get("$ref")))
            for keyword in CHOICES:
                found += dicts(schema.get(keyword))
        return found[:MAX_CHOICES]

    def target(self, reference: Any) -> Any:
        if not isinstance(reference, str) or not reference.startswith("#/"):
            return None
        found = self.root
        for step in reference.split("/")[1:]:
            step = step.replace("~1", "/").replace("~0", "~")
            found = found.get(step) if isinstance(found, dict) else None
        return found

    @cached_property
    def types(self) -> set[str]:
        return set().union(*map(schema_typos.stated_types, self.choices))

    @cached_property
    def items(self) -> "Shape":
        return Shape([one.get("items") for one in self.choices], self.root)

    def field(self, name: str) -> "Shape":
        named = [part.get(name) for one in self.choices for part in dicts(one.get("properties"))]
        others = [one.get("additionalProperties") for one in self.choices]
        return Shape(dicts(named) or others, self.root)

    def settled(self, value: Any, *, booleans: bool = True) -> Any:
        """Give unquoted values their schema's type, in place. Doubtful ones stay `Unquoted`."""
        if isinstance(value, Unquoted):
            return value if isinstance(value.value, bool) and not booleans else self.scalar(value)
        if isinstance(value, dict) and self.choices:
            for name, item in value.items():
                if isinstance(item, Unquoted | dict | list):
                    value[name] = self.field(name).settled(item, booleans=booleans)
        elif isinstance(value, list) and self.choices:
            # A list in the place of one value is an enum or some examples.
            shape = self.items if "array" in self.types else self
            value[:] = [shape.settled(item, booleans=booleans) for item in value]
        return value

    def scalar(self, value: Unquoted) -> Any:
        # One value in the place of a list is an item of it.
        types = self.types | (self.items.types if "array" in self.types else set())
        is_own_type = types & (
            {"boolean"} if isinstance(value.value, bool) else schema_typos.NUMERIC
        )
        if "string" in types:
            return value if is_own_type else value.text
        return value.as_value if is_own_type else value


TEXT = Shape([{"type": "string"}])


@cache
def shape_of(model: type[BaseModel]) -> Shape:
    schema = model.model_json_schema()
    return Shape([schema], schema)


def settle_schemas(node: Any, root: Any, outer: Shape | None = None) -> None:
    """Settle the enums, defaults, examples and limits of every schema in `node`.

    `outer` is what else describes the same value, as an argument's schema does for a rule on it.
    """
    for schema in dicts(node):
        # An OpenAPI parameter has its example beside its schema.
        shape = Shape([schema, schema.get("schema"), *(outer.choices if outer else [])], root)
        for keyword, part in schema.items():
            if not isinstance(part, Unquoted | dict | list):
                continue
            if keyword in VALUES:
                schema[keyword] = shape.settled(part) if shape.types else among_texts(part)
            elif isinstance(part, Unquoted) and keyword in schema_typos.NUMBERS:
                schema[keyword] = part.as_value
            elif keyword in TEXTS or (keyword == "required" and isinstance(part, list)):
                schema[keyword] = TEXT.settled(part, booleans=False)
            if keyword in IN_PLACE:
                # Without its choices, or each would be read as the type of another.
                own = {key: schema[key] for key in ("type", "items") if key in schema}
                settle_schemas(part, root, Shape([own, *(outer.choices if outer else [])], root))
            else:
                is_items = outer and keyword in {"items", "contains"}
                settle_schemas(part, root, outer.items if outer and is_items else None)


def among_texts(values: Any) -> Any:
    """In an untyped list with text in it, such as [beta, 1.10], keep 1.10 as written too."""
    if not isinstance(values, list):
        return values
    likeliest = [one.likeliest if isinstance(one, Unquoted) else one for one in values]
    if not any(isinstance(one, str) for one in likeliest):
        return values
    return [one.text if is_respelled(one) else one for one in values]


def is_respelled(value: Any) -> bool:
    return isinstance(value, Unquoted) and value.text.lower() != str(value.value).lower()
