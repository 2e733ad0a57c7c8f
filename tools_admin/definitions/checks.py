"""What a definition must satisfy before it is saved, whichever way it comes in."""

import re
from difflib import get_close_matches
from typing import Any

from django.utils.translation import gettext

from audit.lib.text import as_text
from tools_admin.definitions import arguments, lookup_paths, names, schemas, tool_files
from tools_admin.definitions.http_target import check_request, is_header_value, is_path_value
from tools_admin.definitions.schemas import APPLIES_TO, NUMERIC
from tools_admin.definitions.tool_and_agent import (
    MAX_CONDITIONS,
    OWN_TOOLS,
    TARGET_KEYS,
    Definition,
    Rule,
)
from tools_admin.exceptions import CatalogError
from tools_admin.lib import patterns

VARIABLE = re.compile(r"\$\{[\w.-]+\}")


@patterns.time_limit()
def checked(definition: Definition) -> Definition:
    """Return the definition with its schema normalised, or raise `CatalogError`."""
    if not names.LEGAL["tool"].fullmatch(definition.name):
        raise CatalogError(
            gettext("name: use up to 64 Latin letters, digits, _ or -, starting with a letter")
            + f" ({names.legal(definition.name, 'tool')})"
        )
    if definition.name in OWN_TOOLS:
        raise CatalogError(
            gettext("name: %s is one of the application's own tools") % definition.name
        )
    if not definition.description.strip():
        raise CatalogError(gettext("description: say what the tool does and when to use it"))
    parameters = schemas.normalised(definition.parameters)
    definition = definition.model_copy(update={"parameters": parameters})
    fixed = {name: checked_constant(definition, name) for name in definition.fixed}
    definition = definition.model_copy(update={"fixed": fixed})
    check_parameters(definition)
    check_files(definition)
    lookup_paths.check(definition)
    if request := definition.request:
        check_request(request, definition.parameters, definition.hidden, definition.file_arguments)
    for number, rule in enumerate(definition.rules, 1):
        try:
            check_rule(definition, rule)
        except CatalogError as error:
            raise CatalogError(
                gettext("rule %(number)s: %(error)s") % {"number": number, "error": error}
            ) from None
    return definition


def check_target(definition: Definition, needed: str) -> None:
    """Require the key that says what a tool of its kind calls, and refuse those of other kinds."""
    for key in TARGET_KEYS:
        if key == needed and not getattr(definition, key):
            raise CatalogError(gettext("%s: a tool of this kind needs one") % key)
        if key != needed and getattr(definition, key):
            raise CatalogError(gettext("%s: not for a tool of this kind; check its source") % key)


def check_parameters(definition: Definition) -> None:
    offered = definition.offered_parameters
    for name in offered.get("required", []):
        if name not in offered["properties"]:
            raise CatalogError(
                gettext("parameters.required: %s is not among the properties") % name
            )
    for name, schema in offered["properties"].items():
        if schema.get("default") is not None and schemas.violations(schema, schema["default"]):
            raise CatalogError(
                gettext("%(name)s: its default, %(value)s, is not an allowed value")
                % {"name": name, "value": schema["default"]}
            )
        for value in invalid_values(schema, schema.get("enum", [])):
            raise CatalogError(
                gettext("%(name)s: the value %(value)s does not fit its type or format")
                % {"name": name, "value": repr(value)}
            )
    for name in definition.sensitive:
        if name not in definition.argument_names:
            raise CatalogError(gettext("sensitive: there is no argument called %s") % name)
    for name, origin in definition.bound.items():
        if not re.fullmatch(r"user\.[\w-]+", origin):
            raise CatalogError(
                gettext("bound.%s: write user.username, user.email or user.ATTRIBUTE") % name
            )


def check_files(definition: Definition) -> None:
    if not (definition.request or definition.function):
        return
    files = definition.file_arguments
    for name, schema in definition.parameters["properties"].items():
        if name not in files and holds_a_file(schema):
            raise CatalogError(
                gettext("%s: a file must be an argument of its own, or an item of a list") % name
            )
        if name in files and (name in definition.hidden or schema.get("default")):
            raise CatalogError(gettext("%s: a file cannot be bound, fixed or a default") % name)


