"""A user's own account. Name, address and attributes cannot be edited: tools trust them."""

from typing import Any

from allauth.account.decorators import reauthentication_required
from allauth.account.views import PasswordChangeView
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from agentsite.accounts import mfa, password_links, tokens
from agentsite.accounts.models import Scope
from agentsite.accounts.oauth import grants
from audit import log
from chat.actions import connections
from chat.notifications import contacts
from tools_admin.access import people


class TokenForm(forms.Form):
    name = forms.CharField(
        label=_("Name of a new token"),
        max_length=60,
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    scope = forms.ChoiceField(label=_("What it is for"), choices=Scope.choices, required=False)


@never_cache
@login_required
# A token outlasts the session, so a minute at an unlocked browser must not be enough to make one.
@reauthentication_required(
    allow_get=True, enabled=lambda request: request.user.has_usable_password()
)
def page(request: Any) -> HttpResponse:
    user, form, new_token = request.user, TokenForm(request.POST or None), None
    if form.is_valid():
        with people.locked(user):
            if user.tokens.count() < tokens.MAX_TOKENS:
                name, scope = form.cleaned_data["name"], form.cleaned_data["scope"] or Scope.API
                new_token, form = tokens.issue(user, user, name, scope), TokenForm()
            else:
                form.add_error("name", _("You have too many tokens. Revoke one first."))
    context = {
        "form": form,
        "new_token": new_token,
        "tokens": user.tokens.filter(agent=None).order_by("-pk"),
        "clients": grants.of_user(user),
        "connections": connections.listed(user),
        "uses_provider": password_links.uses_provider(user),
        "can_be_mailed": bool(settings.AGENTSITE_EMAIL_URL and user.email),
        "wants_mail": contacts.of(user).wants_mail,
        "has_two_step": mfa.is_on(user),
        "codes_left": mfa.recovery_codes_left(user),
    }
    return render(request, "accounts/account.html", context)


@require_POST
@login_required
def revoke_token(request: Any, id: int) -> HttpResponse:
    if token := request.user.tokens.filter(pk=id).first():  # A double click finds none.
        tokens.revoke(request.user, token)
    messages.success(request, _("The token is revoked."))
    return redirect("account")


class RecordedChange:
    """Puts one of allauth's changes and its audit event in one transaction."""

    request: Any
    event: str
    message: Any = ""

    def form_valid(self, form: Any) -> HttpResponse:
        user = self.request.user
        with people.locked(user):
            response = super().form_valid(form)  # type: ignore[misc]
            log.record(self.event, user, user.username)
        messages.success(self.request, self.message)
        return response


class ChangePassword(RecordedChange, PasswordChangeView):
    template_name = "accounts/change_password.html"
    event = "user.password_set"
    message = _("Your password is changed, and your other devices are signed out.")

    def form_valid(self, form: Any) -> HttpResponse:
        with people.locked(self.request.user):
            people.password_set.send(None, actor=self.request.user, user=self.request.user)
            return super().form_valid(form)
