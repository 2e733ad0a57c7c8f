"""From what the model wrote to arguments that fit the tool, or to an error it can act on."""

from contextlib import suppress
from decimal import Decimal
from itertools import chain, repeat
from typing import Any

from django.utils import translation
from django.utils.functional import Promise, lazy
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from jsonschema import ValidationError

from audit.lib.text import map_strings, storable, to_json
from tools_admin.definitions import names, schemas, validator
from tools_admin.definitions.tool_and_agent import Definition, Schema
from tools_admin.lib import json_input, patterns

MAX_LENGTH = 200_000
PROBLEMS_SHOWN = 10
LIMITS = {
    "type": _("{name} must be of type {limit}"),
    "enum": _("{name} must be one of {limit}"),
    "const": _("{name} must be {limit}"),
    "pattern": _("{name} must match the pattern {limit}"),
    "format": _("{name} must be in the format {limit}"),
    "minimum": _("{name} must be at least {limit}"),
    "maximum": _("{name} must be at most {limit}"),
    "exclusiveMinimum": _("{name} must be greater than {limit}"),
    "exclusiveMaximum": _("{name} must be less than {limit}"),
    "multipleOf": _("{name} must be a multiple of {limit}"),
    "minLength": _("{name} must have at least {limit} characters"),
    "maxLength": _("{name} must have at most {limit} characters"),
    "minItems": _("{name} must have at least {limit} items"),
    "maxItems": _("{name} must have at most {limit} items"),
    "uniqueItems": _("{name} must not repeat an item"),
}
TOOK_TOO_LONG = _("The arguments took too long to check. Give shorter or fewer values.")
OTHER_LIMIT = _("{name} must fit the schema {limit}")


class BadArguments(Exception):
    """Its own text is English, for the model and the log. People are shown `translated`.

    `kind` is the same for the same mistake, whichever wrong value was tried.
    """

    def __init__(self, message: str | Promise, kind: str) -> None:
        with translation.override(None):
            super().__init__(str(message))
        self.message, self.kind = message, kind

    @property
    def translated(self) -> str:
        return str(self.message)


def parse(text: str) -> dict[str, Any]:
    """Broken JSON is never repaired: a sum that stops at 12 may have been 1200."""
    if len(text) > MAX_LENGTH:
        too_long = _("The arguments are longer than {most} characters.")
        raise BadArguments(format_lazy(too_long, most=f"{MAX_LENGTH:,}"), "length")
    try:
        value = json_input.parse(text.strip() or "{}")
        if isinstance(value, str):  # Some servers encode the object twice.
            value = json_input.parse(value.strip() or "{}")
    except ValueError as error:
        broken = _("The arguments are not one valid JSON object: {why}.")
        raise BadArguments(format_lazy(broken, why=str(error)), "json") from None
    if not isinstance(value, dict | None):
        raise BadArguments(_("The arguments must be one JSON object."), "json")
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
        wording = (
            _("There is no argument called {name}. Allowed arguments: {allowed}.")
            if allowed
            else _("There is no argument called {name}. Allowed arguments: none.")
        )
        message = format_lazy(wording, name=shortened(unknown[0]), allowed=allowed)
        raise BadArguments(message, "unknown argument")
    if errors := schemas.violations(schema, arguments)[:PROBLEMS_SHOWN]:
        explained = lazy(explain_all, str)(errors, definition)
        raise BadArguments(explained, str(sorted({str(list(e.schema_path)) for e in errors})))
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


def explain_all(errors: list[ValidationError], definition: Definition) -> str:
    return " ".join(dict.fromkeys(explain(error, definition) for error in errors))


def explain(error: ValidationError, definition: Definition) -> str:
    """Which argument is wrong, why, and what is allowed."""
    if error.message == schemas.TOO_SLOW:
        return str(TOOK_TOO_LONG)
    path = [str(step) for step in error.absolute_path]
    keyword, limit, schema = str(error.validator), error.validator_value, error.schema
    aliases = definition.aliases

    def dotted(steps: list[str]) -> str:
        return ".".join([aliases.get(step, step) for step in steps[:1]] + steps[1:])

    if keyword == "required" and isinstance(limit, list) and isinstance(error.instance, dict):
        missing = [dotted([*path, name]) for name in limit if name not in error.instance]
        return _("Required but missing: {names}.").format(names=", ".join(missing))
    if keyword not in LIMITS:
        limit = schemas.without(schemas.WORDING, schema if path else names.renamed(schema, aliases))
    problem = LIMITS.get(keyword, OTHER_LIMIT).format(
        name=dotted(path) or _("The arguments"),
        limit=limit if isinstance(limit, str) else to_json(limit),
    )
    # A value that is cut short would slip past the log's masking.
    is_sensitive = path[0] in definition.sensitive if path else definition.sensitive
    if is_sensitive:
        return f"{problem}."
    return _("{problem}, but was {given}.").format(problem=problem, given=shortened(error.instance))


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
