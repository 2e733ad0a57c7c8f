"""The ways in which documents say that something is a file."""

import re
from typing import Any

from tools_admin.definitions import tool_files
from tools_admin.definitions.http_target import MULTIPART, bare_type, is_form, is_json
from tools_admin.definitions.tool_and_agent import Schema
from tools_admin.sources.openapi import keywords
from tools_admin.sources.openapi.all_of import Merger, choices_of
from tools_admin.sources.openapi.naming import prose, sentence
from tools_admin.sources.openapi.refs import Node, mapping, string

DESCRIPTION_LENGTH = 500
# What a model can write itself.
WRITTEN = re.compile(r"|text/(plain|html|markdown)|.*[/+](json|xml|(x-)?yaml)")


def is_type_of_file(media_type: Any) -> bool:
    return not WRITTEN.fullmatch(bare_type(string(media_type)))


def is_file(node: Node) -> bool:
    if node.get("type") == "file" or node.get("format") == "binary":
        return True
    is_encoded = "contentEncoding" in node or node.get("format") in ("byte", "base64")
    return is_type_of_file(node.get("contentMediaType")) and not is_encoded


def schema_for(merger: Merger, written: Any) -> Schema | None:
    """Ours for a file or a list of files, also where that is one of several choices."""
    node = merger.merged(written)
    shapes = [node, *map(merger.merged, choices_of(node))]
    for shape in shapes:
        if is_file(item := merger.merged(shape.get("items"))):
            limits = {k: v for k, v in keywords.limits(shape).items() if k.endswith("Items")}
            many = {"type": "array", "items": dict(tool_files.SCHEMA), **limits}
            return described(many, item | shape | node)
    one = next(filter(is_file, shapes), None)
    return described(tool_files.SCHEMA, one | node) if one else None


def described(schema: Schema, node: Node) -> Schema:
    said = prose(node.get("description"), DESCRIPTION_LENGTH)
    return schema | ({"description": sentence(said)} if said else {})


def as_meant(merger: Merger, name: str, written: Any, encoding: Node) -> Any:
    """From OpenAPI 3.1 on, a part that is a file may have no type at all."""
    node = merger.merged(written)
    is_list = keywords.types_of(node) == ["array"]
    item = merger.merged(node.get("items")) if is_list else node
    is_meant = is_type_of_file(encoding.get("contentType")) or name in {"file", "files"}
    if keywords.types_of(item) or choices_of(item) or not is_meant:
        return written
    return node | ({"items": {"type": "file"}} if is_list else {"type": "file"})


def is_upload(merger: Merger, kind: str, content: Node) -> bool:
    """Whether this one of a body's types is a multipart form with a file."""
    parts = merger.writable(merger.flat(mapping(content[kind]).get("schema")))
    return bare_type(kind) == MULTIPART and any(schema_for(merger, one) for one in parts.values())


def is_raw(merger: Merger, kind: str, node: Node) -> bool:
    """Whether a body of this type and schema is the bytes of a file, and nothing else."""
    if schema_for(merger, node):
        return True
    is_text = is_json(kind) or is_form(kind) or kind.startswith(("text/", "*/", "application/*"))
    has_shape = keywords.types_of(node) or choices_of(node)
    return not (is_text or has_shape) and is_type_of_file(kind)
