"""Answers that must be an object, under a JSON Schema that an API caller gave."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any

from django.utils.translation import gettext_noop
from jsonschema import ValidationError, validators
from pydantic_core import SchemaError, SchemaValidator, core_schema
from referencing import Registry

from audit.text import map_strings, storable, to_json
from chat.llm.protocol import AssistantMessage, ModelError, Note, Reply, Request
from chat.models import Turn
from chat.refusals import Invalid
from tools_admin import json_input, schemas
from tools_admin.definition import Schema
from tools_admin.errors import CatalogError

MAX_SCHEMA_LENGTH = 50_000
PROBLEMS_SHOWN = 5
PROBLEM_LENGTH = 300
# With any of these, a small schema can take hours to check.
SLOW_KEYWORDS = {"patternProperties", "unevaluatedProperties", "unevaluatedItems", "$dynamicRef"}
# These are of older drafts, and would silently check nothing.
OLD_KEYWORDS = {"dependencies", "additionalItems", "$recursiveRef"}
FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
MISFIT = gettext_noop("The model's answer did not fit the schema.")


@lru_cache(maxsize=256)
def matcher(regex: str) -> SchemaValidator:
    """Pydantic's engine takes linear time, which a pattern from any user has to."""
    return SchemaValidator(core_schema.str_schema(pattern=regex, regex_engine="rust-regex"))


def pattern(_: Any, regex: str, value: Any, schema: Schema) -> Iterator[ValidationError]:
    if isinstance(value, str) and not matcher(regex).isinstance_python(value):
        yield ValidationError(f"{value!r} does not match {regex!r}")


Validator = validators.extend(schemas.Validator, {"pattern": pattern})


def checked(schema: Schema) -> Schema:
    try:
        json_input.check_depth(schema)
        text = to_json(schema)
        if len(text) > MAX_SCHEMA_LENGTH:
            raise ValueError(f"longer than {MAX_SCHEMA_LENGTH:,} characters")
        schema = schemas.normalised(map_strings(json_input.parse(text), storable), "schema")
        if len(to_json(schema)) > MAX_SCHEMA_LENGTH:
            raise ValueError(f"longer than {MAX_SCHEMA_LENGTH:,} characters with $refs filled in")
        check_keywords(schema)
    except CatalogError as error:
        raise Invalid(f"{error}.") from None
    except ValueError as error:
        raise Invalid(f"schema: {error}.") from None
    # Naming a dialect would bring back the stock validator.
    return schemas.without({"$schema", "$id"}, schema)


def check_keywords(schema: Any) -> None:
    if not isinstance(schema, dict):
        return
    if refused := schema.keys() & (SLOW_KEYWORDS | OLD_KEYWORDS):
        raise ValueError(f"{min(refused)} is not supported")
    try:
        matcher(schema.get("pattern", ""))
    except SchemaError:
        raise ValueError("a pattern cannot look around, refer back or be huge") from None
    schemas.map_parts(schema, check_keywords)


def request_for(turn: Turn, plain: Request) -> Request:
    history = list(plain.history)
    if turn.misfit:
        advice = f"That does not fit the schema: {turn.misfit['problem']} Answer again."
        history += [AssistantMessage(turn.misfit["answer"]), Note(advice)]
    return replace(plain, history=history, schema=turn.schema)


def examine(turn: Turn, reply: Reply) -> tuple[Any, ModelError | None]:
    data, problem = None, "There are no tools to call."
    if not reply.calls:
        data, problem = read(reply.text.strip(), turn.schema or {})
    if not problem:
        return data, None
    turn.misfit = {"answer": reply.text, "problem": problem}
    return None, ModelError(MISFIT, "mistake", said=problem)


def read(text: str, schema: Schema) -> tuple[Any, str]:
    try:
        data = json_input.parse(found[1] if (found := FENCED.fullmatch(text)) else text)
    except ValueError as error:
        return None, f"It is not one JSON object: {error}."
    data = map_strings(data, storable)
    checker = Validator(schema, registry=Registry(), format_checker=schemas.FORMATS)
    errors = islice(checker.iter_errors(data), PROBLEMS_SHOWN)
    return data, " ".join(f"{error.json_path}: {brief(error)}." for error in errors)


def brief(error: ValidationError) -> str:
    """A long message is replaced, not cut: half of a sensitive value would slip past masking."""
    is_short = len(error.message) <= PROBLEM_LENGTH
    return error.message if is_short else f"does not satisfy {error.validator}"