def holds_a_file(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return False
    inner: list[Any] = []
    schemas.map_parts(schema, inner.append)
    return schema.get("format") == tool_files.FORMAT or any(map(holds_a_file, inner))


def checked_constant(definition: Definition, name: str) -> Any:
    """Return a fixed argument's value, converted as the model's would be."""
    schema = definition.parameters["properties"].get(name, {})
    value = arguments.converted(schema, definition.fixed[name])
    if problem := problem_with_constant(definition, name, value):
        raise CatalogError(f"fixed.{name}: {problem}")
    return value


def problem_with_constant(definition: Definition, name: str, value: Any) -> str:
    properties, request = definition.parameters["properties"], definition.request
    places, text = request.places(name) if request else [], as_text(value)
    if name in definition.bound:
        return gettext("an argument is either bound or fixed")
    if name not in properties:
        # A slip would leave the argument that was meant to the model.
        offered = {one.casefold(): one for one in definition.offered_parameters["properties"]}
        for close in get_close_matches(name.casefold(), offered, n=1, cutoff=0.8):
            return gettext("did you mean %s? If not, list it in parameters") % offered[close]
    if VARIABLE.fullmatch(text):
        return gettext("a constant is sent as written; use bound, or a header of the source")
    if errors := schemas.violations(properties.get(name, {}), value):
        return errors[0].message
    if "path" in places and (value is None or not is_path_value(text)):
        return gettext("it cannot be part of a path")
    if "header" in places and not is_header_value(text):
        return gettext("a header is one line of plain ASCII")
    return ""


def invalid_values(schema: dict, values: list) -> list:
    """Return those that break the schema. They go as one list, so a long enum is read once."""
    errors = schemas.violations({"items": schema}, values) if values else []
    return [values[int(error.path[0]) if error.path else 0] for error in errors]


def check_rule(definition: Definition, rule: Rule) -> None:
    """Refuse a rule that some call could slip past, or that could never match."""
    if rule.then == "run" and definition.effect == "irreversible":
        raise CatalogError(
            gettext("an irreversible tool cannot be set to run; a person always clicks")
        )
    if rule.then == "deny" and rule.up_to:
        raise CatalogError(
            gettext(
                "a rule stops matching past its limit, so this one would deny only the "
                "small calls; put the limit on a rule that allows, and a deny rule after it"
            )
        )
    offered = definition.offered_parameters
    for name in rule.arguments:
        if name not in offered["properties"]:
            raise CatalogError(gettext("the model gives no argument called %s") % name)
        if not is_always_given(definition, name):
            raise CatalogError(gettext("%s must be required or have a default") % name)
    if sum(map(len, rule.when.values())) > MAX_CONDITIONS:
        raise CatalogError(gettext("a rule has at most %s conditions") % MAX_CONDITIONS)
    for name, condition in rule.when.items():
        schemas.check(condition, f"when.{name}")
        check_condition(name, condition, offered["properties"][name])
    if rule.up_to and not has_type(offered["properties"][rule.up_to.sum], NUMERIC):
        raise CatalogError(
            gettext("up_to cannot add up %s, which is not a number") % rule.up_to.sum
        )


def is_always_given(definition: Definition, name: str) -> bool:
    schema = definition.parameters
    return (
        name in schema.get("required", []) or schema["properties"][name].get("default") is not None
    )


def has_type(schema: dict, allowed: set[str]) -> bool:
    types = schemas.types_of(schema)
    return bool(types) and types <= allowed


def check_condition(name: str, condition: object, schema: dict) -> None:
    if not isinstance(condition, dict):
        raise CatalogError(gettext("when.%s: expected keys such as maximum or enum") % name)
    least = [condition[key] for key in ["minimum", "exclusiveMinimum"] if key in condition]
    most = [condition[key] for key in ["maximum", "exclusiveMaximum"] if key in condition]
    if least and most and max(least) > min(most):
        raise CatalogError(
            gettext("%(name)s can never be both above %(least)s and below %(most)s")
            % {"name": name, "least": max(least), "most": min(most)}
        )
    for keyword, operand in condition.items():
        if keyword in {"enum", "const"}:
            for value in invalid_values(schema, operand if keyword == "enum" else [operand]):
                raise CatalogError(
                    gettext("%(name)s can never be %(value)s")
                    % {"name": name, "value": repr(value)}
                )
        elif keyword in {"not", "anyOf", "allOf", "oneOf"}:
            for inner in [operand] if keyword == "not" else operand:
                check_condition(name, inner, schema)
        elif keyword == "type" and schemas.types_of(condition) == schemas.types_of(schema):
            continue
        elif not has_type(schema, APPLIES_TO.get(keyword, set())):
            raise CatalogError(
                gettext("%(keyword)s does not apply to %(name)s")
                % {"keyword": keyword, "name": name}
            )
        elif keyword in {"items", "contains"}:
            check_condition(gettext("an item of %s") % name, operand, schema["items"])


def check_preview(definition: Definition, preview: Definition) -> None:
    """A preview runs without approval, on the arguments of the same name."""
    if not preview.is_read or preview.sends_out:
        raise CatalogError(
            gettext("preview: %(preview)s must be a read that sends nothing out")
            % {"preview": preview.name}
        )
    for name in preview.offered_parameters.get("required", []):
        if name not in {*definition.offered_parameters["properties"], *definition.fixed}:
            raise CatalogError(
                gettext("preview: %(preview)s needs %(name)s, which this tool lacks")
                % {"preview": preview.name, "name": name}
            )
