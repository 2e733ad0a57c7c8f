"""An OAuth provider as one of its clients knows it, and asking it for a person's tokens."""

import time
from dataclasses import dataclass, replace
from typing import Any, Self
from urllib.parse import urlencode

import httpx2

from tools_admin.exceptions import Unavailable
from tools_admin.sources import oauth

LONGEST_SCOPE = 2000


@dataclass(frozen=True, repr=False)
class Provider:
    authorize_url: str
    token_url: str
    client_id: str
    client_secret: str = ""
    scope: str = ""
    resource: str = ""
    revoke_url: str = ""
    issuer: str = ""
    # Whether it has promised to name itself when it sends a person back (RFC 9207).
    sends_issuer: bool = False
    # The id of the `Registration` that the client is from, if it is from one.
    registration: int | None = None


@dataclass(frozen=True, repr=False)
class Tokens:
    """What a `Credential` holds. A token that a person entered has no provider."""

    access_token: str
    refresh_token: str = ""
    # Seconds since the epoch, or None if the provider did not say.
    renew_at: float | None = None
    expires_at: float | None = None
    # If these replaced tokens that the service had refused: when, and in which attempt.
    replaced_at: float = 0
    replaced_in: str = ""
    provider: Provider | None = None

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        provider: Any = values["provider"] and Provider(**values["provider"])
        return cls(**values | {"provider": provider})

    @property
    def can_be_revoked(self) -> bool:
        return bool(self.provider and self.provider.revoke_url)

    @property
    def is_due(self) -> bool:
        return self.renew_at is not None and self.renew_at <= time.time()

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time.time()


def resource_of(address: str) -> str:
    """An MCP server's address in its canonical form (RFC 8707)."""
    url = httpx2.URL(address)
    return str(url).removesuffix("/") if url.path == "/" else str(url)


def blames_client(refusal: oauth.Refused) -> bool:
    """Whether it is the client that the provider does not know, whatever the person's grant."""
    if refusal.code == "unauthorized_client":  # With status 400, Gitea means the grant.
        return refusal.status == 401
    return refusal.code in {"invalid_client", "incorrect_client_credentials"}


def ends_grant(refusal: oauth.Refused) -> bool:
    """Providers have many codes for a dead grant. An outage or a proxy's refusal has none."""
    is_considered = refusal.status in {200, 400, 401, 403} and bool(refusal.code)
    return is_considered and not blames_client(refusal)


def tokens_from(provider: Provider, form: str) -> Tokens:
    asked_at = time.time()
    given = oauth.request_token(
        provider.token_url, form, provider.client_id, provider.client_secret
    )
    tokens = Tokens(given.access_token, given.refresh_token, provider=provider)
    if not given.lifetime:  # Some providers write 0 for a token that never expires.
        return tokens
    end, early = asked_at + given.lifetime, min(oauth.RENEW_EARLY, given.lifetime / 2)
    return replace(tokens, renew_at=end - early, expires_at=end)


def exchange(provider: Provider, code: str, redirect_uri: str, verifier: str) -> Tokens:
    from oauthlib.oauth2 import WebApplicationClient

    body = WebApplicationClient(provider.client_id).prepare_request_body(
        code,
        redirect_uri,
        include_client_id=False,
        code_verifier=verifier,
        resource=provider.resource,
    )
    return tokens_from(provider, body)


def refresh(provider: Provider, refresh_token: str) -> Tokens:
    from oauthlib.oauth2 import WebApplicationClient

    body = WebApplicationClient(provider.client_id).prepare_refresh_body(
        refresh_token=refresh_token, resource=provider.resource
    )
    tokens = tokens_from(provider, body)
    return replace(tokens, refresh_token=tokens.refresh_token or refresh_token)


def revoke(tokens: Tokens) -> bool:
    """False if the provider has a revocation endpoint, and did not confirm (RFC 7009)."""
    if not (provider := tokens.provider) or not provider.revoke_url:
        return True
    statuses = []
    for kind in ("refresh_token", "access_token"):
        if token := getattr(tokens, kind):
            form = urlencode({"token": token, "token_type_hint": kind})
            try:
                status, _ = oauth.post_as_client(
                    provider.revoke_url, form, provider.client_id, provider.client_secret
                )
            except Unavailable:
                break
            statuses.append(status)
    # The first decides: a provider need not revoke access tokens, or has done so with the grant.
    return bool(statuses) and httpx2.codes.is_success(statuses[0])
