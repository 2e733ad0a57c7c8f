"""From a document's schemas to ones that providers accept, within a budget."""

from collections import Counter
from typing import Any

from django.utils.translation import gettext

from audit.lib.text import to_json
from tools_admin.definitions import schemas
from tools_admin.definitions.tool_and_agent import Schema
from tools_admin.exceptions import CatalogError
from tools_admin.sources.openapi import keywords
from tools_admin.sources.openapi.all_of import Merger, choices_of
from tools_admin.sources.openapi.naming import prose, sentence
from tools_admin.sources.openapi.refs import Node, listed, mapping

# Characters of JSON for all of one tool's arguments.
BUDGET = 16_000
DESCRIPTION_LENGTHS = [500, 200, 100, 0]
INNER_DESCRIPTION = 120
FIELDS_NAMED = 20
MAX_LEVELS = 8
MAX_NESTING = 20
MAX_PARTS = 2000


class TooLarge(Exception):
    """One argument's schema has more parts than could ever fit the budget."""


class Conversion:
    """Writes out one schema. Objects deeper than `levels` only name their fields."""

    def __init__(self, merger: Merger, description_length: int) -> None:
        self.merger = merger
        self.description_length = description_length
        self.parts = 0

    def schema(self, value: Any, levels: int, above: tuple[Any, ...] = ()) -> Schema:
        self.parts += 1
        if self.parts > MAX_PARTS:
            raise TooLarge
        identity = mapping(value).get("$ref", id(value))
        # A schema met inside itself is shown in outline, and after that takes anything.
        repeats = above.count(identity)
        if repeats > 1 or len(above) > MAX_NESTING:
            return {}
        levels = 0 if repeats else levels
        length = min(self.description_length, INNER_DESCRIPTION if above else BUDGET)
        node, above = self.merger.flat(value), (*above, identity)

        if choices_of(node):
            schema = self.union(node, levels, above)
        else:
            schema = keywords.with_enum(self.typed(node, levels, above), node)
        if node.get("nullable") is True or node.get("x-nullable") is True:
            schema = keywords.or_null(schema)
        description = prose(node.get("description"), length)
        is_cut = not levels and "object" in schemas.types_of(schema) and "anyOf" not in schema
        if length and is_cut and (fields := self.fields_of(node)):
            description = f"{sentence(description)} {fields}".strip()
        if description:
            schema["description"] = description
        return keywords.with_samples(schema, node)

    def fields_of(self, node: Node) -> str:
        """Of a choice of objects, the fields that most of them have come first."""
        shapes = [node]
        for _ in range(2):
            choices = (choices_of(shape) or [shape] for shape in shapes)
            shapes = [self.merger.flat(choice) for some in choices for choice in some]
        counts = Counter(name for shape in shapes for name in self.merger.writable(shape))
        names = ", ".join(name for name, _ in counts.most_common(FIELDS_NAMED))
        lead = "Fields, depending on its kind" if len(shapes) > 1 else "Fields"
        return f"{lead}: {names}{', …' if len(counts) > FIELDS_NAMED else '.'}" if names else ""

    def typed(self, node: Node, levels: int, above: tuple[Any, ...]) -> Schema:
        types = keywords.types_of(node)
        schema: Schema = {"type": types if len(types) > 1 else types[0]} if types else {}
        schema |= keywords.limits(node)
        if "array" in types:
            items = node.get("items")
            if positions := listed(node.get("prefixItems")) or listed(items):
                items = {"anyOf": [*positions, *([items] if mapping(items) else [])]}
            schema["items"] = self.schema(items, levels, above)
        if "object" in types:
            schema |= self.members(node, levels - 1, above) if levels else {"properties": {}}
        return schema

    def members(self, node: Node, levels: int, above: tuple[Any, ...]) -> Schema:
        writable = self.merger.writable(node)
        schema: Schema = {
            "properties": {name: self.schema(v, levels, above) for name, v in writable.items()}
        }
        if required := [name for name in writable if name in listed(node.get("required"))]:
            schema["required"] = required
        others = node.get("additionalProperties")
        if mapping(others):
            schema["additionalProperties"] = self.schema(others, levels, above)
        elif isinstance(others, bool) and "patternProperties" not in node:
            schema["additionalProperties"] = others
        return schema

    def union(self, node: Node, levels: int, above: tuple[Any, ...]) -> Schema:
        """Always anyOf: choices that are cut short may overlap, which oneOf would refuse."""
        shared = {
            key: node[key] for key in ["type", "items", *keywords.limits(node)] if key in node
        }
        choices: list[Schema] = []
        takes_null = False
        for choice in choices_of(node):
            # The first is how generators spell null in OpenAPI 3.0.
            if choice == {"nullable": True} or mapping(choice).get("type") == "null":
                takes_null = True
                continue
            written = self.schema({"allOf": [shared, choice]} if shared else choice, levels, above)
            choices += written.get("anyOf", [written])
        if not levels and sum(choice.get("type") == "object" for choice in choices) > 1:
            others = [choice for choice in choices if choice.get("type") != "object"]
            fields = self.fields_of(node) if others and self.description_length else ""
            described = {"description": fields} if fields else {}
            choices = [*others, {"type": "object", "properties": {}, **described}]
        choices = list({to_json(choice): choice for choice in choices}.values())
        if not choices or not all(choice.keys() & {"type", "enum"} for choice in choices):
            return {}
        schema = choices[0] if len(choices) == 1 else {"anyOf": choices}
        return keywords.or_null(schema) if takes_null else schema


def size(written: Any) -> int:
    return len(to_json(written))


def within_budget(merger: Merger, nodes: Node, required: list[str]) -> dict[str, Schema]:
    """Outline every argument, then open them a level at a time, the required ones first."""
    written, length = outlines(merger, nodes)
    room = BUDGET - size(written)
    for growing in list(required), [name for name in nodes if name not in required]:
        for levels in range(1, MAX_LEVELS + 1):
            for name in list(growing):
                deeper = attempt(merger, nodes[name], levels, length) or written[name]
                growth = size(deeper) - size(written[name])
                if deeper == written[name] or growth > room:
                    growing.remove(name)
                else:
                    written[name], room = deeper, room - growth
    return written


def outlines(merger: Merger, nodes: Node) -> tuple[dict[str, Schema], int]:
    """With the longest descriptions that leave room for what is inside the arguments."""
    for length in DESCRIPTION_LENGTHS:
        written = {name: attempt(merger, node, 0, length) for name, node in nodes.items()}
        is_last_wording = length <= DESCRIPTION_LENGTHS[-2]
        if size(written) <= (BUDGET if is_last_wording else BUDGET * 2 / 3):
            return written, length
    raise CatalogError(
        gettext("its %(count)s arguments do not fit in %(budget)s characters")
        % {"count": len(nodes), "budget": f"{BUDGET:,}"}
    )


def attempt(merger: Merger, node: Any, levels: int, length: int) -> Schema:
    try:
        return Conversion(merger, length).schema(node, levels)
    except TooLarge:
        return {}
