"""Finding the header in which an operation takes its idempotency key."""

import re

from tools_admin.definitions.http_target import IDEMPOTENCY_KEY, header_key, is_free_header
from tools_admin.sources.openapi import keywords
from tools_admin.sources.openapi.all_of import Merger
from tools_admin.sources.openapi.refs import Node, string

NAME = re.compile(
    r".*(idempoten(t|cy|ce)|dedup(e|lication)?)(-?(key|token|id))?"
    r"|(paypal|repeatability)-request-id"
)
DESCRIPTION = re.compile("idempoten|de-?dup|идемпотент", re.IGNORECASE)
# Headers whose descriptions may mention the key, such as to say what it is unique within.
OTHER_NAME = re.compile(
    "account|auth|customer|merchant|org|store|tenant|user|version|api-?key|signature"
    "|date|time|sent|expir|ttl"
)


def header_of(merger: Merger, parameters: list[Node]) -> Node | None:
    """The parameter that says so by its name, or failing that, by its description."""
    headers = {
        header_key(one["name"]): one
        for one in parameters
        if one["in"] == "header" and is_free_text(merger, one)
    }
    if usual := headers.get(header_key(IDEMPOTENCY_KEY)):
        return usual
    free = {key: one for key, one in headers.items() if is_free_header(key)}
    named = [one for key, one in free.items() if NAME.fullmatch(key)]
    described = [
        one
        for key, one in free.items()
        if DESCRIPTION.search(string(one.get("description"))) and not OTHER_NAME.search(key)
    ]
    return next(iter(named or described), None)


def is_free_text(merger: Merger, parameter: Node) -> bool:
    schema = merger.flat(parameter.get("schema", parameter))
    return "string" in (keywords.types_of(schema) or ["string"]) and not keywords.values_of(schema)
