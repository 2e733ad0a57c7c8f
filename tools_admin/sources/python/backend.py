"""Tools that are Python functions."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, get_type_hints
from weakref import WeakKeyDictionary

import docstring_parser
from django.db import DEFAULT_DB_ALIAS, connections
from django.utils.module_loading import import_string
from django.utils.translation import gettext, gettext_noop, override
from pydantic import TypeAdapter, ValidationError, create_model
from pydantic_core import to_jsonable_python

from audit.lib import numbers
from audit.lib.text import leaves
from tools_admin import error_texts
from tools_admin.definitions import names, schemas
from tools_admin.definitions.tool_and_agent import Definition, Effect, Schema
from tools_admin.definitions.tool_files import File
from tools_admin.exceptions import (
    CatalogError,
    TryAgain,
    Unavailable,
    complaint,
    first_problem,
    reason_for,
)
from tools_admin.lib import json_input
from tools_admin.sources import answers, decoding, last_check
from tools_admin.sources.base import Call, Context, Kind
from tools_admin.sources.returned_files import Returned

Function = TypeVar("Function", bound=Callable[..., Any])
# For each thread's pooled connection, its like outside the pool.
unpooled: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


class Python(Kind):
    name, label, key = "python", "Python", "function"

    def run(self, asked: Call) -> tuple[Any, bool]:
        answer = call(
            asked.definition, asked.arguments, asked.context, asked.returned, asked.may_send
        )
        json_input.check_depth(answer)
        return answers.passed_on(answer, asked.definition.keep, max_bytes=asked.max_bytes)

    def check(self, definition: Definition) -> None:
        check_accepts(definition)


class PythonTool:
    """A function, and the definition that its signature and docstring spell out."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.function = function
        if inspect.iscoroutinefunction(function):
            raise CatalogError("a tool must be a plain function, not async")
        hints = get_type_hints(function, include_extras=True)
        self.context_names: list[str] = []
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise CatalogError(f"the parameter {name} cannot be passed by name")
            if name not in hints:
                raise CatalogError(f"the parameter {name} needs a type annotation")
            if hints[name] is Context:
                self.context_names.append(name)
            else:
                default = ... if parameter.default is parameter.empty else parameter.default
                fields[name] = (hints[name], default)
        # Numbered fields with aliases, because a parameter may be called `schema` or `copy`.
        self.names = {f"field_{number}": name for number, name in enumerate(fields)}
        self.hints = hints
        self.model = create_model(
            "Arguments",
            __config__={"alias_generator": self.names.__getitem__, "extra": "forbid"},
            **{field: fields[name] for field, name in self.names.items()},
        )
        docstring = docstring_parser.parse(inspect.getdoc(function) or "")
        self.definition = Definition(
            description=unwrapped(docstring.description or ""),
            parameters=self.schema({p.arg_name: p.description for p in docstring.params}),
            function=f"{function.__module__}.{function.__name__}",
            **options,
        )

    def schema(self, descriptions: Mapping[str, str | None]) -> Schema:
        schema = schemas.without({"title"}, schemas.normalised(self.model.model_json_schema()))
        del schema["additionalProperties"]
        for name, part in schema["properties"].items():
            if part.get("default", ...) is None:
                # `X | None = None` means "may be left out", which models follow better as plain X.
                del part["default"]
                choices = [choice for choice in part.get("anyOf", []) if choice != {"type": "null"}]
                if len(choices) == 1:
                    del part["anyOf"]
                    part.update(choices[0] | part)
            if description := descriptions.get(name):
                part["description"] = unwrapped(description)
        return schema


def unwrapped(text: str) -> str:
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in text.strip().split("\n\n"))


def tool(
    function: Any = None,
    *,
    effect: Effect = "irreversible",
    name: str = "",
    examples: Sequence[str] = (),
    labels: Mapping[str, Mapping[str, Any]] | None = None,
    bound: Mapping[str, str] | None = None,
    fixed: Mapping[str, Any] | None = None,
    sensitive: Sequence[str] = (),
    timeout: float = 30,
    idempotent: bool = False,
    untrusted: bool = False,
    sends_out: bool = False,
) -> Callable[..., Any]:
    """Make a typed, documented function a tool. The function itself is left as it is."""

    def mark(function: Function) -> Function:
        options = {
            "name": name or names.legal(function.__name__, "tool"),
            "effect": effect,
            "examples": examples,
            "labels": labels or {},
            "bound": bound or {},
            "fixed": to_jsonable_python(dict(fixed or {})),
            "sensitive": sensitive,
            "timeout": timeout,
            "idempotent": idempotent,
            "untrusted": untrusted,
            "sends_out": sends_out,
        }
        try:
            vars(function)["agentsite_tool"] = PythonTool(function, options)
        except (CatalogError, ValidationError) as error:
            reason = reason_for(error)
            raise CatalogError(f"Tool {function.__name__}: {reason}.") from None
        return function

    return mark(function) if function else mark


