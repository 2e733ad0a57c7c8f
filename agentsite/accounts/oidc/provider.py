"""allauth's OpenID Connect client, set up from the environment. Imported at its first use."""

import logging
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _

from agentsite.accounts.oidc import claims, transport
from audit import log
from chat.runtime import site_url
from tools_admin.access import people
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.models import User

logger = logging.getLogger(__name__)


class Client(OpenIDConnectOAuth2Adapter):
    def get_callback_url(self, request: Any, app: SocialApp) -> str:
        return site_url.of_site() + reverse("oidc_callback")


class Provider(OpenIDConnectProvider):
    oauth2_adapter_class = Client

    def __init__(self, request: Any) -> None:
        config = settings.AGENTSITE_OIDC
        assert config
        app = SocialApp(
            provider=self.id,
            # Accounts are tied to the issuer, since another may give the same ids to other people.
            provider_id=f"oidc-{digest(config.issuer)[:16]}",
            name=config.name,
            client_id=config.client_id,
            secret=config.client_secret,
            settings={
                "server_url": config.issuer,
                "scope": list(dict.fromkeys(config.scopes)),
                "oauth_pkce_enabled": True,
            },
        )
        super().__init__(request, app=app)

    def finish(self) -> HttpResponse:
        return OAuth2CallbackView.adapter_view(self.get_oauth2_adapter(self.request))(self.request)


def refusal(request: Any, why: str) -> HttpResponse:
    log.record_denial(log.VISITOR, request.path, why)
    return render(request, "accounts/refused.html", {"why": why}, status=400)


def failure(request: Any, error: Exception | None) -> HttpResponse:
    if error:
        logger.warning("OpenID Connect failed: %r", error)
    return refusal(request, _("Signing in through the provider was cancelled or did not work."))


class ProviderAdapter(DefaultSocialAccountAdapter):
    def get_provider(self, request: Any, provider: str, client_id: str | None = None) -> Provider:
        return Provider(request)

    def get_requests_session(self) -> Any:
        session = super().get_requests_session()
        for scheme in ("http://", "https://"):
            session.mount(scheme, transport.TimedAdapter())
        return session

    def pre_social_login(self, request: Any, sociallogin: SocialLogin) -> None:
        """Make or update the account here, so allauth's own sign-up and its forms never run."""
        try:
            with log.locked() if sociallogin.account.pk else log.locked(people.NEW_ACCOUNTS):
                sociallogin.user = account_for(sociallogin)
        except ValidationError as error:
            raise ImmediateHttpResponse(refusal(request, " ".join(error.messages))) from None

    def on_authentication_error(
        self, request: Any, provider: Provider, exception: Exception | None = None, **_: Any
    ) -> NoReturn:
        raise ImmediateHttpResponse(failure(request, exception))


def account_for(login: SocialLogin) -> User:
    config, identity = settings.AGENTSITE_OIDC, login.account
    assert config
    said = claims.merged(identity.extra_data.get("id_token", {}), identity.extra_data["userinfo"])
    users = User.objects.select_for_update(no_key=True)
    user = users.get(pk=identity.user_id) if identity.pk else claims.new_user(config, said)
    if not user.is_active:
        raise ValidationError(_("This account is deactivated."))
    claims.apply(config, said, user)
    # The claims have been used. A copy would be personal data that nothing reads.
    identity.user, identity.extra_data = user, {}
    identity.save()
    return user
