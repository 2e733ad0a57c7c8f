"""Where an HTTP tool's arguments go."""

import operator
import re
from typing import Annotated, Any, Literal

from django.utils.translation import gettext
from pydantic import Field

from tools_admin.definitions.base import Strict
from tools_admin.exceptions import CatalogError

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
# For a body that is one file: it goes under its own type.
ANY_TYPE = "*/*"
IDEMPOTENCY_KEY = "Idempotency-Key"
WEB_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+(;[ -~]*)?", re.ASCII)
HEADER_NAME = re.compile(r"[\w.-]+", re.ASCII)
# These say who is calling, where the request goes, or how it is framed.
RESERVED_HEADER = re.compile(
    "host|authorization|cookie|idempotency-key|accept|accept-encoding|connection|keep-alive"
    "|content-(type|length|encoding)|transfer-encoding|te|trailer|upgrade|expect|proxy-.*"
    "|forwarded|x-forwarded-.*|x-(host|real-ip|original-ur[il]|rewrite-url)"
    "|x-http-method(-override)?|x-method-override"
)

Place = Literal["path", "query", "header", "body"]
STYLES: dict[Place, set[str]] = {
    "path": {"simple", "label", "matrix", "json"},
    "header": {"simple", "json"},
    "query": {"form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject", "json"},
}
STYLES["body"] = STYLES["query"]


class Style(Strict):
    """How a list or an object is written outside JSON, in OpenAPI's terms."""

    style: str = "form"
    explode: bool = False


class HttpRequest(Strict):
    method: Literal["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"]
    path: str
    query: list[str] = []
    body: list[str] = []
    headers: list[str] = []
    # The argument whose value is the body itself.
    whole_body: str = ""
    # Empty for a request that never has a body.
    content_type: str = JSON
    # What the service calls an argument, where that differs.
    names: dict[str, str] = {}
    styles: dict[str, Style] = {}
    # The service's own header for the call's key. It is written only when set, so that it is no
    # part of other requests' digests.
    idempotency_header: Annotated[str, Field(exclude_if=operator.not_)] = ""

    @property
    def placeholders(self) -> list[str]:
        return PLACEHOLDER.findall(self.path)

    @property
    def rest_in_body(self) -> bool:
        takes_body = self.method in {"POST", "PUT", "PATCH"} and bool(self.content_type)
        return takes_body and not self.whole_body

    def wire_name(self, argument: str) -> str:
        return self.names.get(argument, argument)

    def places(self, argument: str) -> list[Place]:
        listed: dict[Place, list[str]] = {
            "path": self.placeholders,
            "query": self.query,
            "header": self.headers,
            "body": [*self.body, self.whole_body] if self.whole_body else self.body,
        }
        places = [place for place, names in listed.items() if argument in names]
        return places or ["body" if self.rest_in_body else "query"]


def bare_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def is_json(content_type: str) -> bool:
    return bare_type(content_type).endswith(("/json", "+json"))


def is_form(content_type: str) -> bool:
    return bare_type(content_type) in {FORM, MULTIPART}


def header_key(name: str) -> str:
    """Many servers read X_Store as X-Store."""
    return name.lower().replace("_", "-")


def is_free_header(name: str) -> bool:
    return bool(HEADER_NAME.fullmatch(name)) and not RESERVED_HEADER.fullmatch(header_key(name))


def is_header_value(text: str) -> bool:
    return text.isascii() and text.isprintable()


def is_path_value(text: str) -> bool:
    """Encoding is not enough for a value with dots or slashes: some servers decode, then tidy."""
    if {part.strip() for part in re.split(r"[/\\;?#\x00]", text)} & {".", ".."}:
        return False
    return bool(WEB_ADDRESS.match(text)) or all(re.split(r"[/\\;]", text))


def check_request(
    request: HttpRequest, parameters: dict[str, Any], hidden: list[str], files: list[str]
) -> None:
    if not request.path.startswith("/") or re.search(r"[?#\x00-\x1f\x7f]", request.path):
        raise CatalogError(gettext("request.path: start it with /, and leave out ? and #"))
    if set(PLACEHOLDER.sub("", request.path)) & {"{", "}"}:
        raise CatalogError(gettext("request.path: a { or } has no partner"))
    always_there = {*parameters.get("required", []), *hidden}
    for name in request.placeholders:
        if name not in always_there:
            raise CatalogError(
                gettext("request.path: {%s} must be a required or bound argument, or a fixed one")
                % name
            )
    arguments = list(dict.fromkeys([*parameters["properties"], *hidden]))
    whole = [request.whole_body] if request.whole_body else []
    placed = [*request.query, *request.body, *request.headers, *whole]
    for name in [*placed, *request.names, *request.styles]:
        if name not in arguments:
            raise CatalogError(gettext("request: there is no argument called %s") % name)
    own = request.idempotency_header
    if own and not is_free_header(own) and own.lower() != IDEMPOTENCY_KEY.lower():
        raise CatalogError(gettext("request.idempotency_header: %s cannot carry the key") % own)
    if not (request.whole_body in files and request.content_type == ANY_TYPE):
        check_body(request)
    check_places(request, arguments)
    for name in files:
        check_file(request, name, parameters["properties"][name])


def check_file(request: HttpRequest, name: str, schema: dict[str, Any]) -> None:
    if name == request.whole_body:
        is_one = schema.get("type") == "string"
        fits = is_one and not (request.body or is_form(request.content_type))
    else:
        fits = bare_type(request.content_type) == MULTIPART and not request.whole_body
    if not fits or request.places(name) != ["body"] or name in request.styles:
        raise CatalogError(
            gettext(
                "%(name)s: a file goes in a body whose content_type is %(multipart)s, "
                "or one file is the whole_body"
            )
            % {"name": name, "multipart": MULTIPART}
        )


def check_body(request: HttpRequest) -> None:
    kind = request.content_type
    if request.whole_body and request.body:
        raise CatalogError(gettext("request: give either body or whole_body"))
    if not (kind or request.body or request.whole_body):
        return
    if not MEDIA_TYPE.fullmatch(kind):
        raise CatalogError(gettext("request.content_type: write a media type, such as %s") % JSON)
    if not (is_json(kind) or is_form(kind) or request.whole_body):
        raise CatalogError(gettext("request.content_type: any but JSON or a form needs whole_body"))


def check_places(request: HttpRequest, arguments: list[str]) -> None:
    taken: dict[tuple[Place, str], str] = {}
    for name in arguments:
        wire, places = request.wire_name(name), request.places(name)
        is_for_key = header_key(wire) == header_key(request.idempotency_header)
        if "header" in places and (is_for_key or not is_free_header(wire)):
            raise CatalogError(
                gettext("request.headers: an argument cannot set the header %s") % wire
            )
        for place in places:
            other = taken.setdefault((place, header_key(wire) if place == "header" else wire), name)
            if other != name:
                raise CatalogError(
                    gettext("request.names: %(other)s and %(name)s are both sent as %(wire)s")
                    % {"other": other, "name": name, "wire": wire}
                )
            if name in request.styles and request.styles[name].style not in STYLES[place]:
                allowed = ", ".join(sorted(STYLES[place]))
                raise CatalogError(
                    gettext("request.styles.%(name)s: in the %(place)s, use one of %(allowed)s")
                    % {"name": name, "place": place, "allowed": allowed}
                )