def marked(candidate: Any) -> PythonTool | None:
    return vars(candidate).get("agentsite_tool") if inspect.isfunction(candidate) else None


def find(path: str) -> PythonTool | None:
    try:
        return marked(import_string(path))
    except ImportError:
        return None


def check_accepts(definition: Definition) -> None:
    """Refuse a definition that offers the model something that the function would not take."""
    if not (found := find(definition.function)):
        raise CatalogError(gettext("the function %s cannot be found") % definition.function)
    properties = definition.parameters["properties"]
    for name in definition.argument_names:
        if name not in found.names.values():
            raise CatalogError(gettext("the function has no parameter called %s") % name)
    for name in found.definition.parameters.get("required", []):
        if name not in [*definition.parameters.get("required", []), *definition.hidden]:
            raise CatalogError(gettext("the function cannot do without %s") % name)
    differing = {*definition.file_arguments} ^ {*found.definition.file_arguments}
    for name in sorted(differing & {*definition.argument_names}):
        raise CatalogError(gettext("%s must be a file in both the tool and its function") % name)
    for name, schema in properties.items():
        items = schema.get("items")
        listed = [[value] for value in items.get("enum", [])] if isinstance(items, dict) else []
        for value in [*schema.get("enum", []), *listed]:
            try:
                TypeAdapter(found.hints[name]).validate_python(value)
            except ValidationError as error:
                # A list of one may be too short, which is no fault of the value in it.
                if error.errors()[0]["type"] != "too_short":
                    reason = complaint(error.errors()[0])
                    raise CatalogError(
                        gettext("%(name)s: the function would refuse %(value)s (%(reason)s)")
                        % {"name": name, "value": repr(value), "reason": reason}
                    ) from None


def call(
    definition: Definition,
    arguments: dict[str, Any],
    context: Context,
    returned: Returned | None = None,
    may_send: last_check.MaySend = last_check.always,
) -> Any:
    if not (found := find(definition.function)):
        raise Unavailable(gettext_noop("This tool's code is not installed on the server."))
    # Pydantic gives a compiled pattern to Python's `re`, which can take for ever to say no.
    for unmatched in schemas.unmatched_patterns(found.definition.parameters, arguments):
        place = ".".join(map(str, unmatched.absolute_path)) or "arguments"
        raise TryAgain(error_texts.NO_MATCH % {"name": place})
    try:
        parsed = found.model.model_validate(arguments)
    except ValidationError as error:
        with override("en"):  # It is for the model and the audit log.
            raise TryAgain(first_problem(error)) from None
    check_nothing_rounded(arguments, parsed.model_dump(warnings=False))
    values = {name: getattr(parsed, field) for field, name in found.names.items()}
    with outside_the_pool():
        last_check.require(may_send)
        answer = found.function(**values, **dict.fromkeys(found.context_names, context))
        return as_json_data(answer, returned or Returned())


def check_nothing_rounded(given: dict[str, Any], parsed: dict[str, Any]) -> None:
    """A `Decimal` parameter takes every digit. A `float` must not run on another number."""
    floats = {value for _, value in leaves(parsed) if type(value) is float}
    for name, value in leaves(given):
        if numbers.is_too_long_for_float(value) and float(value) in floats:
            raise TryAgain(error_texts.ROUNDED % {"name": name})


@contextmanager
def outside_the_pool() -> Iterator[None]:
    """A function may keep its connection while it waits, which must not starve other turns."""
    pooled = connections[DEFAULT_DB_ALIAS]
    if not getattr(pooled, "pool", None) or pooled.in_atomic_block:
        yield
        return
    if not (own := unpooled.get(pooled)) or own.in_atomic_block:
        own = unpooled[pooled] = pooled.copy()
        del own.settings_dict["OPTIONS"]["pool"]
    connections[DEFAULT_DB_ALIAS] = own
    try:
        yield
    finally:
        connections[DEFAULT_DB_ALIAS] = pooled
        own.close()


def as_json_data(answer: Any, returned: Returned) -> Any:
    def stand_in(value: Any) -> Any:
        if isinstance(value, File):
            return returned.add(value)
        return list(value) if isinstance(value, Iterable) else str(value)

    if isinstance(answer, bytes):
        return decoding.decoded(answer, "utf-8")
    return to_jsonable_python(answer, inf_nan_mode="strings", fallback=stand_in)
