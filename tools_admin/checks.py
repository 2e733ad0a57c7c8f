"""What a definition must satisfy before it is saved, whichever way it comes in."""

import re

from tools_admin import schemas
from tools_admin.backends import python
from tools_admin.definition import FIND_TOOLS, MAX_CONDITIONS, READ_MORE, Definition, Rule
from tools_admin.errors import CatalogError
from tools_admin.http_request import check_request

TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
NUMERIC = {"number", "integer"}
RULE_KEYWORDS = {
    **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], NUMERIC),
    "multipleOf": NUMERIC,
    **{word: {"string"} for word in ["pattern", "minLength", "maxLength"]},
    **{word: {"array"} for word in ["minItems", "maxItems", "items", "contains"]},
}


def checked(definition: Definition) -> Definition:
    """Return the definition with its schema normalised, or raise `CatalogError`."""
    if not TOOL_NAME.fullmatch(definition.name):
        raise CatalogError(
            "name: use up to 64 Latin letters, digits, _ or -, starting with a letter"
        )
    if definition.name in {READ_MORE, FIND_TOOLS}:
        raise CatalogError(f"name: {definition.name} is one of the application's own tools")
    if not definition.description.strip():
        raise CatalogError("description: say what the tool does and when to use it")
    parameters = schemas.normalised(definition.parameters)
    definition = definition.model_copy(update={"parameters": parameters})
    check_parameters(definition)
    if definition.request:
        check_request(definition.request, definition.parameters, definition.bound)
    elif not definition.remote:
        python.check_accepts(definition)
    for number, rule in enumerate(definition.rules, 1):
        try:
            check_rule(definition, rule)
        except CatalogError as error:
            raise CatalogError(f"rule {number}: {error}") from None
    return definition


def check_source(definition: Definition, kind: str | None) -> None:
    """`kind` is that of the source that the definition names, if there is one."""
    if definition.source and not kind:
        raise CatalogError(f"source: there is none called {definition.source}")
    needed = {"http": "request", "mcp": "remote", None: "function"}[kind]
    for key in ["request", "remote", "function"]:
        if key == needed and not getattr(definition, key):
            raise CatalogError(f"{key}: a tool of this kind needs one")
        if key != needed and getattr(definition, key):
            raise CatalogError(f"{key}: not for a tool of this kind; check its source")


def check_parameters(definition: Definition) -> None:
    offered = definition.offered_parameters
    for name in offered.get("required", []):
        if name not in offered["properties"]:
            raise CatalogError(f"parameters.required: {name} is not among the properties")
    for name, schema in offered["properties"].items():
        if schema.get("default") is not None and schemas.violations(schema, schema["default"]):
            raise CatalogError(f"{name}: its default, {schema['default']}, is not an allowed value")
        for value in schema.get("enum", []):
            if schemas.violations(schema, value):
                raise CatalogError(f"{name}: the value {value!r} does not fit its type or format")
    for name in definition.sensitive:
        if name not in {*definition.parameters["properties"], *definition.bound}:
            raise CatalogError(f"sensitive: there is no argument called {name}")
    for name, origin in definition.bound.items():
        if not re.fullmatch(r"user\.[\w-]+", origin):
            raise CatalogError(f"bound.{name}: write user.username, user.email or user.ATTRIBUTE")


def check_rule(definition: Definition, rule: Rule) -> None:
    """Refuse a rule that some call could slip past, or that could never match."""
    if rule.then == "run" and definition.effect == "irreversible":
        raise CatalogError("an irreversible tool cannot be set to run; a person always clicks")
    if rule.then == "deny" and rule.up_to:
        raise CatalogError(
            "a rule stops matching past its limit, so this one would deny only the small calls; "
            "put the limit on a rule that allows, and a deny rule after it"
        )
    offered = definition.offered_parameters
    for name in rule.arguments:
        if name not in offered["properties"]:
            raise CatalogError(f"the model gives no argument called {name}")
        if not is_always_given(definition, name):
            raise CatalogError(f"{name} must be required or have a default")
    if sum(map(len, rule.when.values())) > MAX_CONDITIONS:
        raise CatalogError(f"a rule has at most {MAX_CONDITIONS} conditions")
    for name, condition in rule.when.items():
        schemas.check(condition, f"when.{name}")
        check_condition(name, condition, offered["properties"][name])
    if rule.up_to and not has_type(offered["properties"][rule.up_to.sum], NUMERIC):
        raise CatalogError(f"up_to cannot add up {rule.up_to.sum}, which is not a number")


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
        raise CatalogError(f"when.{name}: expected keys such as maximum or enum")
    least = [condition[key] for key in ["minimum", "exclusiveMinimum"] if key in condition]
    most = [condition[key] for key in ["maximum", "exclusiveMaximum"] if key in condition]
    if least and most and max(least) > min(most):
        raise CatalogError(f"{name} can never be both above {max(least)} and below {min(most)}")
    for keyword, operand in condition.items():
        if keyword in {"enum", "const"}:
            for value in operand if keyword == "enum" else [operand]:
                if schemas.violations(schema, value):
                    raise CatalogError(f"{name} can never be {value!r}")
        elif keyword in {"not", "anyOf", "allOf", "oneOf"}:
            for inner in [operand] if keyword == "not" else operand:
                check_condition(name, inner, schema)
        elif keyword == "type" and schemas.types_of(condition) == schemas.types_of(schema):
            continue
        elif not has_type(schema, RULE_KEYWORDS.get(keyword, set())):
            raise CatalogError(f"{keyword} does not apply to {name}")
        elif keyword in {"items", "contains"}:
            check_condition(f"an item of {name}", operand, schema["items"])


def check_preview(definition: Definition, preview: Definition) -> None:
    """A preview runs with no click, on the arguments of the same name."""
    if not preview.is_read or preview.sends_out:
        raise CatalogError(f"preview: {preview.name} must be a read that sends nothing out")
    for name in preview.offered_parameters.get("required", []):
        if name not in definition.offered_parameters["properties"]:
            raise CatalogError(f"preview: {preview.name} needs {name}, which this tool lacks")
