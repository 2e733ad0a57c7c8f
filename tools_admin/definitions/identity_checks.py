"""Refusing a source whose way of naming its user could not work, or could be got around."""

import re

from django.utils.translation import gettext

from audit.lib.text import leaves
from tools_admin.definitions.auth import Header, SignedUser, UserToken
from tools_admin.definitions.connection import Connection
from tools_admin.definitions.http_target import header_key, is_free_header
from tools_admin.exceptions import CatalogError

ORIGIN = re.compile(r"user\.[\w-]+")
USER_VARIABLE = re.compile(r"\$\{\s*user\.([\w-]*)", re.IGNORECASE)
# No argument may set these, but they are how a proxy usually names the user.
PROXY_HEADER = re.compile("x-forwarded-(user|email|groups|preferred-username)")
MCP_HEADER = re.compile("mcp-.*|last-event-id")
OWN_CLAIMS = {
    *("iss", "sub", "aud", "exp", "nbf", "iat", "jti"),
    *("tool", "call", "approved_by", "website", "website_sub"),
}


def check(connection: Connection) -> None:
    """Check a connection as it was written, and again when it is resolved."""
    check_no_user_variable(connection)
    if connection.command and connection.acts_as_user:
        raise CatalogError(
            gettext(
                "%s: a command is sent no headers, so it cannot be told who is calling; "
                "serve it over HTTP and give its base_url"
            )
            % ("user_headers" if connection.user_headers else "auth")
        )
    check_user_headers(connection)
    if isinstance(connection.auth, SignedUser):
        check_claims(connection.auth)


def check_no_user_variable(connection: Connection) -> None:
    """It looks as if it would be filled in, but would be sent as it stands."""
    for key, content in connection.model_dump().items():
        for name, value in leaves(content):
            if not (found := USER_VARIABLE.search(f"{name} {value}")):
                continue
            is_header = key in {"headers", "user_headers"}
            words = {"place": f"{key}.{name}" if name else key, "origin": f"user.{found[1]}"}
            words["header"] = name if is_header and can_name_user(name) else "X-User"
            raise CatalogError(
                gettext(
                    "%(place)s: ${%(origin)s} is never filled in. To send it with every request, "
                    "put “%(header)s: %(origin)s” in user_headers. For a person's own token, sign "
                    "in as the user (in a file, user_token or oauth2_user), and for an argument, "
                    "bind it in the tool"
                )
                % words
            )


def can_name_user(header: str) -> bool:
    key = header_key(header)
    return bool(PROXY_HEADER.fullmatch(key)) or (
        is_free_header(header) and not MCP_HEADER.fullmatch(key)
    )


def check_user_headers(connection: Connection) -> None:
    auth = connection.auth
    others = [*connection.headers, *([auth.name] if isinstance(auth, Header) else [])]
    others += [auth.header_name] if isinstance(auth, UserToken) else []
    taken = {header_key(name): name for name in others}
    for name, origin in connection.user_headers.items():
        if not can_name_user(name):
            raise CatalogError(
                gettext(
                    "user_headers.%s: this header cannot name a user. "
                    "For a person's own token, use the auth type user_token"
                )
                % name
            )
        if not ORIGIN.fullmatch(origin):
            raise CatalogError(
                gettext("user_headers.%s: write user.username, user.email or user.ATTRIBUTE") % name
            )
        if other := taken.get(header_key(name)):
            raise CatalogError(
                gettext("user_headers.%(name)s: the source also sets %(other)s; keep one of them")
                % {"name": name, "other": other}
            )
        taken[header_key(name)] = name


def check_claims(auth: SignedUser) -> None:
    if not auth.audience.strip():
        raise CatalogError(gettext("auth.audience: give the name that the service checks for"))
    for name in auth.attributes:
        if not ORIGIN.fullmatch(f"user.{name}"):
            raise CatalogError(
                gettext("auth.attributes: write “%s” as a bare name, such as customer_id") % name
            )
        if name in OWN_CLAIMS:
            raise CatalogError(
                gettext("auth.attributes: %s is one of the token's own claims") % name
            )
