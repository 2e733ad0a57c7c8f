"""Asking for a password link, and using one: an invitation, a reset and `adduser`'s are alike."""

from contextlib import nullcontext
from typing import Any

from allauth.account.adapter import get_adapter
from allauth.account.utils import perform_login
from allauth.core import ratelimit
from django import forms
from django.conf import settings
from django.contrib.auth.views import PasswordResetConfirmView
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from agentsite.accounts import mail, password_links
from audit import log
from tools_admin.access import people
from tools_admin.models import User


class EmailForm(forms.Form):
    email = forms.EmailField(
        label=_("Email address"),
        widget=forms.EmailInput({"autocomplete": "email", "autofocus": True}),
    )

    def clean_email(self) -> str:
        return self.cleaned_data["email"].lower()


def sign_in_as(request: Any, user: User) -> HttpResponse:
    """Through allauth, which asks for the second step if the user has one."""
    if request.user.is_authenticated:
        get_adapter(request).logout(request)
    return perform_login(request, user)


def mail_reset_links(email: str) -> None:
    for user in filter(password_links.works_for, User.objects.filter(email__iexact=email)):
        log.record("user.reset_requested", log.VISITOR, user.username)
        mail.send_reset(user)


def too_many_letters(request: Any, email: str) -> HttpResponse | None:
    """Whoever used up the address's letters, its owner has the newest, and that link works."""
    if ratelimit.consume(request, action="reset_password", key=email):
        return None
    return render(request, "accounts/mailed.html", {"email": email, "is_spent": True}, status=429)


def ask_for_reset(request: Any) -> HttpResponse:
    if not settings.AGENTSITE_EMAIL_URL:
        return render(request, "accounts/reset.html")
    form = EmailForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/reset.html", {"form": form})
    email = form.cleaned_data["email"]
    if refusal := too_many_letters(request, email):
        return refusal
    mail_reset_links(email)
    return render(request, "accounts/mailed.html", {"email": email})


class SetPassword(PasswordResetConfirmView):
    template_name = "accounts/set_password.html"
    token_generator = password_links.NewestLinks()

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        # Checking the link and using it up are one step.
        with log.locked() if request.method == "POST" else nullcontext():
            return super().dispatch(request, *args, **kwargs)

    def get_user(self, uidb64: str) -> User | None:
        user = super().get_user(uidb64)
        if isinstance(user, User) and self.request.method == "POST":
            with people.locked(user):  # Until the transaction of `dispatch` ends.
                user.refresh_from_db()
        return user if isinstance(user, User) and password_links.works_for(user) else None

    def form_valid(self, form: Any) -> HttpResponse:
        user = form.save()
        log.record("user.password_set", user, user.username)
        people.password_set.send(None, actor=user, user=user)
        return sign_in_as(self.request, user)
