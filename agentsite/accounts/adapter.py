"""Where allauth's sign-in meets the audit log and the open sockets."""

import time
from typing import Any

from allauth.account import app_settings
from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.authentication import get_authentication_records
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from agentsite.accounts import throttle
from audit import log
from audit.chain import keyed_digest
from chat.notifications import contacts
from chat.runtime import events
from tools_admin.models import User

# In the session. allauth keeps no record of signing in by a password link.
SIGNED_IN_AT = "signed_in_at"


def must_give_password(request: Any) -> bool:
    """Whether the user has one, and has neither signed in nor given it in the last few minutes."""
    given_at = [one["at"] for one in get_authentication_records(request, request.user)]
    age = time.time() - max([request.session.get(SIGNED_IN_AT, 0), *given_at])
    return request.user.has_usable_password() and age >= app_settings.REAUTHENTICATION_TIMEOUT


class AccountAdapter(DefaultAccountAdapter):
    error_messages = DefaultAccountAdapter.error_messages | {
        "username_password_mismatch": _("The username or the password is wrong."),
    }

    def login(self, request: Any, user: User) -> None:
        with log.locked():
            super().login(request, user)
            log.record("sign_in.done", user, user.username)
            contacts.note(user, language=get_language())
        request.session[SIGNED_IN_AT] = time.time()

    def is_reauthentication_required(self, **kwargs: Any) -> bool:
        """allauth would ask even just after signing in. It refuses whoever has no password."""
        return must_give_password(self.request) or not self.request.user.has_usable_password()

    def logout(self, request: Any) -> None:
        # One transaction, so that the session is gone by the time that the sockets look.
        with log.locked():
            log.record("sign_in.ended", request.user, request.user.username)
            events.access_changed(request.user.pk)
            super().logout(request)

    def authenticate(self, request: Any, **credentials: Any) -> User | None:
        limits = throttle.on_passwords(request, credentials.get("username", ""))
        attempts = throttle.count_attempt(limits)
        if user := super().authenticate(request, **credentials):
            throttle.forgive(attempts)
        return user

    def authentication_failed(self, request: Any, **credentials: Any) -> None:
        typed = credentials.get("username", "")
        # People type passwords into the name field, so a name that is nobody's is not kept as is.
        known = User.objects.filter(username=typed).exists()
        subject = typed if known else f"(unknown {keyed_digest('name', typed)[:8]})"
        log.record("sign_in.failed", log.VISITOR, subject, status="denied")

    def set_password(self, user: User, password: str) -> None:
        user.set_password(password)
        # Saving the whole row could undo what an administrator changed a moment ago.
        user.save(update_fields=["password"])

    def is_safe_url(self, url: str) -> bool:
        """Only this site. allauth would also allow other ports of an allowed host.

        The query is left out: Django refuses a long address, and a request for consent can be one.
        """
        return url_has_allowed_host_and_scheme(url.partition("?")[0], {self.request.get_host()})

    def get_password_change_redirect_url(self, request: Any) -> str:
        return reverse("account")

    def respond_user_inactive(self, request: Any, user: User) -> HttpResponse:
        return redirect("sign_in")

    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """The chat shows no messages, so allauth's would pile up. The pages add their own."""
