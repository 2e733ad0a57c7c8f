"""Schemas for providers that take only a part of JSON Schema. Values are checked in full here."""

from collections import Counter
from typing import Any

from chat.llm.lenient_json import Json, dump

GEMINI_KEYWORDS = {
    *("type", "title", "description", "default", "nullable", "enum", "anyOf"),
    *("format", "pattern", "minLength", "maxLength", "minimum", "maximum"),
    *("items", "minItems", "maxItems", "properties", "required", "minProperties", "maxProperties"),
}
# The model loses nothing when these go unsaid.
UNSAID = {"$schema", "$id", "$comment", "readOnly", "writeOnly"}
ANTHROPIC_LIMITS = {"optional": 24, "unions": 16}
# What makes a schema take more than its `type`, `properties` and `items` show.
WIDENING = {"allOf", "patternProperties", "prefixItems", "if", "dependentSchemas", "$ref"}


def for_gemini(schema: Any) -> Json:
    """Within Gemini's `Schema` type. What that cannot say is moved to the description."""
    if not isinstance(schema, dict):
        return {}
    new = {key: value for key, value in schema.items() if key not in UNSAID}
    if isinstance(new.get("additionalProperties"), bool):
        del new["additionalProperties"]
    if "const" in new:
        new["enum"] = [new.pop("const")]
    if "oneOf" in new and "anyOf" not in new:
        new["anyOf"] = new.pop("oneOf")
    if isinstance(types := new.get("type"), list):
        del new["type"]
        others = [name for name in types if name != "null"]
        new |= {"nullable": True} if "null" in types else {}
        if len(others) == 1:
            new["type"] = others[0]
        elif others:
            items = {"items": new.pop("items")} if "items" in new else {}
            choices = [{"type": name, **(items if name == "array" else {})} for name in others]
            new.setdefault("anyOf", choices)
    unknown = new.keys() - GEMINI_KEYWORDS
    if not all(value and isinstance(value, str) for value in new.get("enum", [])):
        unknown.add("enum")
    elif "enum" in new:
        new["type"] = "string"
    if rest := {key: new.pop(key) for key in sorted(unknown)}:
        new["description"] = f"{new.get('description', '')} Must also fit {dump(rest)}".lstrip()
    if "properties" in new:
        new["properties"] = {name: for_gemini(part) for name, part in new["properties"].items()}
    if "required" in new:
        new["required"] = [name for name in new["required"] if name in new.get("properties", {})]
    if "items" in new:
        new["items"] = for_gemini(new["items"])
    if "anyOf" in new:
        new["anyOf"] = [for_gemini(part) for part in new["anyOf"]]
    return new


class TooOpen(Exception):
    """Anthropic's grammar would forbid an answer that the schema asks for."""


def for_anthropic(schema: Json) -> Json | None:
    """The shape of an answer, as structured outputs take it. None if they cannot hold it."""
    used: Counter[str] = Counter()
    try:
        shape = shape_of(schema, used)
    except TooOpen:
        return None
    return shape if all(used[kind] <= most for kind, most in ANTHROPIC_LIMITS.items()) else None


def shape_of(schema: Any, used: Counter[str]) -> Json:
    if not isinstance(schema, dict) or schema.keys() & WIDENING:
        raise TooOpen
    if values := [schema["const"]] if "const" in schema else schema.get("enum"):
        if any(isinstance(value, dict | list) for value in values):
            raise TooOpen
        return {"enum": values}
    kind, choices = schema.get("type"), schema.get("anyOf") or schema.get("oneOf")
    if choices and "properties" in schema:
        raise TooOpen
    if not choices and isinstance(kind, list):
        choices = [schema | {"type": name} for name in kind]
    if choices:
        used["unions"] += 1
        return {"anyOf": [shape_of(choice, used) for choice in choices]}
    if kind == "array":
        return {"type": kind, "items": shape_of(schema.get("items"), used)}
    if kind == "object":
        parts, required = schema.get("properties", {}), schema.get("required", [])
        is_open = schema.get("additionalProperties", not parts) is not False
        if is_open or not parts.keys() >= set(required):
            raise TooOpen
        used["optional"] += len(parts.keys() - set(required))
        shapes = {name: shape_of(part, used) for name, part in parts.items()}
        closed = {"required": required, "additionalProperties": False}
        return {"type": kind, "properties": shapes, **closed}
    if not kind:
        raise TooOpen
    return {"type": kind}


def exactly(**properties: Json) -> Json:
    """An object with all of these and no others, as the strictest servers want it."""
    shape = {"properties": properties, "required": list(properties)}
    return {"type": "object", **shape, "additionalProperties": False}
