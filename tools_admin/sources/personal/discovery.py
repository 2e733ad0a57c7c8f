"""Asking an MCP server which provider its people sign in at, as MCP's specification lays down.

It imports the SDK, which is slow, so it is loaded on first use.
"""

import httpx2
from django.utils.translation import gettext
from mcp.client.auth import utils
from mcp.shared.auth_utils import check_resource_allowed
from oauthlib.common import add_params_to_uri
from pydantic import BaseModel, Field

from tools_admin.definitions.auth import OAuth2User
from tools_admin.definitions.connection import Connection, is_web_address
from tools_admin.exceptions import NotSetUp
from tools_admin.models import Source
from tools_admin.sources.personal import clients
from tools_admin.sources.personal.clients import ServerMetadata
from tools_admin.sources.personal.provider import LONGEST_SCOPE, Provider, resource_of
from tools_admin.sources.personal.reader import Reader, origin_of

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
OFFLINE = "offline_access"


class ResourceMetadata(BaseModel):
    """RFC 9728. The SDK's models respell addresses, which must be repeated to the letter."""

    resource: str
    authorization_servers: list[str] = Field(min_length=1)
    scopes_supported: list[str] | None = None


def provider_for(
    source: Source, connection: Connection, redirect_uri: str, more_scope: str
) -> Provider:
    """Raises `CannotConnect`. It waits on the network."""
    auth, reader = connection.auth, Reader(connection)
    assert isinstance(auth, OAuth2User)
    challenge = reader.send(connection.base_url, PING, reads=False)
    resource = resource_metadata(reader, challenge)
    server = server_metadata(reader, resource, auth.issuer)
    scope = auth.scope or scope_for(challenge, resource, server, more_scope)
    authorize_url = reader.checked(server.authorization_endpoint)
    if OFFLINE in scope.split():  # OpenID Connect grants it only after asking the person.
        authorize_url = add_params_to_uri(authorize_url, [("prompt", "consent")])
    token_url = reader.checked(server.token_endpoint)
    revoke_url = server.revocation_endpoint and reader.checked(server.revocation_endpoint)
    client = clients.client_for(source, reader, server, redirect_uri, scope)
    return Provider(
        authorize_url,
        token_url,
        client.id,
        client.secret,
        scope,
        resource=resource.resource,
        revoke_url=auth.revoke_url or revoke_url or "",
        issuer=server.issuer,
        sends_issuer=bool(server.authorization_response_iss_parameter_supported),
        registration=client.registration,
    )


def resource_metadata(reader: Reader, challenge: httpx2.Response) -> ResourceMetadata:
    own = resource_of(reader.connection.base_url)
    named = utils.extract_resource_metadata_from_www_auth(challenge)
    addresses = utils.build_protected_resource_metadata_discovery_urls(named, own)
    if not (found := reader.first(addresses, ResourceMetadata)):
        # Before the revision of June 2025, a server was its own provider.
        return ResourceMetadata(resource=own, authorization_servers=[origin_of(own)])
    # Otherwise a server could have people's tokens for some other service sent to itself.
    claimed = found.resource
    if not (is_web_address(claimed) and check_resource_allowed(own, resource_of(claimed))):
        raise NotSetUp(gettext("The service's metadata is about another address."))
    return found


def server_metadata(reader: Reader, resource: ResourceMetadata, wanted: str) -> ServerMetadata:
    named = resource.authorization_servers
    issuer = next((one for one in named if not wanted or is_same_issuer(one, wanted)), None)
    if issuer is None:
        raise NotSetUp(clients.another_provider())
    addresses = utils.build_oauth_authorization_server_metadata_discovery_urls(
        reader.checked(issuer), resource.resource
    )
    if not (found := reader.first(addresses, ServerMetadata)):
        raise NotSetUp(
            gettext(
                "The service does not say where to sign in. An administrator can give the source "
                "authorize_url, token_url and client_id."
            )
        )
    if not is_same_issuer(found.issuer, issuer):
        raise NotSetUp(gettext("The service's metadata is about another address."))
    if "S256" not in (found.code_challenge_methods_supported or []):
        raise NotSetUp(gettext("The service's provider does not offer PKCE with S256."))
    return found


def is_same_issuer(one: str, other: str) -> bool:
    return is_web_address(one) and utils.issuers_match(one, other)


def scope_for(
    challenge: httpx2.Response, resource: ResourceMetadata, server: ServerMetadata, more: str
) -> str:
    """Never all that the provider offers, which may be far more than this service needs."""
    needed = utils.extract_scope_from_www_auth(challenge) or ""
    scopes = [*(needed.split() or resource.scopes_supported or []), *more.split()]
    if scopes and OFFLINE in (server.scopes_supported or []):
        scopes.append(OFFLINE)
    if len(scope := " ".join(dict.fromkeys(scopes))) > LONGEST_SCOPE:
        raise NotSetUp(
            gettext("The service asks for too many scopes. An administrator can set its scope.")
        )
    return scope
