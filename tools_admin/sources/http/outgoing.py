"""From a tool's arguments to the request that carries them. Nothing is sent from here."""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import httpx2

from audit.lib.text import as_text, to_json
from tools_admin import error_texts
from tools_admin.definitions.http_target import (
    ANY_TYPE,
    IDEMPOTENCY_KEY,
    JSON,
    MULTIPART,
    PLACEHOLDER,
    HttpRequest,
    Place,
    Style,
    bare_type,
    header_key,
    is_form,
    is_free_header,
    is_header_value,
    is_json,
    is_path_value,
)
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.definitions.tool_files import File
from tools_admin.exceptions import TryAgain
from tools_admin.sources.http import styles

USUAL_HEADERS = {"Accept": "application/json, */*", "Accept-Encoding": "identity"}


@dataclass(frozen=True)
class Outgoing:
    method: str
    url: str
    headers: dict[str, str]
    body: bytes | None


def build(
    base_url: str,
    source_headers: dict[str, str],
    definition: Definition,
    arguments: dict[str, Any],
    key: str,
) -> Outgoing:
    plan = definition.request
    assert plan
    path = path_of(plan, arguments)
    query = urlencoded(fields(definition, arguments, "query", styles.percent_encoded))
    body, content_type = body_of(definition, arguments)

    reserved = {header_key(name) for name in source_headers}
    given = headers_of(plan, arguments)
    if plan.idempotency_header:  # A preview or a trial has no call, and so no key.
        given[plan.idempotency_header] = key or str(uuid4())
    given = {name: value for name, value in given.items() if header_key(name) not in reserved}
    # A source may name its own JSON type, but a form sent under that name would be unreadable.
    typed = {"Content-Type": content_type} if content_type else {}
    overriding = {} if content_type == JSON else typed
    keyed = {} if definition.is_read else {IDEMPOTENCY_KEY: key}
    layers = USUAL_HEADERS, typed, given, source_headers, overriding, keyed
    headers = {name.lower(): (name, value) for layer in layers for name, value in layer.items()}

    url = base_url.rstrip("/") + path + (f"?{query}" if query else "")
    return Outgoing(plan.method, url, dict(headers.values()), body)


def placed(plan: HttpRequest, arguments: dict[str, Any], place: Place) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if place in plan.places(name)}


def path_of(plan: HttpRequest, arguments: dict[str, Any]) -> str:
    return PLACEHOLDER.sub(lambda found: segment(plan, found[1], arguments), plan.path)


def segment(plan: HttpRequest, name: str, arguments: dict[str, Any]) -> str:
    if name not in arguments:
        raise TryAgain(error_texts.NEEDED_FOR_ADDRESS % {"name": name})
    value, style = arguments[name], plan.styles.get(name)
    texts = styles.words(value, False, str) if style else [as_text(value)]
    if not (texts and all(map(is_path_value, texts))):
        raise TryAgain(error_texts.BAD_PATH_VALUE % {"name": name})
    return styles.inline(plan.wire_name(name), value, style, styles.percent_encoded)


def headers_of(plan: HttpRequest, arguments: dict[str, Any]) -> dict[str, str]:
    headers = {}
    for name, value in placed(plan, arguments, "header").items():
        wire = plan.wire_name(name)
        text = styles.inline(wire, value, plan.styles.get(name), str)
        if not (is_free_header(wire) and is_header_value(text)):
            raise TryAgain(error_texts.BAD_HEADER_VALUE % {"name": name})
        if value is not None:
            headers[wire] = text.strip()
    return headers


def check_own(definition: Definition, place: Place, argument: str, field: str) -> None:
    """A key that the model made up must not pose as another argument, least of all a hidden one."""
    plan = definition.request
    assert plan
    declared = definition.argument_names
    if argument in declared and field == plan.wire_name(argument):
        return
    for other in declared:
        wire = plan.wire_name(other).casefold()
        is_near = other in definition.hidden or place in plan.places(other)
        if other != argument and is_near and f"{field.casefold()}[".startswith(f"{wire}["):
            raise TryAgain(error_texts.POSES_AS_ANOTHER % {"name": argument, "field": field})


def fields(
    definition: Definition, arguments: dict[str, Any], place: Place, escape: styles.Escape
) -> list[styles.Field]:
    plan = definition.request
    assert plan
    found = []
    for name, value in placed(plan, arguments, place).items():
        usual = Style(explode=True) if name == plan.whole_body else None
        style = plan.styles.get(name, usual)
        for field in styles.fields(plan.wire_name(name), value, style, escape):
            check_own(definition, place, name, field.name)
            found.append(field)
    return found


def urlencoded(pairs: list[styles.Field]) -> str:
    return "&".join(f"{styles.percent_encoded(field.name)}={field.text}" for field in pairs)


def body_of(definition: Definition, arguments: dict[str, Any]) -> tuple[bytes | None, str]:
    """The body, if there is one, and its content type."""
    plan = definition.request
    assert plan
    kind, members = plan.content_type, placed(plan, arguments, "body")
    if not (members or plan.rest_in_body):
        return None, ""
    if bare_type(kind) == MULTIPART:
        return multipart(definition, members)
    if isinstance(file := members.get(plan.whole_body), File):
        return file.content, file.media_type if kind in {JSON, ANY_TYPE} else kind
    if is_form(kind):
        pairs = fields(definition, arguments, "body", styles.percent_encoded)
        return urlencoded(pairs).encode(), kind
    if plan.whole_body:
        write = to_json if is_json(kind) else as_text
        return write(members[plan.whole_body]).encode(), kind
    for name in members:
        check_own(definition, "body", name, plan.wire_name(name))
    return to_json({plan.wire_name(name): value for name, value in members.items()}).encode(), kind


def multipart(definition: Definition, members: dict[str, Any]) -> tuple[bytes, str]:
    """Files come last, since some servers want every other field before them."""
    plan, files = definition.request, definition.file_arguments
    assert plan
    others = {name: value for name, value in members.items() if name not in files}
    parts: list[tuple[str, tuple[str | None, str | bytes, str | None]]] = [
        (field.name, (None, field.text, JSON if field.is_json else None))
        for field in fields(definition, others, "body", str)
    ]
    parts += [
        (plan.wire_name(name), (file.name, file.content, file.media_type))
        for name in files
        for file in styles.items_of(members.get(name))
    ]
    encoded = httpx2.Request("POST", "/", files=parts)
    return encoded.read(), encoded.headers.get("Content-Type", "")
