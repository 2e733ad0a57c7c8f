"""The keywords of one schema, leaving aside those inside it, as JSON Schema 2020-12."""

from typing import Any

from audit.lib.text import as_text, to_json
from tools_admin.definitions import schemas
from tools_admin.definitions.arguments import converted
from tools_admin.definitions.schemas import COUNTS, NUMBERS
from tools_admin.definitions.tool_and_agent import Schema
from tools_admin.files.schema_typos import with_usual_names
from tools_admin.lib import patterns
from tools_admin.sources.openapi.all_of import is_number
from tools_admin.sources.openapi.refs import Node, listed, string

FORMATS = {"date", "date-time", "time", "duration", "email", "uuid", "uri", "ipv4", "ipv6", "byte"}
LONGEST_ENUM = 3000
LONGEST_SAMPLE = 200


def types_of(node: Node) -> list[str]:
    stated = listed(node.get("type")) or [node.get("type")]
    if types := [name for name in dict.fromkeys(map(string, stated)) if name in schemas.TYPES]:
        return types
    if "properties" in node or isinstance(node.get("additionalProperties"), dict):
        return ["object"]
    if "items" in node:
        return ["array"]
    values = values_of(node)
    return ["string"] if values and all(isinstance(value, str) for value in values) else []


def values_of(node: Node) -> list[Any]:
    return [node["const"]] if "const" in node else listed(node.get("enum"))


def limits(node: Node) -> Schema:
    node = with_usual_names(node, set(types_of(node)))
    # A limit in quotes is still a limit.
    node = node | {
        word: converted({"type": "number"}, node[word]) for word in NUMBERS & node.keys()
    }
    found: Schema = {
        word: int(node[word]) for word in COUNTS if is_number(node.get(word)) and node[word] >= 0
    }
    for bound, exclusive in ("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum"):
        if is_number(node.get(bound)):
            # Before OpenAPI 3.1 the exclusive keyword was a flag on the other.
            found[exclusive if node.get(exclusive) is True else bound] = node[bound]
        if is_number(node.get(exclusive)):
            found[exclusive] = node[exclusive]
    if is_number(node.get("multipleOf")) and node["multipleOf"] > 0:
        found["multipleOf"] = node["multipleOf"]
    if node.get("uniqueItems") is True:
        found["uniqueItems"] = True
    if string(node.get("format")) in FORMATS:
        found["format"] = node["format"]
    if is_usable_pattern(string(node.get("pattern"))):
        found["pattern"] = node["pattern"]
    return found


def is_usable_pattern(pattern: str) -> bool:
    # Other dialects' [[:alpha:]] and /^a$/ are valid too, but may refuse a right value.
    if not pattern or "[[:" in pattern or pattern.startswith("/^"):
        return False
    return patterns.is_usable(pattern)


def fitting(schema: Schema, values: list[Any]) -> list[Any]:
    """Documents write 5 for "5" and the reverse. What still does not fit is dropped."""
    is_text = schemas.types_of(schema) - {"null"} == {"string"}
    meant = (
        as_text(value) if is_text and isinstance(value, int | float) else converted(schema, value)
        for value in values
    )
    return [value for value in meant if not schemas.violations(schema, value)]


def with_enum(schema: Schema, node: Node) -> Schema:
    values = values_of(node)
    if len(to_json(values)) > LONGEST_ENUM:
        return schema
    allowed = fitting(schema, values)
    if not allowed and schema.get("type") == "array" and values:
        # A common slip: the items' values, written on the list.
        return schema | {"items": with_enum(schema["items"], node)}
    return schema | {"enum": allowed} if allowed else schema


def with_samples(schema: Schema, node: Node) -> Schema:
    def first_usable(values: list[Any]) -> list[Any]:
        short = [v for v in values if v is not None and len(to_json(v)) <= LONGEST_SAMPLE]
        return fitting(schema, short[:3])[:1]

    samples = {}
    if default := first_usable([node.get("default")]):
        samples["default"] = default[0]
    examples = [node.get("example"), node.get("x-example"), *listed(node.get("examples"))]
    if "enum" not in schema and (example := first_usable(examples)):
        samples["examples"] = example
    return schema | samples


def or_null(schema: Schema) -> Schema:
    types = schemas.types_of(schema)
    if "anyOf" in schema and "null" not in types:
        return schema | {"anyOf": [*schema["anyOf"], {"type": "null"}]}
    if "type" in schema and "null" not in types:
        schema = schema | {"type": [*sorted(types), "null"]}
    if "enum" in schema and None not in schema["enum"]:
        schema = schema | {"enum": [*schema["enum"], None]}
    return schema
