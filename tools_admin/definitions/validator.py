"""Checking a value against a schema, in bounded time.

The keywords here replace those of `jsonschema` that use Python's `re` or take quadratic time.
"""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from fractions import Fraction
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators

from tools_admin.definitions.tool_and_agent import Schema
from tools_admin.lib import patterns

# Seconds of processor time for all the checks of one call.
ALL_CHECKS = 2
ENUM_SHOWN = 50
EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
ASCII_FORMATS = {"date", "time", "date-time", "uuid"}

Errors = Iterator[ValidationError]


@dataclass
class Checking:
    deadline: float
    # By the id of each enum met so far: the list, which keeps that id in use, and its members.
    enums: dict[int, tuple[list[Any], set[Hashable]]] = field(default_factory=dict)


checking: ContextVar[Checking | None] = ContextVar("checking", default=None)


@contextmanager
def time_limit() -> Iterator[None]:
    """The checks made inside share one call's time. Of nested limits, the outermost counts."""
    token = checking.set(checking.get() or Checking(time.thread_time() + ALL_CHECKS))
    try:
        with patterns.time_limit():
            yield
    finally:
        checking.reset(token)


def is_out_of_time() -> bool:
    current = checking.get()
    return bool(current and time.thread_time() > current.deadline)


def check_time() -> None:
    if is_out_of_time():
        raise patterns.Undecided


def timed(keyword: Callable[..., Any]) -> Callable[..., Any]:
    def check(checker: Any, operand: Any, value: Any, schema: Schema) -> Errors:
        check_time()
        for error in keyword(checker, operand, value, schema) or ():
            check_time()
            yield error

    return check


def identity(value: Any) -> Hashable:
    """Equal for values that JSON Schema holds equal: 1 and 1.0, but not 1 and true."""
    if isinstance(value, dict):
        return frozenset((name, identity(item)) for name, item in value.items())
    if isinstance(value, list):
        return ("list", *map(identity, value))
    if value is None or isinstance(value, str | bool):
        return value
    # As text, because numbers can be chosen to share one hash.
    return "number", str(EXACT.normalize(Decimal(str(value or 0))))


def unique_items(checker: Any, wanted: bool, value: Any, schema: Schema) -> Errors:
    if wanted and checker.is_type(value, "array") and len(set(map(identity, value))) < len(value):
        yield ValidationError(f"{value!r} has non-unique elements")


def enum(_: Any, allowed: list[Any], value: Any, schema: Schema) -> Errors:
    known = current.enums if (current := checking.get()) else {}
    if id(allowed) not in known:
        known[id(allowed)] = allowed, set(map(identity, allowed))
    if identity(value) not in known[id(allowed)][1]:
        shown = f"the {len(allowed)} allowed values" if len(allowed) > ENUM_SHOWN else allowed
        yield ValidationError(f"{value!r} is not one of {shown}")


def multiple_of(checker: Any, step: float, value: Any, schema: Schema) -> Errors:
    """In binary floating point, 19.99 is not a multiple of 0.01."""
    if checker.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step}")


def pattern(_: Any, wanted: str, value: Any, schema: Schema) -> Errors:
    if isinstance(value, str) and not patterns.search(wanted, value):
        yield ValidationError(f"{value!r} does not match {wanted!r}")


def pattern_properties(checker: Any, parts: Schema, value: Any, schema: Schema) -> Errors:
    if checker.is_type(value, "object"):
        for wanted, part in parts.items():
            for name in (name for name in value if patterns.search(wanted, name)):
                yield from checker.descend(value[name], part, path=name, schema_path=wanted)


def unlisted(value: dict[str, Any], schema: Schema) -> list[str]:
    return [
        name
        for name in value
        if name not in schema.get("properties", {})
        and not any(patterns.search(one, name) for one in schema.get("patternProperties", {}))
    ]


def others(checker: Any, part: Any, value: Any, places: list[Any]) -> Errors:
    """Hold the properties or items that nothing else has described to `part`."""
    if part is False and places:
        yield ValidationError(f"{', '.join(map(repr, places))}: not allowed here")
    else:
        for place in places:
            yield from checker.descend(value[place], part, path=place)


def additional_properties(checker: Any, part: Any, value: Any, schema: Schema) -> Errors:
    if checker.is_type(value, "object"):
        yield from others(checker, part, value, unlisted(value, schema))


def holds(checker: Any, part: Any, value: Any) -> bool:
    check_time()
    return next(checker.descend(value, part), None) is None


def applied_in_place(checker: Any, schema: Schema, value: Any) -> Iterator[Schema]:
    """The schemas inside this one that describe the same value, and that it fits."""
    inner = [*schema.get("allOf", []), *schema.get("anyOf", []), *schema.get("oneOf", [])]
    if isinstance(value, dict):
        inner += [one for name, one in schema.get("dependentSchemas", {}).items() if name in value]
    if "if" in schema:
        branches = ["if", "then"] if holds(checker, schema["if"], value) else ["else"]
        inner += map(schema.get, branches)
    for part in inner:
        if isinstance(part, dict) and holds(checker, part, value):
            yield part
            yield from applied_in_place(checker, part, value)


def unevaluated_properties(checker: Any, part: Any, value: Any, schema: Schema) -> Errors:
    if not checker.is_type(value, "object"):
        return
    left = value
    for one in [schema, *applied_in_place(checker, schema, value)]:
        if "additionalProperties" in one or (one is not schema and "unevaluatedProperties" in one):
            return
        check_time()
        left = dict.fromkeys(unlisted(left, one))
    yield from others(checker, part, value, list(left))


def unevaluated_items(checker: Any, part: Any, value: Any, schema: Schema) -> Errors:
    if not checker.is_type(value, "array"):
        return
    left = list(range(len(value)))
    for one in [schema, *applied_in_place(checker, schema, value)]:
        if "items" in one or (one is not schema and "unevaluatedItems" in one):
            return
        check_time()
        left = [index for index in left if index >= len(one.get("prefixItems", []))]
        if "contains" in one:
            left = [index for index in left if not holds(checker, one["contains"], value[index])]
    yield from others(checker, part, value, left)


def format_(checker: Any, name: str, value: Any, schema: Schema) -> Errors:
    """The library's checks let a final newline through, and the digits of other scripts."""
    is_plain = not isinstance(value, str) or (value.isascii() and value.isprintable())
    if name in ASCII_FORMATS and not is_plain:
        yield ValidationError(f"{value!r} is not a {name!r}")
    else:
        yield from Draft202012Validator.VALIDATORS["format"](checker, name, value, schema)


KEYWORDS = {
    **Draft202012Validator.VALIDATORS,
    "additionalProperties": additional_properties,
    "enum": enum,
    "format": format_,
    "multipleOf": multiple_of,
    "pattern": pattern,
    "patternProperties": pattern_properties,
    "unevaluatedItems": unevaluated_items,
    "unevaluatedProperties": unevaluated_properties,
    "uniqueItems": unique_items,
}
Validator = validators.extend(
    Draft202012Validator, {name: timed(keyword) for name, keyword in KEYWORDS.items()}
)
# For checking schemas, whose size has a limit of its own.
SchemaValidator = validators.extend(Draft202012Validator, {"uniqueItems": unique_items})

# Not "regex": a pattern that a model wrote is only text to us, and is never compiled.
FORMATS = FormatChecker([])
FORMATS.checkers = {k: v for k, v in Validator.FORMAT_CHECKER.checkers.items() if k != "regex"}
