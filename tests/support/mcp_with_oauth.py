"""An MCP server behind the SDK's own authorization server. Its one tool says who called it."""

import secrets
import time

import httpx2
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings
from mcp.shared.auth import OAuthToken

from tests.support.asgi_server import AsgiServer
from tests.support.provider import query_of


class Grants:
    """What the SDK leaves to its user: keeping clients, codes and tokens."""

    def __init__(self):
        self.clients, self.codes, self.access_tokens, self.refresh_tokens = {}, {}, {}, {}
        self.signed_in = ""

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        code = secrets.token_hex(16)
        self.codes[code] = AuthorizationCode(
            code=code,
            client_id=client.client_id,
            expires_at=time.time() + 600,
            subject=self.signed_in,
            **params.model_dump(exclude={"state"}),
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.get(code)

    async def exchange_authorization_code(self, client, code):
        return self.issue(self.codes.pop(code.code))

    async def load_refresh_token(self, client, token):
        return self.refresh_tokens.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        return self.issue(self.refresh_tokens.pop(token.token))

    async def load_access_token(self, token):
        return self.access_tokens.get(token)

    async def revoke_token(self, token):
        for tokens in (self.access_tokens, self.refresh_tokens):
            tokens.pop(token.token, None)

    def issue(self, grant):
        terms = grant.model_dump(include={"client_id", "scopes", "resource", "subject"})
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        self.access_tokens[access] = AccessToken(token=access, **terms)
        self.refresh_tokens[refresh] = RefreshToken(token=refresh, **terms)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


class McpWithOAuth:
    def __enter__(self):
        self._server = AsgiServer()
        origin = self._server.origin
        self.url, self.grants = f"{origin}/mcp", Grants()
        auth = AuthSettings(
            issuer_url=origin,
            resource_server_url=self.url,
            validate_token_resource=True,
            required_scopes=["notes"],
            client_registration_options={"enabled": True},
            revocation_options={"enabled": True},
        )
        self.required_scopes = auth.required_scopes
        server = MCPServer("notes", auth=auth, auth_server_provider=self.grants)

        @server.tool(annotations={"readOnlyHint": True})
        async def whoami() -> str:
            """Says who is asking."""
            return get_access_token().subject

        self._server.start(server.streamable_http_app())
        return self

    def __exit__(self, *_):
        self._server.stop()

    def authorize(self, name, address):
        """The query that the person's browser comes back with."""
        self.grants.signed_in = name
        return query_of(httpx2.get(address, timeout=60).headers["Location"])
