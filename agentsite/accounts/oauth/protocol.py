"""What oauthlib asks while it checks a request. It is slow to import, so load it on first use."""

import re
from types import SimpleNamespace
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from oauthlib import oauth2
from oauthlib.common import add_params_to_uri

from agentsite.accounts import throttle, tokens
from agentsite.accounts.models import Scope, Token
from agentsite.accounts.oauth import addresses, clients, documents, grants
from audit import log
from chat.actions import gateway
from chat.exceptions import NotFound
from tools_admin.access import rights
from tools_admin.catalog import agents
from tools_admin.models import Agent, User

# For each connection, in five minutes. Each is an event in the log.
MOST_REFRESHES = 30


class Refusal(Exception):
    """Why nobody is asked to consent. `way_back` tells the client, if it is known where it is."""

    def __init__(self, why: str, way_back: str = "") -> None:
        super().__init__(why)
        self.way_back = way_back


class InvalidTarget(oauth2.OAuth2Error):
    error = "invalid_target"


class Authorization(oauth2.RequestValidator):
    """A client's request for a user's consent. Making one checks it, and raises `Refusal`."""

    client: clients.Client
    agent: Agent

    def __init__(self, user: User, issuer: str, query: str) -> None:
        self.user, self.issuer = user, issuer
        self.grant = oauth2.AuthorizationCodeGrant(self, post_auth=[self.check_the_rest])
        endpoint = oauth2.AuthorizationEndpoint("code", None, {"code": self.grant})
        try:
            self.request = endpoint.validate_authorization_request(f"?{query}")[1]["request"]
        except clients.Unusable as error:
            raise Refusal(str(error)) from None
        except oauth2.FatalClientError as error:
            raise Refusal(error.description) from None
        except oauth2.OAuth2Error as error:
            way_back = self.answer(error.redirect_uri, error=error.error, state=error.state)
            raise Refusal(error.description or error.error, way_back) from None

    @property
    def name(self) -> str:
        place = clients.place_of(self.request.redirect_uri)
        return self.client.client_name or place[: clients.LONGEST_NAME]

    def allow(self) -> str:
        """Return the address that takes the code to the client."""
        request = self.request
        answer = self.grant.create_authorization_code(request)
        asked = {
            key: getattr(request, key) for key in ["client_id", "redirect_uri", "code_challenge"]
        }
        try:
            grants.allow(self.user, self.agent, answer["code"], name=self.name, **asked)
        except clients.Unusable as error:
            raise Refusal(str(error)) from None
        return self.answer(request.redirect_uri, **answer)

    def deny(self) -> str:
        address = self.request.redirect_uri
        details = {"name": self.name, "agent": self.agent.name, "returns_to": address}
        log.record("client.refused", self.user, self.user.username, details)
        return self.answer(address, error="access_denied", state=self.request.state)

    def answer(self, address: str, **values: str | None) -> str:
        given = [(key, value) for key, value in values.items() if value]
        return add_params_to_uri(address, [*given, ("iss", self.issuer)])

    def validate_client_id(self, client_id: str, request: Any) -> bool:
        if len(client_id) > clients.LONGEST_ID:
            return False
        if client_id.startswith("https://"):
            self.client = documents.client_at(client_id, self.user)
        else:
            self.client = clients.registered(client_id)
        return True

    def validate_redirect_uri(self, client_id: str, redirect_uri: str, request: Any) -> bool:
        return self.client.may_return_to(redirect_uri)

    def get_default_redirect_uri(self, client_id: str, request: Any) -> str | None:
        first, *others = self.client.redirect_uris
        return first if not others and clients.is_usable(first) else None

    def validate_response_type(self, client_id: str, response_type: str, *_: Any) -> bool:
        return response_type == "code"

    def is_pkce_required(self, *_: Any) -> bool:
        return True

    def get_default_scopes(self, *_: Any) -> list[str]:
        return [Scope.TOOLS.value]

    def validate_scopes(self, *_: Any) -> bool:
        """Clients ask for all sorts. They get `tools`, and the answer says so."""
        return True

    def check_the_rest(self, request: Any) -> dict[str, Any]:
        is_digest = re.fullmatch(r"[\w-]{43}", request.code_challenge, re.ASCII)
        if request.code_challenge_method != "S256" or not is_digest:
            raise oauth2.InvalidRequestError(
                _("The client must use PKCE with S256."), request=request
            )
        self.agent = self.named_agent(request) if request.resource else self.only_agent(request)
        return {}

    def named_agent(self, request: Any) -> Agent:
        name = addresses.agent_in(request.resource, self.issuer)
        if not name or "resource" in request.duplicate_params:
            why = _("The client must ask for one address that starts with %s.")
            raise InvalidTarget(why % (self.issuer + addresses.path_of("")), request=request)
        try:
            return gateway.agent_for(self.user, name)
        except NotFound:
            why = _("You have no assistant of that name that is open to outside agents.")
            raise InvalidTarget(why, request=request) from None

    def only_agent(self, request: Any) -> Agent:
        """Clients from before June 2025 name no resource."""
        theirs = rights.agents_for(self.user).select_related("published")
        match [one for one in theirs if one.live.definition.gateway]:
            case [only]:
                return only
        why = _("The client does not say which assistant it wants. Give it a token instead.")
        raise InvalidTarget(why, request=request)


