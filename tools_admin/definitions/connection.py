"""How a source is reached. Stored with ${NAME} in place of each secret, and resolved for use."""

import operator
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Self
from urllib.parse import urlsplit

import httpx2
from django.utils.translation import gettext
from pydantic import Field

from audit.lib.text import leaves, map_strings
from tools_admin.definitions.auth import (
    AS_USER,
    Auth,
    Bearer,
    Header,
    OAuth2,
    OAuth2User,
    secret_field,
)
from tools_admin.definitions.base import Strict
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import COMPLAINTS, CatalogError

if TYPE_CHECKING:
    from tools_admin.models import Source, User

VARIABLE = re.compile(r"\$\{(\w+)\}")
PUBLIC_HEADER = re.compile(r"accept.*|content-type|prefer|user-agent|.*version", re.IGNORECASE)
SECRET_NAME = re.compile("auth|key|token|secret|password|cookie|session|credential", re.IGNORECASE)


def variable_name(source: str, key: str, kind: str = "source") -> str:
    """Not one that another source has, nor one that the operator is likely to use already."""
    unique = source if re.fullmatch("[a-z0-9]+", source) else f"{source}_{digest(source)[:6]}"
    return re.sub(r"\W", "_", f"{kind}_{unique}_{key}", flags=re.ASCII).upper()


class Connection(Strict):
    """An MCP source has either `base_url` (streamable HTTP) or `command` (stdio)."""

    kind: str = "http"
    base_url: Annotated[str, Field(max_length=2000)] = ""
    headers: dict[str, str] = {}
    auth: Auth | None = None
    # For each header, what of the user goes in it, written as in a tool's `bound`.
    user_headers: Annotated[dict[str, str], Field(exclude_if=operator.not_)] = {}
    command: list[str] = []
    env: dict[str, str] = {}
    # The most calls that may run at once, over all users and workers. 0 is no limit.
    max_concurrent_calls: Annotated[int, Field(ge=0, le=1000, exclude_if=operator.not_)] = 0

    @property
    def has_credentials(self) -> bool:
        return bool(self.auth or self.headers)

    @property
    def acts_as_user(self) -> bool:
        return bool(self.user_headers) or isinstance(self.auth, AS_USER)

    def variables(self) -> list[str]:
        found = (VARIABLE.findall(str(text)) for _, text in leaves(self.model_dump()))
        return list(dict.fromkeys(name for names in found for name in names))

    def resolved(self, values: Mapping[str, str]) -> Self:
        def fill(text: str) -> str:
            return VARIABLE.sub(lambda found: values[found[1]], text)

        return self.model_validate(map_strings(self.model_dump(), fill))

    def addresses(self) -> list[str]:
        """Everywhere that the secrets go."""
        token_url = [self.auth.token_url] if isinstance(self.auth, OAuth2) else []
        if isinstance(self.auth, OAuth2User):
            token_url = [self.auth.token_url, self.auth.revoke_url, self.auth.issuer]
        return [self.base_url, *token_url, *self.command]

    def by_reference(self, source: str) -> tuple[Self, dict[str, str]]:
        """Move whatever could be a secret, and was written out, into variables of its own."""
        content, values = self.model_dump(), {}

        def move(holder: dict[str, str], key: str) -> None:
            if holder[key] and not VARIABLE.search(holder[key]):
                name = variable_name(source, key)
                while name in values or name in self.variables():
                    name += "_"
                values[name], holder[key] = holder[key].strip(), f"${{{name}}}"

        for name in self.headers:
            if not PUBLIC_HEADER.fullmatch(name):
                move(content["headers"], name)
        for name in self.env:
            move(content["env"], name)
        if key := secret_field(self.auth):
            move(content["auth"], key)
        return self.model_validate(content), values


