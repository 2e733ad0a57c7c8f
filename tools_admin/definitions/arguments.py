"""From what the model wrote to arguments that fit the tool, or to an error it can act on."""

from contextlib import suppress
from decimal import Decimal
from itertools import chain, repeat
from typing import Any

from jsonschema import ValidationError

from audit.lib.text import map_strings, storable, to_json
from tools_admin.definitions import names, schemas, validator
from tools_admin.definitions.tool_and_agent import Definition, Schema
from tools_admin.lib import json_input, patterns

MAX_LENGTH = 200_000
PROBLEMS_SHOWN = 10
LIMITS = {
    "type": "must be of type {}",
    "enum": "must be one of {}",
    "const": "must be {}",
    "pattern": "must match the pattern {}",
    "format": "must be in the format {}",
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be greater than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have at least {} characters",
    "maxLength": "must have at most {} characters",
    "minItems": "must have at least {} items",
    "maxItems": "must have at most {} items",
    "uniqueItems": "must not repeat an item",
}


class BadArguments(Exception):
    """`kind` is the same for the same mistake, whichever wrong value was tried."""

    def __init__(self, message: str, kind: str) -> None:
        super().__init__(message)
        self.kind = kind


def parse(text: str) -> dict[str, Any]:
    """Broken JSON is never repaired: a sum that stops at 12 may have been 1200."""
    if len(text) > MAX_LENGTH:
        raise BadArguments(f"The arguments are longer than {MAX_LENGTH:,} characters.", "length")
    try:
        value = json_input.parse(text.strip() or "{}")
        if isinstance(value, str):  # Some servers encode the object twice.
            value = json_input.parse(value.strip() or "{}")
    except ValueError as error:
        raise BadArguments(
            f"The arguments are not one valid JSON object: {error}.", "json"
        ) from None
    if not isinstance(value, dict | None):
        raise BadArguments("The arguments must be one JSON object.", "json")
    return map_strings(value or {}, storable)


@validator.time_limit()
def validated(definition: Definition, given: dict[str, Any]) -> dict[str, Any]:
    schema = definition.offered_parameters
    properties = schema["properties"]
    arguments = converted(schema, with_own_names(definition, given))
    # A rule must see the value that will be used, so its default is filled in here.
    for name in (name for rule in definition.rules for name in rule.arguments):
        if "default" in properties[name]:
            arguments.setdefault(name, properties[name]["default"])

    takes_any = schema.get("additionalProperties", False) or schema.get("patternProperties")
    # Some frameworks match names without regard to case.
    taken = {name.casefold() for name in definition.argument_names}
    taken |= {alias.casefold() for alias in definition.aliases.values()}
    unknown = [
        name
        for name in arguments
        if name not in properties and (not takes_any or name.casefold() in taken)
    ]
    if unknown:
        allowed = ", ".join(definition.model_parameters["properties"])
        raise BadArguments(
            f"There is no argument called {shortened(unknown[0])}. "
            f"Allowed arguments: {allowed or 'none'}.",
            "unknown argument",
        )
    if errors := schemas.violations(schema, arguments)[:PROBLEMS_SHOWN]:
        message = " ".join(dict.fromkeys(explain(error, definition) for error in errors))
        raise BadArguments(message, str(sorted({str(list(e.schema_path)) for e in errors})))
    return arguments


def with_own_names(definition: Definition, given: dict[str, Any]) -> dict[str, Any]:
    """From the names that the model knows to the tool's own, which are taken too."""
    own = {alias: name for name, alias in definition.aliases.items() if name not in given}
    return {own.get(name, name): value for name, value in given.items()}


