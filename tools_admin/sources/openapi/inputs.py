"""What an operation takes, in one shape for Swagger 2.0 and OpenAPI 3."""

from dataclasses import dataclass, replace
from typing import Any

from django.utils.translation import gettext, gettext_lazy

from tools_admin.definitions import tool_files
from tools_admin.definitions.http_target import (
    ANY_TYPE,
    FORM,
    JSON,
    MULTIPART,
    PLACEHOLDER,
    Place,
    Style,
    bare_type,
    is_form,
    is_free_header,
    is_json,
)
from tools_admin.exceptions import CatalogError
from tools_admin.sources.openapi import keywords, uploads
from tools_admin.sources.openapi.all_of import Merger, choices_of
from tools_admin.sources.openapi.refs import Node, Spec, listed, mapping, string
from tools_admin.sources.openapi.security import is_credential

COLLECTION_STYLES = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}
UPLOAD = gettext_lazy("it takes a file in a form that is not multipart")

PLACES = {one.lower(): one for one in ["path", "query", "header", "cookie", "body", "formData"]}


@dataclass(frozen=True)
class Input:
    """`name` is the one on the wire. It is empty for a value that is the whole body."""

    name: str
    place: Place
    schema: Any
    required: bool
    style: Style | None = None
    # Then `schema` is ours, and not the document's.
    is_file: bool = False


# A content type, or "" if there is no body, and what goes into the body.
Body = tuple[str, list[Input]]


def parameters_of(spec: Spec, path_item: Node, operation: Node) -> list[Node]:
    """The operation's own replace the path's of the same name and place."""
    found = {}
    for written in [*listed(path_item.get("parameters")), *listed(operation.get("parameters"))]:
        parameter = spec.followed(written)
        name, place = string(parameter.get("name")), string(parameter.get("in"))
        place = PLACES.get(place.strip().lower(), "")
        if not place or not (name or place == "body"):
            raise CatalogError(
                gettext("one of its parameters has no name, or does not say where it goes")
            )
        found[name.lower() if place == "header" else name, place] = parameter | {"in": place}
    return list(found.values())


def outside_body(merger: Merger, path: str, parameters: list[Node]) -> list[Input]:
    declared = {one["name"]: one for one in parameters if one["in"] == "path"}
    inputs = [
        as_input(merger, declared.get(name, {"name": name, "type": "string"}), "path")
        for name in dict.fromkeys(PLACEHOLDER.findall(path))
    ]
    for parameter in parameters:
        name, place = parameter.get("name", ""), parameter["in"]
        is_open = place == "query" or (place == "header" and is_free_header(name))
        description = string(parameter.get("description"))
        if is_open and not is_credential(merger.spec, name, place, description):
            inputs.append(as_input(merger, parameter, place))
    return inputs


def as_input(merger: Merger, parameter: Node, place: Place) -> Input:
    content = [mapping(media) for media in mapping(parameter.get("content")).values()]
    # Swagger 2.0 writes the schema's keywords on the parameter itself.
    inner = (content[0] if content else parameter).get("schema", parameter)
    beside = {key: parameter[key] for key in ("description", "example") if parameter.get(key)}
    if examples := mapping(parameter.get("examples")):
        beside["examples"] = [mapping(example).get("value") for example in examples.values()]
    schema = mapping(inner) | beside
    if content:
        is_structured = any(map(is_json, parameter["content"]))
        style = Style(style="json") if is_structured else None
    else:
        style = style_of(merger, parameter, schema, place)
    required = place == "path" or parameter.get("required") in (True, "true")
    return Input(parameter["name"], place, schema, required, style)


def style_of(merger: Merger, written: Node, schema: Any, place: Place) -> Style | None:
    """None where a request with no style comes out the same."""
    usual = "simple" if place in {"path", "header"} else "form"
    if merger.spec.is_swagger:
        collection = string(written.get("collectionFormat"))
        style, explode = COLLECTION_STYLES.get(collection, usual), collection == "multi"
    else:
        style = string(written.get("style")) or usual
        explode = written.get("explode", style == "form") is True
    node = merger.flat(schema)
    shapes = [node, *map(merger.flat, choices_of(node))]
    types = {name for shape in shapes for name in keywords.types_of(shape)}
    has_parts = "object" in types or ("array" in types and (style, explode) != ("form", True))
    return (
        Style(style=style, explode=explode) if has_parts or style in {"label", "matrix"} else None
    )