@dataclass(frozen=True)
class Caller:
    """Whom a request to a source is made for. Listing its tools has no tool and no call."""

    source: "Source"
    user: "User"
    tool: str = ""
    call: str = ""
    # The usernames of the staff who approved the call.
    approvers: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class Access:
    """A connection with its secrets filled in. Never stored, shown or logged."""

    connection: Connection
    secrets: list[str] = field(default_factory=list)
    caller: Caller | None = None

    @classmethod
    def of(
        cls, written: Connection, values: Mapping[str, str], caller: Caller | None = None
    ) -> Self:
        connection = written.resolved(values)
        in_path = httpx2.URL(connection.base_url).path
        secrets = [v for name, v in values.items() if SECRET_NAME.search(name) or v in in_path]
        return cls(connection, [*secrets, *secrets_in(connection)], caller)


def secrets_in(connection: Connection) -> Iterator[str]:
    if key := secret_field(connection.auth):
        yield getattr(connection.auth, key)
    for name, value in {**connection.headers, **connection.env}.items():
        if SECRET_NAME.search(name):
            # The token in "Bearer TOKEN", or the values in "a=1; b=2".
            yield from value.split()[-1:] + re.findall(r"=([^;,\s]+)", value)


def check(connection: Connection) -> None:
    """Check a resolved connection to an HTTP address. No message quotes a value."""
    if connection.command or connection.env:
        raise CatalogError(
            gettext("command: only for an MCP source with no base_url, headers or auth")
        )
    check_address("base_url", connection.base_url)
    headers = dict(connection.headers)
    match connection.auth:
        case Bearer(token=token):
            headers["Authorization"] = token
        case Header(name=name, value=value):
            headers[name] = value
        case OAuth2(token_url=token_url):
            check_address("auth.token_url", token_url)
        case OAuth2User() as auth:
            check_provider(auth, can_be_asked=connection.kind == "mcp")
    for name, value in headers.items():
        if not re.fullmatch(r"[\w-]+", name, re.ASCII) or not re.fullmatch(r"[ -~]*", value):
            raise CatalogError(gettext("headers.%s: a header is one line of plain ASCII") % name)


def check_provider(auth: OAuth2User, *, can_be_asked: bool) -> None:
    """A source that can be asked for its provider may leave out both addresses, and the client."""
    needed = ["client_id"] if auth.client_secret else []
    if auth.authorize_url or auth.token_url or not can_be_asked:
        needed = ["authorize_url", "token_url", "client_id"]
    for key in needed:
        if not getattr(auth, key):
            raise CatalogError(f"auth.{key}: {COMPLAINTS['missing']}")
    if auth.authorize_url:
        # Providers take their own options in its query, such as Google's access_type=offline.
        check_address("auth.authorize_url", re.sub(r"\?[^#]*", "", auth.authorize_url))
    for key in ("token_url", "revoke_url", "issuer"):
        if address := getattr(auth, key):
            check_address(f"auth.{key}", address)


def parse_address(address: str) -> httpx2.URL:
    """Also raise `InvalidURL` for a host or a port that would fail only when it is used."""
    try:
        url = httpx2.URL(address)
        url.raw_host.decode().encode("idna")
    except UnicodeError:
        raise httpx2.InvalidURL("Invalid host") from None
    # The resolver wraps a port around, so 65616 would reach port 80.
    if url.port is not None and not 0 < url.port < 65536:
        raise httpx2.InvalidURL("Invalid port")
    return url


def is_web_address(address: str) -> bool:
    """Whether a browser would take it for an http or https page, at the host that it seems to."""
    try:
        url = parse_address(address)
        urlsplit(address)  # It is stricter about brackets.
    except (httpx2.InvalidURL, ValueError):
        return False
    is_plain = not url.userinfo and "\\" not in address
    return url.scheme in {"http", "https"} and bool(url.host) and is_plain


def check_address(place: str, address: str) -> None:
    try:
        url = parse_address(address)
    except httpx2.InvalidURL:
        raise CatalogError(gettext("%s: this is not an address") % place) from None
    if url.scheme not in {"http", "https"} or not url.host:
        raise CatalogError(gettext("%s: start it with http:// or https://") % place)
    if url.userinfo or set(address) & {"?", "#"}:
        raise CatalogError(
            gettext("%s: leave out ? and #, and put credentials in headers or the sign-in") % place
        )
