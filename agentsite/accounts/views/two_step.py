"""Turning two-step sign-in on and off, and its recovery codes."""

import time
from typing import Any

from allauth.mfa.adapter import get_adapter
from allauth.mfa.recovery_codes.views import GenerateRecoveryCodesView
from allauth.mfa.totp.views import ActivateTOTPView, DeactivateTOTPView
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.decorators import method_decorator
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from agentsite.accounts import mfa
from agentsite.accounts.views.account import RecordedChange
from audit.views import attachment

# In the session: the key that the QR code shows, and which codes may be shown until when.
NEW_KEY, NEW_CODES = "two_step_key", "new_recovery_codes"
CODES_SHOWN_SECONDS = 600


class MakesCodes(RecordedChange):
    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        made = mfa.recovery_codes(self.request.user).get()
        self.request.session[NEW_CODES] = [made.pk, time.time() + CODES_SHOWN_SECONDS]
        return response


@method_decorator([never_cache, login_required], name="dispatch")
class Add(MakesCodes, ActivateTOTPView):
    template_name = "accounts/add_two_step.html"
    event = "user.two_step_added"

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        if mfa.is_on(request.user):  # allauth would offer to turn it off.
            return redirect("mfa_view_recovery_codes" if new_codes(request) else "account")
        return super().dispatch(request, *args, **kwargs)

    def get_form(self, form_class: Any = None) -> Any:
        """With one key for the session. allauth's changes each time, even after it was scanned."""
        form, session, adapter = super().get_form(form_class), self.request.session, get_adapter()
        if NEW_KEY not in session:
            session[NEW_KEY] = adapter.encrypt(mfa.new_key())
        form.secret = adapter.decrypt(session[NEW_KEY])
        return form

    def form_valid(self, form: Any) -> HttpResponse:
        del self.request.session[NEW_KEY]
        return super().form_valid(form)


@method_decorator(login_required, name="dispatch")
class Remove(RecordedChange, DeactivateTOTPView):
    template_name = "accounts/remove_two_step.html"
    event = "user.two_step_removed"
    message = _("Two-step sign-in is off.")

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        if not mfa.is_on(request.user):
            return redirect("account")
        return super().dispatch(request, *args, **kwargs)


class ReplaceCodes(MakesCodes, GenerateRecoveryCodesView):
    template_name = "accounts/replace_codes.html"
    event = "user.recovery_codes_replaced"


def new_codes(request: Any) -> list[str]:
    """The codes, if this session has just made them."""
    key, until = request.session.get(NEW_CODES, [None, 0])
    codes = mfa.recovery_codes(request.user).filter(pk=key).first()
    return codes.wrap().get_unused_codes() if codes and time.time() < until else []


@never_cache
@login_required
def show_codes(request: Any) -> HttpResponse:
    if not mfa.is_on(request.user):
        return redirect("account")
    codes = "\n".join(new_codes(request))
    if codes and "download" in request.GET:
        return attachment(f"{codes}\n", "recovery-codes.txt", "text/plain")
    return render(request, "accounts/codes.html", {"codes": codes})
