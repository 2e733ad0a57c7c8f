"""Answers that must be an object, under a JSON Schema that an API caller gave."""

import re
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext_noop
from jsonschema import ValidationError

from audit.lib.text import map_strings, storable, to_json
from chat.exceptions import Invalid
from chat.llm.protocol import AssistantMessage, ModelError, Note, Reply, Request
from chat.models import Turn
from tools_admin.definitions import schemas
from tools_admin.definitions.tool_and_agent import Schema
from tools_admin.exceptions import CatalogError
from tools_admin.files import schema_typos
from tools_admin.lib import json_input

MAX_SCHEMA_LENGTH = 50_000
PROBLEMS_SHOWN = 5
PROBLEM_LENGTH = 300
FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
MISFIT = gettext_noop("The model's answer did not fit the schema.")


def checked(schema: Schema) -> Schema:
    try:
        json_input.check_depth(schema)
        text = to_json(schema)
        if len(text) > MAX_SCHEMA_LENGTH:
            raise ValueError(f"longer than {MAX_SCHEMA_LENGTH:,} characters")
        schema = schemas.normalised(map_strings(json_input.parse(text), storable), "schema")
        if len(to_json(schema)) > MAX_SCHEMA_LENGTH:
            raise ValueError(f"longer than {MAX_SCHEMA_LENGTH:,} characters with $refs filled in")
        schema_typos.mend(schema, "root")
    except CatalogError as error:
        raise Invalid(f"{error}.") from None
    except ValueError as error:
        raise Invalid(f"schema: {error}.") from None
    return schemas.without({"$schema", "$id"}, schema)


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
    errors = schemas.violations(schema, data)[:PROBLEMS_SHOWN]
    return data, " ".join(f"{error.json_path}: {brief(error)}." for error in errors)


def brief(error: ValidationError) -> str:
    """A long message is replaced, not cut: half of a sensitive value would slip past masking."""
    is_short = len(error.message) <= PROBLEM_LENGTH
    return error.message if is_short else f"does not satisfy {error.validator}"
