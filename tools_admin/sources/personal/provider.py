"""An OAuth provider as one of its clients knows it, and asking it for a person's tokens."""

import time
from dataclasses import dataclass, replace
from typing import Any, Self

from tools_admin.sources import oauth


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
    # The purpose of the `Registration` that the client is from, if it is from one.
    registration: str = ""


@dataclass(frozen=True, repr=False)
class Tokens:
    """What a `Credential` holds. A token that a person entered has no provider."""

    access_token: str
    refresh_token: str = ""
    # Seconds since the epoch, or None if the provider did not say.
    renew_at: float | None = None
    expires_at: float | None = None
    # When these replaced tokens that the service had refused, if they did.
    replaced_at: float = 0
    provider: Provider | None = None

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        return cls(**values | {"provider": values["provider"] and Provider(**values["provider"])})

    @property
    def is_due(self) -> bool:
        return self.renew_at is not None and self.renew_at <= time.time()

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time.time()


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