def converted(schema: Any, value: Any) -> Any:
    """Read "5" as 5 and the like, where the schema allows no other reading and nothing is lost."""
    if not isinstance(schema, dict) or validator.is_out_of_time():  # Validation then refuses it.
        return value
    types = schemas.types_of(schema)
    if isinstance(value, str) and types and "string" not in types:
        with suppress(ValueError):
            meant = map_strings(json_input.parse(value), storable)
            if meant is not None and not schemas.violations({"type": [*types]}, meant):
                value = meant
    if isinstance(value, float) and value.is_integer() and types - {"null"} == {"integer"}:
        return whole(value)
    if isinstance(value, list):
        parts = chain(schema.get("prefixItems", []), repeat(schema.get("items")))
        value = list(map(converted, parts, value))
    elif isinstance(value, dict):
        others = None if "patternProperties" in schema else schema.get("additionalProperties")
        value = {
            name: converted(schema.get("properties", {}).get(name, others), item)
            for name, item in value.items()
            if not means_left_out(schema, name, item)
        }
    for part in schema.get("allOf", []):
        value = converted(part, value)
    choices = schema.get("anyOf") or schema.get("oneOf")
    return converted_for_one_of(choices, value) if choices else value


def converted_for_one_of(choices: list[Any], value: Any) -> Any:
    """A value that fits a choice as it is, or could be read in two ways, stays as it is."""
    others = [choice for choice in choices if schemas.types_of(choice) != {"null"}]
    if len(others) == 1:
        return converted(others[0], value)
    try:
        if any(schemas.fits(choice, value) for choice in choices):
            return value
        readings = {
            validator.identity(meant): meant
            for choice in others
            if schemas.fits(choice, meant := converted(choice, value))
        }
    except patterns.Undecided:
        return value
    return readings.popitem()[1] if len(readings) == 1 else value


def whole(number: float) -> int:
    """As written: `int` would give the nearest binary number, which for 1e23 ends in 1611392."""
    return int(Decimal(repr(number)))


def means_left_out(schema: Schema, name: str, value: Any) -> bool:
    if value is not None or name in schema.get("required", []):
        return False
    return bool(schemas.violations(schema.get("properties", {}).get(name, {}), None))


def explain(error: ValidationError, definition: Definition) -> str:
    """Which argument is wrong, why, and what is allowed."""
    if error.message == schemas.TOO_SLOW:
        return "The arguments took too long to check. Give shorter or fewer values."
    path = [str(step) for step in error.absolute_path]
    keyword, limit, schema = str(error.validator), error.validator_value, error.schema
    aliases = definition.aliases

    def dotted(steps: list[str]) -> str:
        return ".".join([aliases.get(step, step) for step in steps[:1]] + steps[1:])

    if keyword == "required" and isinstance(limit, list) and isinstance(error.instance, dict):
        missing = [dotted([*path, name]) for name in limit if name not in error.instance]
        return f"Required but missing: {', '.join(missing)}."
    name = dotted(path) or "The arguments"
    # A value that is cut short would slip past the log's masking.
    is_sensitive = path[0] in definition.sensitive if path else definition.sensitive
    given = "" if is_sensitive else f", but was {shortened(error.instance)}"
    if keyword not in LIMITS:
        shown = schema if path else names.renamed(schema, aliases)
        allowed = to_json(schemas.without(schemas.WORDING, shown))
        return f"{name} must fit the schema {allowed}{given}."
    rule = LIMITS[keyword].format(limit if isinstance(limit, str) else to_json(limit))
    return f"{name} {rule}{given}."


def shortened(value: Any) -> str:
    text = to_json(value)
    return text if len(text) <= 80 else text[:79] + "…"


def canonical(definition: Definition, arguments: dict[str, Any]) -> Any:
    """Equal for calls that mean the same: 10 and 10.0, or a default written out and left out."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: plain(item) for name, item in value.items()}
        if isinstance(value, list):
            return [plain(item) for item in value]
        return whole(value) if isinstance(value, float) and value.is_integer() else value

    properties = definition.offered_parameters["properties"]
    defaults = {name: part["default"] for name, part in properties.items() if "default" in part}
    return plain(defaults | arguments)
