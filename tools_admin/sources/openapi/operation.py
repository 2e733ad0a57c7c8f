"""One operation as a tool."""

import re
from typing import Any

from django.utils.translation import gettext

from tools_admin.definitions import checks, names
from tools_admin.definitions.http_target import (
    IDEMPOTENCY_KEY,
    JSON,
    PLACEHOLDER,
    HttpRequest,
    header_key,
)
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import CatalogError
from tools_admin.sources.openapi import idempotency, inputs, naming, schemas
from tools_admin.sources.openapi.all_of import Merger
from tools_admin.sources.openapi.inputs import Input
from tools_admin.sources.openapi.refs import Node

DESCRIPTION_LENGTH = 1000
PRIVATE_NAME = re.compile(r"(.*_)?(password|passwd|secret|refresh_token)")


def definition_of(
    merger: Merger, name: str, method: str, path: str, path_item: Node, operation: Node
) -> Definition:
    if method == "TRACE":
        raise CatalogError(gettext("TRACE would echo the source's credentials"))
    # Documents add a #fragment to tell two operations on one path apart.
    path = path.partition("#")[0]
    if "?" in path:
        raise CatalogError(gettext("its path has a query written into it"))
    parameters = inputs.parameters_of(merger.spec, path_item, operation)
    content_type, in_body = inputs.body_of(merger, operation, parameters)
    keyed = idempotency.header_of(merger, parameters)
    others = [one for one in parameters if one is not keyed]
    arguments = named([*inputs.outside_body(merger, path, others), *in_body])
    required = [name for name, one in arguments.items() if one.required]
    nodes = {name: one.schema for name, one in arguments.items()}
    files = {name: one.schema for name, one in arguments.items() if one.is_file}
    properties = schemas.within_budget(merger, nodes, required) | files
    schema = {"type": "object", "properties": properties}
    is_read = method in {"GET", "HEAD"}
    definition = Definition(
        name=name,
        description=description_of(operation, path_item) or f"Calls {method} {path}.",
        effect="read" if is_read else "irreversible",
        idempotent=not is_read and bool(keyed),
        untrusted=True,
        sends_out=True,
        parameters=schema | ({"required": required} if required else {}),
        sensitive=[name for name, one in arguments.items() if is_private(merger, one)],
        request=request_of(method, path, content_type, arguments, keyed["name"] if keyed else ""),
    )
    return checks.checked(definition)


def named(found: list[Input]) -> dict[str, Input]:
    """Of two with one name the first keeps it, and the other is called after its place."""
    arguments: dict[str, Input] = {}
    as_written = {one.name for one in found}
    for one in found:
        name = names.legal(one.name or ("file" if one.is_file else "body"), "argument")
        taken = {*arguments, *(as_written - {one.name})}
        if name in taken:
            name = f"{one.place}_{name}" if one.name else "request_body"
        arguments[names.unique(name, taken)] = one
    return arguments


def request_of(
    method: str, path: str, content_type: str, arguments: dict[str, Input], key_header: str
) -> HttpRequest:
    def names_in(place: str) -> list[str]:
        return [name for name, one in arguments.items() if one.place == place and one.name]

    in_path = {arguments[name].name: name for name in names_in("path")}
    may_have_body = method in {"POST", "PUT", "PATCH"}
    plan: dict[str, Any] = {
        "method": method,
        "path": PLACEHOLDER.sub(lambda found: f"{{{in_path[found[1]]}}}", path),
        "query": names_in("query"),
        "headers": names_in("header"),
        "body": names_in("body"),
        "whole_body": next((name for name, one in arguments.items() if not one.name), ""),
        "content_type": content_type or ("" if may_have_body else JSON),
        "names": {name: one.name for name, one in arguments.items() if one.name not in {"", name}},
        "styles": {name: one.style for name, one in arguments.items() if one.style},
    }
    if header_key(key_header) != header_key(IDEMPOTENCY_KEY):
        plan["idempotency_header"] = key_header
    return HttpRequest(**plan)


def description_of(operation: Node, path_item: Node) -> str:
    holder = operation if operation.get("summary") or operation.get("description") else path_item
    summary = naming.prose(holder.get("summary"), DESCRIPTION_LENGTH // 4)
    details = naming.prose(holder.get("description"), DESCRIPTION_LENGTH - len(summary) - 20)
    if details.lower().startswith(summary.lower().rstrip(".")):
        summary = ""
    warning = "Deprecated" if operation.get("deprecated") is True and (summary or details) else ""
    return " ".join(naming.sentence(part) for part in (warning, summary, details) if part)


def is_private(merger: Merger, one: Input) -> bool:
    is_password = merger.merged(one.schema).get("format") == "password"
    return is_password or bool(PRIVATE_NAME.fullmatch(names.snake_case(one.name)))
