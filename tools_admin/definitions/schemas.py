"""Working with JSON Schema."""

import json
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import cache, lru_cache
from itertools import islice
from typing import Any

from django.utils.translation import gettext
from jsonschema import FormatChecker, ValidationError
from jsonschema_specifications import REGISTRY as SPECIFICATIONS
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from audit.lib.text import from_json, to_json
from tools_admin.definitions import drafts, validator
from tools_admin.definitions.tool_and_agent import Schema
from tools_admin.definitions.validator import Validator
from tools_admin.exceptions import CatalogError
from tools_admin.lib import patterns
from tools_admin.lib.pattern_syntax import BadPattern

MAX_DEPTH = 32
MAX_PARTS = 10_000
MAX_VIOLATIONS = 100
TOO_SLOW = "took too long to check against the schema"
WORDING = {"description", "title", "examples", "example", "$comment"}

NUMERIC = {"number", "integer"}
COUNTS = ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"]
BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]
NUMBERS = {*COUNTS, *BOUNDS}
APPLIES_TO = {
    **dict.fromkeys(BOUNDS, NUMERIC),
    **{word: {"string"} for word in ["pattern", "minLength", "maxLength"]},
    **{word: {"array"} for word in ["minItems", "maxItems", "items", "contains"]},
}

NAMED_PARTS = {"properties", "patternProperties", "dependentSchemas"}
LISTED_PARTS = {"allOf", "anyOf", "oneOf", "prefixItems"}
SINGLE_PARTS = {"items", "additionalProperties", "contains", "propertyNames", "not"}
SINGLE_PARTS |= {"if", "then", "else", "unevaluatedItems", "unevaluatedProperties"}
KEYWORDS = {*Validator.VALIDATORS, *WORDING, *SINGLE_PARTS, "default", "nullable", "id"}
KEYWORDS |= {"minContains", "maxContains", "$defs", "$id", "$schema", *drafts.KEYWORDS}
TYPES = {"string", "number", "integer", "boolean", "array", "object", "null"}


def violations(schema: Schema, value: Any) -> list[ValidationError]:
    """The first ways in which a value breaks a schema. One that is too slow to check breaks it.

    Where not fitting is what lets something through, as with a rule that denies, use `fits`.
    """
    try:
        with validator.time_limit():
            return list(islice(errors_in(schema, value), MAX_VIOLATIONS))
    except patterns.Undecided:
        return [ValidationError(TOO_SLOW, instance=value, schema=schema)]


def fits(schema: Schema, value: Any) -> bool:
    """Raise `patterns.Undecided` if that cannot be told in time."""
    with validator.time_limit():
        return next(errors_in(schema, value), None) is None


def unmatched_patterns(schema: Schema, value: Any) -> list[ValidationError]:
    """The violations that are about patterns, for a value that another validator sees next."""

    def is_unmatched(error: ValidationError) -> bool:
        return error.validator == "pattern" or any(map(is_unmatched, error.context))

    errors = violations(schema, value)
    is_unfinished = len(errors) == MAX_VIOLATIONS or (errors and errors[0].message == TOO_SLOW)
    return errors if is_unfinished else list(filter(is_unmatched, errors))


def errors_in(schema: Schema, value: Any) -> Iterator[ValidationError]:
    return checker_of(to_json(schema)).iter_errors(value)


@lru_cache(maxsize=256)
def checker_of(text: str) -> Any:
    # Naming a dialect would bring back the library's own keywords.
    schema = without({"$schema", "$id"}, from_json(text))
    # The empty registry keeps the validator from fetching a `$ref` over the network.
    return Validator(schema, registry=Registry(), format_checker=validator.FORMATS)


def types_of(schema: Any) -> set[str]:
    """The types that a schema names. Empty if it names none."""
    if not isinstance(schema, dict):
        return set()
    if "type" in schema:
        return {schema["type"]} if isinstance(schema["type"], str) else set(schema["type"])
    choices = [types_of(choice) for choice in schema.get("anyOf") or schema.get("oneOf", [])]
    return set().union(*choices) if all(choices) else set()


def holder_of_values(part: Schema) -> Schema:
    """Where a parameter's enum goes: on itself or, for a list, on its items."""
    items = part.get("items")
    return items if "array" in types_of(part) and isinstance(items, dict) else part


def map_parts(schema: Schema, change: Callable[[Any], Any]) -> Schema:
    """Apply `change` to the schemas directly inside this one, and not to data such as defaults."""
    changed = dict(schema)
    for keyword, part in schema.items():
        if keyword in NAMED_PARTS:
            changed[keyword] = {name: change(inner) for name, inner in part.items()}
        elif keyword in LISTED_PARTS:
            changed[keyword] = [change(inner) for inner in part]
        elif keyword in SINGLE_PARTS:
            changed[keyword] = change(part)
    return changed


