"""Open sign-up. Tools trust a user's name and address, so both are the address that got the link.

No account exists until then, so nobody can reserve someone else's.
"""

from typing import Any

from allauth.core import ratelimit
from django.conf import settings
from django.contrib.auth.forms import SetPasswordForm
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from agentsite.accounts import mail, password_links
from agentsite.accounts.views import passwords
from audit import log
from tools_admin.access import people
from tools_admin.models import User


class SignUpForm(passwords.EmailForm):
    def clean_email(self) -> str:
        email = User.normalize_username(super().clean_email())
        User._meta.get_field("username").run_validators(email)
        return email


def is_taken(email: str) -> bool:
    """What a website says of its own people reserves nothing here."""
    has_address = User.objects.filter(email__iexact=email, website=None).exists()
    return has_address or bool(people.names_like(email, website=None))


def start(request: Any) -> HttpResponse:
    if not settings.AGENTSITE_SIGN_UP:
        raise Http404
    form = SignUpForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/sign_up.html", {"form": form})
    email = form.cleaned_data["email"]
    # In this order, an address's letters are never used up without being sent.
    if refusal := ratelimit.consume_or_429(request, action="signup", key="everyone"):
        return refusal
    if refusal := passwords.too_many_letters(request, email):
        return refusal
    if is_taken(email):
        passwords.mail_reset_links(email)
    else:
        mail.send_sign_up(email)
    return render(request, "accounts/mailed.html", {"email": email, "is_sign_up": True})


@never_cache
def finish(request: Any, token: str) -> HttpResponse:
    if not settings.AGENTSITE_SIGN_UP:
        raise Http404
    email = password_links.email_proved_by(token)
    if not email or is_taken(email):
        return render(request, "accounts/set_password.html")
    form = SetPasswordForm(User(username=email, email=email), request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/set_password.html", {"form": form, "validlink": True})
    password = form.save(commit=False).password  # Hashing is slow, so it comes before the lock.
    with log.locked(people.NEW_ACCOUNTS):
        if is_taken(email):
            return render(request, "accounts/set_password.html")
        user = people.save_user(
            log.SYSTEM, email, groups=settings.AGENTSITE_SIGN_UP_GROUPS, attributes={"email": email}
        )
        user.password = password
        user.save(update_fields=["password"])
        log.record("user.signed_up", user, user.username)
    return passwords.sign_in_as(request, user)
