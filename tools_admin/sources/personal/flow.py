"""Connecting an account with OAuth's authorization code, and PKCE."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from cryptography.fernet import InvalidToken
from django.utils import timezone
from django.utils.translation import gettext

from tools_admin.definitions.auth import OAuth2User
from tools_admin.definitions.connection import Connection, is_web_address
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import CannotConnect, NotSetUp, Unavailable
from tools_admin.lib import threads
from tools_admin.models import Authorization, Credential, Registration, Source, User
from tools_admin.sources import oauth
from tools_admin.sources.personal import provider as providers
from tools_admin.sources.personal import store
from tools_admin.sources.personal.provider import Provider
from tools_admin.sources.personal.reader import origin_of, unreachable

LIFETIME = timedelta(minutes=10)
MOST_UNFINISHED = 20


def begin(user: User, source: Source, redirect_uri: str) -> tuple[str, str]:
    """Return where to send the person's browser, and the state that it will come back with.

    It may wait on the network, and raises `CannotConnect`. The caller must see to it that the
    browser that comes back is the one that was sent, or one person could connect another's account.
    """
    from oauthlib.common import add_params_to_uri
    from oauthlib.oauth2 import WebApplicationClient

    connection = store.connection_for(user, source, OAuth2User)
    make_room(user)
    provider = provider_for(user, source, connection, redirect_uri)
    client, state = WebApplicationClient(provider.client_id), secrets.token_urlsafe(32)
    verifier = client.create_code_verifier(64)
    values = {"provider": asdict(provider), "verifier": verifier, "redirect_uri": redirect_uri}
    Authorization.objects.create(
        state_digest=digest(state),
        user=user,
        source=source,
        destination=store.destination_of(connection),
        expires_at=timezone.now() + LIFETIME,
        encrypted_values=Authorization.encrypt(values),
    )
    # Not `prepare_request_uri`, which refuses a provider on plain HTTP in a private network.
    asked = {
        "response_type": "code",
        "client_id": provider.client_id,
        "redirect_uri": redirect_uri,
        "scope": provider.scope,
        "state": state,
        "code_challenge": client.create_code_challenge(verifier, "S256"),
        "code_challenge_method": "S256",
        "resource": provider.resource,
    }
    params = [(name, value) for name, value in asked.items() if value]
    return add_params_to_uri(provider.authorize_url, params), state


def make_room(user: User) -> None:
    Authorization.objects.filter(expires_at__lte=timezone.now()).delete()
    if Authorization.objects.filter(user=user).count() >= MOST_UNFINISHED:
        raise CannotConnect(gettext("Too many attempts to connect. Wait ten minutes."))


def provider_for(user: User, source: Source, connection: Connection, redirect_uri: str) -> Provider:
    auth = connection.auth
    assert isinstance(auth, OAuth2User)
    if not auth.token_url:
        from tools_admin.sources.personal import discovery

        earlier = Credential.objects.filter(
            user=user, source=source, destination=store.destination_of(connection)
        ).first()
        more_scope = earlier.more_scope if earlier else ""
        return discovery.provider_for(source, connection, redirect_uri, more_scope)
    resource = providers.resource_of(connection.base_url) if connection.kind == "mcp" else ""
    return Provider(**auth.model_dump(exclude={"type"}), resource=resource)


def finish(user: User, state: str, params: Mapping[str, str]) -> Source:
    """Take the query that the provider sent the person back with, or raise `CannotConnect`.

    It waits on the network, so call it in no transaction.
    """
    row, values = use_up(user, state)
    provider = Provider(**values["provider"])
    # First, since not even an error is to be believed if it is from someone else.
    if not is_from(provider, params.get("iss")):
        raise CannotConnect(
            gettext("The answer is not from this service's provider, so nothing was connected.")
        )
    if params.get("error") == "access_denied":
        raise CannotConnect(gettext("Access was not granted, so nothing was connected."))
    if params.get("error") or not params.get("code"):
        raise refusal_for(params.get("error", ""))
    threads.release_connection()
    try:
        tokens = providers.exchange(
            provider, params["code"], values["redirect_uri"], values["verifier"]
        )
    except oauth.Refused as refusal:
        if providers.blames_client(refusal):
            Registration.objects.filter(pk=provider.registration or 0).delete()
        raise refusal_for(refusal.code, refusal.status) from None
    except Unavailable:
        raise CannotConnect(unreachable()) from None
    store.save(user, row.source, row.destination, tokens)
    return row.source


def use_up(user: User, state: str) -> tuple[Authorization, dict[str, Any]]:
    waiting = Authorization.objects.filter(
        state_digest=digest(state), user=user, expires_at__gt=timezone.now()
    )
    if (row := waiting.select_related("source").first()) and waiting.delete()[0]:
        connection = store.connection_for(user, row.source, OAuth2User)
        if row.destination == store.destination_of(connection):
            with suppress(InvalidToken):
                return row, row.read_values()
    raise CannotConnect(gettext("This attempt to connect has expired. Start again."))


def is_from(provider: Provider, issuer: str | None) -> bool:
    """RFC 9207. Where the issuer is not known, it must be at one of the provider's own origins."""
    if issuer is None:
        return not provider.sends_issuer
    if provider.issuer:
        return issuer == provider.issuer
    own = {origin_of(provider.authorize_url), origin_of(provider.token_url)}
    return is_web_address(issuer) and origin_of(issuer) in own


def refusal_for(code: str, status: int = 0) -> CannotConnect:
    """Only a code is repeated: anyone can put their own prose in a link."""
    if code in {"server_error", "temporarily_unavailable"} or status == 429 or status >= 500:
        return CannotConnect(unreachable())
    if code in {"invalid_grant", "bad_verification_code"}:
        return CannotConnect(gettext("This attempt to connect has expired. Start again."))
    if not oauth.ERROR_CODE.fullmatch(code):
        return CannotConnect(
            gettext("The service's provider gave no access, and no reason. Start again.")
        )
    return NotSetUp(
        gettext(
            "The service's provider refused this site's request (%s). If it does so again, an "
            "administrator must check the source's client and scope."
        )
        % code
    )
