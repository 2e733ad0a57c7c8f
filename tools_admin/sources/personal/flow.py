"""Connecting an account with OAuth's authorization code, and PKCE."""

import secrets
from collections.abc import Mapping
from dataclasses import asdict
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext

from tools_admin.definitions.auth import OAuth2User
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import CannotConnect, Unavailable
from tools_admin.lib import threads
from tools_admin.models import Authorization, Source, User
from tools_admin.sources.personal import provider as providers
from tools_admin.sources.personal import store
from tools_admin.sources.personal.provider import Provider

LIFETIME = timedelta(minutes=10)


def begin(user: User, source: Source, redirect_uri: str) -> tuple[str, str]:
    """Return where to send the person's browser, and the state that it will come back with.

    It may wait on the network, and raises `CannotConnect`. The caller must see to it that the
    browser that comes back is the one that was sent, or one person could connect another's account.
    """
    from oauthlib.common import add_params_to_uri
    from oauthlib.oauth2 import WebApplicationClient

    connection = store.connection_for(user, source, OAuth2User)
    auth = connection.auth
    assert isinstance(auth, OAuth2User)
    provider = Provider(
        auth.authorize_url, auth.token_url, auth.client_id, auth.client_secret, auth.scope
    )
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


def finish(user: User, state: str, params: Mapping[str, str]) -> Source:
    """Take the query that the provider sent the person back with, or raise `CannotConnect`.

    It waits on the network, so call it in no transaction.
    """
    waiting = Authorization.objects.filter(
        state_digest=digest(state), user=user, expires_at__gt=timezone.now()
    )
    row = waiting.select_related("source").first()
    if not row or not waiting.delete()[0]:
        raise CannotConnect(gettext("This attempt to connect has expired. Start again."))
    values = row.read_values()
    provider = Provider(**values["provider"])
    if params.get("error") or not params.get("code"):
        raise CannotConnect(gettext("Access was not granted, so nothing was connected."))
    threads.release_connection()
    try:
        tokens = providers.exchange(
            provider, params["code"], values["redirect_uri"], values["verifier"]
        )
    except Unavailable:
        raise CannotConnect(gettext("The service gave no token. Try again later.")) from None
    store.save(user, row.source, row.destination, tokens)
    return row.source
