"""What a document says about credentials, which are the source's business and never the model's."""

import re
from contextlib import suppress

from django.utils.translation import gettext

from tools_admin.exceptions import CatalogError
from tools_admin.sources.openapi.naming import prose, snake_case
from tools_admin.sources.openapi.refs import Node, Spec, mapping, string

CREDENTIAL = re.compile(
    r"(x_)?(api_?(key|token|secret)|(access|auth|oauth|bearer)_?token|(client|app)_?secret)"
)
CREDENTIAL_HEADER = re.compile(
    r"(.*_)?(auth|authorization|authentication|token|secret|password|signature|session(_id)?"
    r"|(api|access|auth|secret|subscription|app)_?key)"
)
PAGING = re.compile(r"\bpag(e|in)|cursor|continuation|\bnext\b", re.IGNORECASE)
SIGNING_IN = re.compile(r"authenticat|(auth|access|api|bearer) token", re.IGNORECASE)


def schemes(spec: Spec) -> list[Node]:
    components = mapping(spec.root.get("components"))
    declared = mapping(spec.root.get("securityDefinitions") or components.get("securitySchemes"))
    found = []
    for scheme in declared.values():
        with suppress(CatalogError):  # One in another file need not stop the operations being read.
            found.append(spec.followed(scheme))
    return found


def is_credential(spec: Spec, name: str, place: str, description: str) -> bool:
    """`place` is header, query, form or body."""
    word = snake_case(name)
    for scheme in schemes(spec):
        # A key called `key` in the query says nothing of a field called `key` in a JSON body.
        is_same_place = place != "body" or scheme.get("in") == "body"
        if is_same_place and string(scheme.get("name")).lower() == name.lower():
            return True
    if place == "header":
        return bool(CREDENTIAL_HEADER.fullmatch(word)) and not PAGING.search(word.replace("_", " "))
    if word == "token":
        is_usual_place = place != "body" and not PAGING.search(description)
        return is_usual_place or bool(SIGNING_IN.search(description))
    return (word == "authorization" and place != "body") or bool(CREDENTIAL.fullmatch(word))


def auth_hint(spec: Spec) -> str:
    ways = list(dict.fromkeys(filter(None, map(way_in, schemes(spec)))))
    return gettext("The service takes %s.") % gettext(", or ").join(ways) if ways else ""


def way_in(scheme: Node) -> str:
    kind = string(scheme.get("scheme") if scheme.get("type") == "http" else scheme.get("type"))
    match kind.lower():
        case "basic":
            return gettext("a user name and password (basic)")
        case "bearer":
            return gettext("a bearer token")
        case "apikey":
            name, place = prose(scheme.get("name"), 100), scheme.get("in")
            if place == "query":
                return gettext("a key in the query parameter %s, which a source cannot send") % name
            if place == "cookie":
                return gettext("a key in the cookie %s") % name
            return gettext("a key in the header %s") % name
        case "oauth2" | "openidconnect":
            is_swagger_flow = scheme.get("flow") == "application"
            flows = mapping(scheme.get("flows"))
            flow = scheme if is_swagger_flow else mapping(flows.get("clientCredentials"))
            if url := prose(flow.get("tokenUrl"), 300):
                return gettext("OAuth2 client credentials, with tokens from %s") % url
            return gettext(
                "an OAuth2 access token that you obtain yourself, sent as a bearer token"
            )
    return ""