class Exchange(oauth2.RequestValidator):
    """One request for tokens, or to revoke them. Its methods return a status and a JSON body."""

    row: Token
    pair: grants.Pair

    def __init__(self, issuer: str) -> None:
        self.issuer = issuer

    def give_tokens(self, form: str) -> tuple[int, str]:
        kinds = {
            "authorization_code": oauth2.AuthorizationCodeGrant(self, post_token=[self.spend_code]),
            "refresh_token": oauth2.RefreshTokenGrant(self, post_token=[self.spend_refresh_token]),
        }
        bearer = oauth2.BearerToken(
            self,
            token_generator=lambda request: self.pair.access,
            refresh_token_generator=lambda request: self.pair.refresh,
            expires_in=int(tokens.ACCESS_LASTS.total_seconds()),
        )
        endpoint = oauth2.TokenEndpoint("authorization_code", bearer, kinds)
        _headers, body, status = endpoint.create_token_response("", body=form)
        return status, body

    def revoke(self, form: str) -> tuple[int, str]:
        endpoint = oauth2.RevocationEndpoint(self)
        _headers, body, status = endpoint.create_revocation_response("", body=form)
        return status, body or "{}"

    def client_authentication_required(self, *_: Any) -> bool:
        return False

    def authenticate_client_id(self, client_id: str | None, request: Any) -> bool:
        """It is compared with the one that the code or the token was given to."""
        request.client = SimpleNamespace(client_id=client_id)
        return bool(client_id)

    def validate_grant_type(self, client_id: str, grant_type: str, *_: Any) -> bool:
        return grant_type in {"authorization_code", "refresh_token"}

    def find(self, secret: str, client_id: str) -> bool:
        if row := grants.find(secret, client_id):
            self.row = row
        return bool(row)

    def validate_code(self, client_id: str, code: str, *_: Any) -> bool:
        return self.find(grants.family_of(code), client_id)

    def get_code_challenge(self, *_: Any) -> str:
        return self.row.code_challenge

    def get_code_challenge_method(self, *_: Any) -> str:
        return "S256"

    def get_default_redirect_uri(self, *_: Any) -> str:
        return self.row.redirect_uri

    def confirm_redirect_uri(self, client_id: str, code: str, redirect_uri: str, *_: Any) -> bool:
        return redirect_uri == self.row.redirect_uri

    def validate_refresh_token(self, refresh_token: str, client: Any, request: Any) -> bool:
        return self.find(refresh_token, client.client_id)

    def get_original_scopes(self, *_: Any) -> list[str]:
        return [Scope.TOOLS.value]

    def is_within_original_scope(self, *_: Any) -> bool:
        return True

    def spend_code(self, request: Any) -> None:
        self.check_target(request)
        self.pair = grants.first_pair(request.code)
        if self.row.refreshed_at or not grants.renew(self.row, self.pair):
            raise self.ending("its code was used twice", request)

    def spend_refresh_token(self, request: Any) -> None:
        self.check_target(request)
        self.pair = grants.pair_after(request.refresh_token)
        if grants.is_repeat(self.row, request.refresh_token):
            return
        if tokens.hashed(request.refresh_token) != self.row.refresh_hash:
            raise self.ending("a refresh token was used twice", request)
        try:
            throttle.count_attempt([throttle.Limit(f"refresh {self.row.pk}", MOST_REFRESHES)])
        except ValidationError:
            why = "Too many refreshes. Wait five minutes."
            raise oauth2.TemporarilyUnavailableError(why, status_code=429) from None
        if not grants.renew(self.row, self.pair):
            raise oauth2.InvalidGrantError(request=request)

    def check_target(self, request: Any) -> None:
        assert self.row.agent
        named = request.resource and addresses.agent_in(request.resource, self.issuer)
        if request.resource and not agents.is_called(self.row.agent.name, named):
            raise InvalidTarget("The user consented to another resource.", request=request)
        request.scopes = [Scope.TOOLS.value]

    def ending(self, why: str, request: Any) -> oauth2.OAuth2Error:
        """Two parties hold the secret, and there is no telling which of them is the client."""
        tokens.revoke(log.SYSTEM, self.row, why)
        return oauth2.InvalidGrantError(f"The connection has ended: {why}.", request=request)

    def save_bearer_token(self, *_: Any) -> None:
        """Spending the code or the refresh token has saved it, in one statement."""

    def invalidate_authorization_code(self, *_: Any) -> None:
        """The same."""

    def revoke_token(self, token: str, hint: str | None, request: Any) -> None:
        grants.give_up(token, request.client_id)