def body_of(merger: Merger, operation: Node, parameters: list[Node]) -> Body:
    if not merger.spec.is_swagger:
        return request_body(merger, merger.spec.followed(operation.get("requestBody")))
    stated = listed(operation.get("consumes", merger.spec.root.get("consumes")))
    consumes = [kind for kind in stated if isinstance(kind, str)]
    for parameter in parameters:
        if parameter["in"] == "body":
            content = {kind: {"schema": parameter.get("schema")} for kind in consumes or [JSON]}
            return request_body(merger, parameter | {"content": content})
    fields = [as_input(merger, one, "body") for one in parameters if one["in"] == "formData"]
    kinds = set(map(bare_type, consumes))
    has_file = any(uploads.schema_for(merger, one.schema) for one in fields)
    kind = MULTIPART if has_file or (MULTIPART in kinds and FORM not in kinds) else FORM
    return (kind, sendable(merger, fields, kind)) if fields else ("", [])


def request_body(merger: Merger, body: Node) -> Body:
    content = mapping(body.get("content"))
    if not content:
        return "", []
    offered = min(content, key=preference)
    if bare_type(offered) == FORM:
        offered = next((one for one in content if uploads.is_upload(merger, one, content)), offered)
    media = mapping(content[offered])
    kind = JSON if "*" in offered and preference(offered) < 2 else offered
    node = merger.flat(media.get("schema"))
    if uploads.is_raw(merger, offered, node):
        schema = uploads.described(tool_files.SCHEMA, body if body.get("description") else node)
        is_one_type = len(content) == 1 and not ("*" in offered or is_form(offered))
        return offered if is_one_type else ANY_TYPE, [Input("", "body", schema, True, is_file=True)]
    if not (is_json(kind) or is_form(kind)):
        if not kind.startswith("text/") and keywords.types_of(node) != ["string"]:
            raise CatalogError(
                gettext("its body is %s; only JSON, forms and text can be sent") % kind
            )
        node = node if keywords.types_of(node) == ["string"] else {"type": "string"}

    required = listed(node.get("required"))
    members = []
    for name, part in merger.writable(node).items():
        encoding = mapping(mapping(media.get("encoding")).get(name))
        style = field_style(merger, encoding, part, kind)
        if bare_type(kind) == MULTIPART:
            part = uploads.as_meant(merger, name, part, encoding)
        members.append(Input(name, "body", part, name in required, style))
    members = sendable(merger, members, kind)
    is_fixed = node.get("properties") and not mapping(node.get("additionalProperties"))
    if is_fixed or any(one.is_file for one in members):
        return kind, members
    # A list, a map or a choice of shapes has no fixed fields to be arguments.
    whole = node | ({"properties": {m.name: m.schema for m in members}} if members else {})
    whole = whole if keywords.types_of(whole) or choices_of(whole) else whole | {"type": "object"}
    if description := body.get("description"):
        whole = whole | {"description": description}
    is_needed = body.get("required") is True or bool(required or choices_of(node))
    return kind, [Input("", "body", whole, is_needed)]


def preference(kind: str) -> int:
    bare = bare_type(kind)
    is_any = bare in {"*/*", "application/*"}
    order = [
        bare == JSON,
        is_json(bare) or is_any,
        bare == FORM,
        bare == MULTIPART,
        "text/" in bare,
    ]
    return [*order, True].index(True)


def field_style(merger: Merger, encoding: Node, schema: Any, kind: str) -> Style | None:
    if not is_form(kind):
        return None
    if is_json(string(encoding.get("contentType"))):
        return Style(style="json")
    # With no style stated, an object in a form is JSON and a list is repeated.
    is_styled = encoding.keys() & {"style", "explode"}
    return style_of(merger, encoding, schema, "body") if is_styled else None


def sendable(merger: Merger, fields: list[Input], kind: str) -> list[Input]:
    """Without credentials. A form that cannot carry files is sent without, if it can do without."""
    if bare_type(kind) == MULTIPART:
        fields = [
            replace(one, schema=file, style=None, is_file=True)
            if (file := uploads.schema_for(merger, one.schema))
            else one
            for one in fields
        ]
    is_plain_form = bare_type(kind) == FORM
    files = [one for one in fields if is_plain_form and uploads.schema_for(merger, one.schema)]
    if files and (len(files) == len(fields) or any(one.required for one in files)):
        raise CatalogError(str(UPLOAD))
    place = "form" if is_form(kind) else "body"

    def is_for_model(one: Input) -> bool:
        description = string(merger.merged(one.schema).get("description"))
        return bool(one.name) and not is_credential(merger.spec, one.name, place, description)

    return [one for one in fields if one not in files and is_for_model(one)]
