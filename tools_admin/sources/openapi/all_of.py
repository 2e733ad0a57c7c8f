"""Bringing a schema's `$ref` and `allOf` together into one schema, a level at a time."""

from typing import Any

from tools_admin.sources.openapi.refs import Node, Spec, listed, mapping, string

TIGHTER = {
    **dict.fromkeys(["minimum", "minLength", "minItems"], max),
    **dict.fromkeys(["maximum", "maxLength", "maxItems"], min),
}


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def choices_of(schema: Node) -> list[Any]:
    return listed(schema.get("oneOf")) or listed(schema.get("anyOf"))


def combined(first: Node, second: Node) -> Node:
    both = first | second
    for keyword in first.keys() & second.keys():
        one, other = first[keyword], second[keyword]
        if one is other:
            continue
        if keyword == "properties":
            one, other = mapping(one), mapping(other)
            shared = {name: {"allOf": [one[name], other[name]]} for name in one if name in other}
            both[keyword] = one | other | shared
        elif keyword == "items":
            both[keyword] = {"allOf": [one, other]}
        elif keyword == "required":
            both[keyword] = list(dict.fromkeys(map(string, listed(one) + listed(other))))
        elif keyword == "enum":
            both[keyword] = [value for value in listed(other) if value in listed(one)] or other
        elif keyword in TIGHTER and is_number(one) and is_number(other):
            both[keyword] = TIGHTER[keyword](one, other)
    return both


class Merger:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.known: dict[str, Node] = {}

    def merged(self, value: Any) -> Node:
        schema = mapping(value)
        result = self.referred(schema["$ref"]) if "$ref" in schema else {}
        for part in listed(schema.get("allOf")):
            result = combined(result, self.merged(part))
        return combined(result, {k: v for k, v in schema.items() if k not in {"$ref", "allOf"}})

    def referred(self, reference: Any) -> Node:
        target = self.spec.target(reference)
        if reference not in self.known:
            # A schema that includes itself adds nothing the second time.
            self.known[reference] = {}
            try:
                result = self.merged(target)
            finally:
                del self.known[reference]
            self.known[reference] = result
        return self.known[reference]

    def flat(self, value: Any) -> Node:
        """Also fold the variants of an object into it, as properties that may be left out."""
        schema = self.merged(value)
        own = mapping(schema.get("properties"))
        if not (own and choices_of(schema)):
            return schema
        variants: dict[str, list[Any]] = {}
        for choice in choices_of(schema):
            for name, part in mapping(self.merged(choice).get("properties")).items():
                variants.setdefault(name, []).append(part)
        extra = {
            name: parts[0] if len(parts) == 1 else {"anyOf": parts}
            for name, parts in variants.items()
            if name not in own
        }
        rest = {key: item for key, item in schema.items() if key not in {"oneOf", "anyOf"}}
        return rest | {"properties": own | extra}

    def writable(self, schema: Node) -> Node:
        """The properties that a request may carry."""
        properties = mapping(schema.get("properties")).items()
        return {
            name: part
            for name, part in properties
            if part is not False and self.merged(part).get("readOnly") is not True
        }
