"""Which client this site is at an MCP server's provider: the source's, a document, or a new one."""

import time
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext
from pydantic import BaseModel, Field

from audit import log
from tools_admin.definitions.auth import OAuth2User
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import NotSetUp
from tools_admin.models import Credential, Registration, Source
from tools_admin.sources.personal.reader import Reader, is_loopback, parsed

DOCUMENT_PATH = "connect/client.json"
# In the order of preference.
METHODS = ["client_secret_basic", "client_secret_post", "none"]
KEPT_UNUSED = timedelta(hours=1)


class ServerMetadata(BaseModel):
    """RFC 8414, or OpenID Connect's discovery document."""

    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    registration_endpoint: str | None = None
    revocation_endpoint: str | None = None
    scopes_supported: list[str] | None = None
    code_challenge_methods_supported: list[str] | None = None
    token_endpoint_auth_methods_supported: list[str] | None = None
    client_id_metadata_document_supported: bool | None = None
    authorization_response_iss_parameter_supported: bool | None = None


class Registered(BaseModel):
    """RFC 7591."""

    client_id: str = Field(min_length=1, max_length=2000)
    client_secret: str | None = None
    client_secret_expires_at: float | None = None
    token_endpoint_auth_method: str | None = None


@dataclass(frozen=True, repr=False)
class Client:
    id: str
    secret: str = ""
    registration: int | None = None


def client_for(
    source: Source, reader: Reader, server: ServerMetadata, redirect_uri: str, scope: str
) -> Client:
    auth = reader.connection.auth
    assert isinstance(auth, OAuth2User)
    if auth.client_id:
        if not auth.issuer:
            keep_to_first_issuer(source, [reader.connection.base_url, auth.client_id], server)
        return Client(auth.client_id, auth.client_secret)
    is_listed = redirect_uri.startswith(f"{settings.AGENTSITE_URL}/")
    if server.client_id_metadata_document_supported and document_address() and is_listed:
        return Client(document_address())
    purpose = digest([server.issuer, server.token_endpoint, redirect_uri, sorted(scope.split())])
    if not (row := still_registered(source, purpose)):
        registered = register(reader, server, redirect_uri, scope)
        # Of two people who are the first at once, both use the client that is stored first.
        with log.locked():
            row, is_new = stored(source, purpose, registered.model_dump())
            if is_new:
                log.record("source.registered", log.SYSTEM, source.name, {"issuer": server.issuer})
    values = Registered(**row.read_values())
    secret = "" if values.token_endpoint_auth_method == "none" else values.client_secret
    return Client(values.client_id, secret or "", row.pk)


def stored(source: Source, purpose: str, values: dict[str, Any]) -> tuple[Registration, bool]:
    defaults = {"encrypted_values": Registration.encrypt(values)}
    return Registration.objects.get_or_create(source=source, purpose=purpose, defaults=defaults)


def readable(source: Source, purpose: str) -> Registration | None:
    """One that was written with a key that has been lost is deleted."""
    if row := Registration.objects.filter(source=source, purpose=purpose).first():
        try:
            row.read_values()
        except InvalidToken:
            row.delete()
            return None
    return row


def keep_to_first_issuer(source: Source, client: list[str], server: ServerMetadata) -> None:
    """A client's secret belongs to one provider, whichever the MCP server names later."""
    purpose = digest(client)
    row = readable(source, purpose) or stored(source, purpose, {"issuer": server.issuer})[0]
    if row.read_values()["issuer"] != server.issuer:
        raise NotSetUp(another_provider())


def another_provider() -> str:
    return gettext(
        "The service now names another provider. An administrator must check the source's "
        "client and issuer."
    )


def still_registered(source: Source, purpose: str) -> Registration | None:
    """Providers drop idle clients, and tell only the browser. So an unused one is not kept."""
    if not (row := readable(source, purpose)):
        return None
    ends = row.read_values()["client_secret_expires_at"]
    in_use = Credential.objects.filter(source=source).exclude(encrypted_values="")
    is_idle = row.created_at < timezone.now() - KEPT_UNUSED and not in_use.exists()
    if is_idle or (ends and ends <= time.time()):
        row.delete()
        return None
    return row


def register(reader: Reader, server: ServerMetadata, redirect_uri: str, scope: str) -> Registered:
    offered = server.token_endpoint_auth_methods_supported or METHODS
    method = next((one for one in METHODS if one in offered), None)
    if not server.registration_endpoint or not method:
        raise NotSetUp(
            gettext(
                "The service's provider does not register clients. An administrator must register "
                "this site there, and give the source its client_id."
            )
        )
    asked = description(redirect_uri, method) | ({"scope": scope} if scope else {})
    response = reader.send(server.registration_endpoint, asked)
    if not (registered := parsed(response, Registered)):
        raise NotSetUp(
            gettext(
                "The service's provider refused to register this site (HTTP %d). An administrator "
                "can register it there, and give the source its client_id."
            )
            % response.status_code
        )
    return registered


def description(redirect_uri: str, method: str) -> dict[str, Any]:
    return {
        "client_name": "Agentsite",
        "application_type": "native" if is_loopback(redirect_uri) else "web",
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    }


def document_address() -> str:
    """The site's client id, or empty if providers cannot fetch it."""
    site = settings.AGENTSITE_URL
    is_public = site.startswith("https://") and not is_loopback(site)
    return f"{site}/{DOCUMENT_PATH}" if is_public and settings.AGENTSITE_CLIENT_DOCUMENT else ""


def document(redirect_path: str) -> dict[str, Any]:
    """The client ID metadata document that is served at `document_address`."""
    site = settings.AGENTSITE_URL
    own = {"client_id": document_address(), "client_uri": site}
    return own | description(site + redirect_path, "none")