def without(keywords: set[str], schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    kept = {keyword: part for keyword, part in schema.items() if keyword not in keywords}
    return map_parts(kept, lambda part: without(keywords, part))


def upgraded(schema: Any) -> Any:
    """A schema of any draft in 2020-12, for `check` to read. It may be malformed."""
    if not isinstance(schema, dict):
        return schema
    new = drafts.upgraded(schema)
    for keyword, part in new.items():
        if keyword in {*NAMED_PARTS, "$defs", "definitions"} and isinstance(part, dict):
            new[keyword] = {name: upgraded(inner) for name, inner in part.items()}
        elif keyword in LISTED_PARTS and isinstance(part, list):
            new[keyword] = [upgraded(inner) for inner in part]
        elif keyword in SINGLE_PARTS:
            new[keyword] = upgraded(part)
    return new


def check(schema: Any, place: str) -> None:
    """Part by part, because checking is slow and the parts of an API's schemas repeat."""
    own = dict(schema) if isinstance(schema, dict) else schema
    if isinstance(own, dict):
        if isinstance(own.get("description"), str):
            del own["description"]
        if isinstance(own.get("properties"), dict):
            for name, part in own.pop("properties").items():
                check(part, f"{place}.properties.{name}")
        if own.get("anyOf") and isinstance(own["anyOf"], list):
            for number, part in enumerate(own.pop("anyOf")):
                check(part, f"{place}.anyOf.{number}")
        if "items" in own:
            check(own.pop("items"), f"{place}.items")
    if problem := problem_in(json.dumps(own)):
        where, message = problem
        raise CatalogError(
            gettext("%(place)s: not valid JSON Schema (%(message)s)")
            % {"place": ".".join([place, *where]), "message": message}
        )


@lru_cache(maxsize=1024)
def problem_in(schema_text: str) -> tuple[list[str], str] | None:
    try:
        error = next(schema_checker().iter_errors(json.loads(schema_text)), None)
    except RecursionError:
        return [], "it is too deep"
    if not error:
        return None
    cause = f": {error.cause}" if error.cause else ""
    return list(map(str, error.path)), error.message + cause


@cache
def schema_checker() -> Any:
    """JSON Schema's own schema, without the `$schema` that would bring back the slow keywords."""
    resources = {
        uri: DRAFT202012.create_resource(without({"$schema"}, SPECIFICATIONS.contents(uri)))
        for uri in SPECIFICATIONS
        if "2020-12" in uri
    }
    formats = FormatChecker([])
    formats.checks("regex", raises=BadPattern)(
        lambda value: not isinstance(value, str) or bool(patterns.backtracking(value))
    )
    return validator.SchemaValidator(
        resources[Validator.META_SCHEMA["$id"]].contents,
        registry=Registry().with_resources(resources.items()).crawl(),
        format_checker=formats,
    )


def near_miss(keyword: str) -> str:
    """What to say of a word that is nearly a keyword. Empty for any other."""
    if keyword in KEYWORDS or keyword.startswith("x-"):
        return ""
    if not (close := get_close_matches(keyword, KEYWORDS, n=1, cutoff=0.75)):
        return ""
    names = {"keyword": keyword, "close": close[0]}
    return gettext("%(keyword)s is not known; did you mean %(close)s?") % names


def referred_to(root: Schema, reference: str, place: str) -> Schema:
    """The part of `root` that a `$ref` points at. Nothing is fetched."""
    resolver = Registry().with_resource("", Resource.opaque(root)).resolver()
    try:
        target = resolver.lookup(reference).contents
    except (Unresolvable, TypeError, ValueError):
        target = None
    if not isinstance(target, dict):
        raise CatalogError(
            gettext("%(place)s: %(reference)s is not in this schema")
            % {"place": place, "reference": reference}
        )
    check(upgraded(target), f"{place}: {reference}")  # It can be under any key.
    return target


def normalised(root: Schema, place: str = "parameters") -> Schema:
    """A tool's parameters in the form that providers accept, so one tool cannot fail them all."""
    check(upgraded(root), place)
    target_of = cache(lambda reference: drafts.upgraded(referred_to(root, reference, place)))
    parts = 0

    def expand(schema: Any, depth: int) -> Any:
        nonlocal parts
        parts += 1
        if depth > MAX_DEPTH or parts > MAX_PARTS:
            raise CatalogError(
                gettext("%(place)s: circular, or past %(max_depth)s levels or %(max_parts)s parts")
                % {"place": place, "max_depth": MAX_DEPTH, "max_parts": f"{MAX_PARTS:,}"}
            )
        if not isinstance(schema, dict):
            return schema
        schema = drafts.upgraded(schema)
        own = {k: v for k, v in schema.items() if k not in {"$ref", "$defs", "definitions"}}
        if "$dynamicRef" in schema:  # It cannot be written out, and would fail at each call.
            raise CatalogError(
                gettext("%(place)s: not valid JSON Schema (%(message)s)")
                % {"place": place, "message": "write $ref in place of $dynamicRef"}
            )
        if "$ref" in schema:
            target = target_of(schema["$ref"])
            clashes = {key for key in own.keys() & target.keys() if own[key] != target[key]}
            if clashes - WORDING - {"default"}:  # Both have to hold.
                return expand(own | {"allOf": [target, *own.get("allOf", [])]}, depth + 1)
            return expand(target | own, depth + 1)
        # A choice between a list and something else has its items on that choice.
        if types_of(own) == {"array"} or ("type" in own and "array" in types_of(own)):
            own.setdefault("items", {})
        return map_parts(own, lambda part: expand(part, depth + 1))

    schema = {"type": "object", **expand(root, 0)}
    schema.setdefault("properties", {})
    if schema["type"] != "object" or schema.keys() & {"anyOf", "oneOf", "allOf", "not", "enum"}:
        raise CatalogError(
            gettext("%s: the top level must be a plain object with properties") % place
        )
    for name, part in schema["properties"].items():
        if not isinstance(part, dict):
            raise CatalogError(
                gettext("%(place)s.properties.%(name)s: expected keys such as type")
                % {"place": place, "name": name}
            )
    return schema
