"""Only the allauth pages that are listed here exist. Those for changing an address do not."""

from allauth.account.views import LogoutView, ReauthenticateView
from allauth.mfa.base.views import AuthenticateView
from django.contrib import admin
from django.urls import path
from django.views.generic import RedirectView

from agentsite.accounts.oauth import consent, endpoints
from agentsite.accounts.oidc import views as oidc
from agentsite.accounts.views import (
    account,
    console,
    erase,
    mail,
    passwords,
    sign_in,
    sign_up,
    two_step,
)

sign_in_page = sign_in.SignIn.as_view()
sign_out = LogoutView.as_view(template_name="accounts/sign_out.html")
enter_code = AuthenticateView.as_view(template_name="accounts/enter_code.html")
confirm = ReauthenticateView.as_view(template_name="accounts/confirm.html")
change_password = account.ChangePassword.as_view()
replace_codes = two_step.ReplaceCodes.as_view()

urlpatterns = [
    path("accounts/", sign_in.landing, name="landing"),
    path("accounts/login/", sign_in_page, name="sign_in"),
    path("accounts/login/code/", enter_code, name="mfa_authenticate"),
    path("accounts/logout/", sign_out, name="sign_out"),
    path("accounts/oidc/", oidc.start, name="oidc_start"),
    path("accounts/oidc/callback/", oidc.finish, name="oidc_callback"),
    path("accounts/signup/", sign_up.start, name="sign_up"),
    path("accounts/signup/<token>/", sign_up.finish, name="finish_sign_up"),
    path("accounts/reset/", passwords.ask_for_reset, name="account_reset_password"),
    path(
        "accounts/password/<uidb64>/<token>/", passwords.SetPassword.as_view(), name="set_password"
    ),
    path("accounts/me/", account.page, name="account"),
    path("accounts/me/mail/", mail.switch, name="switch_mail"),
    path("accounts/mail/<int:id>/<slug:key>/", mail.opt_out, name="opt_out"),
    path("accounts/me/confirm/", confirm, name="account_reauthenticate"),
    path("accounts/me/password/", change_password, name="account_change_password"),
    path("accounts/me/tokens/<int:id>/revoke/", account.revoke_token, name="revoke_token"),
    path("accounts/me/two-step/", two_step.Add.as_view(), name="mfa_activate_totp"),
    path("accounts/me/two-step/off/", two_step.Remove.as_view(), name="mfa_deactivate_totp"),
    path("accounts/me/codes/", two_step.show_codes, name="mfa_view_recovery_codes"),
    path("accounts/me/codes/new/", replace_codes, name="mfa_generate_recovery_codes"),
    path(".well-known/oauth-protected-resource/mcp/<agent_name>", endpoints.resource_metadata),
    path(".well-known/oauth-authorization-server", endpoints.server_metadata),
    path("oauth/authorize", consent.page, name="oauth_authorize"),
    path("oauth/register", endpoints.register, name="oauth_register"),
    path("oauth/token", endpoints.token, name="oauth_token"),
    path("oauth/revoke", endpoints.revoke, name="oauth_revoke"),
    # allauth's names for pages above.
    path("accounts/login/", sign_in_page, name="account_login"),
    path("accounts/me/", account.page, name="mfa_index"),
    path("accounts/me/", account.page, name="account_set_password"),
    # One door, so that the console's sign-in is throttled and recorded like any other.
    path("admin/login/", sign_in.console_sign_in),
    path("admin/logout/", sign_out),
    path("admin/password_change/", RedirectView.as_view(pattern_name="account_change_password")),
    path("admin/people/invite/", admin.site.admin_view(console.invite), name="invite"),
    path("admin/people/<int:id>/", admin.site.admin_view(console.access), name="user_access"),
    path("admin/people/<int:id>/erase/", admin.site.admin_view(erase.page), name="erase_user"),
]
