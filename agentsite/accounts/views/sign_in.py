"""The one door, for the chat and the console alike."""

from typing import Any

from allauth.account.forms import LoginForm
from allauth.account.views import LoginView
from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from chat.models import approval_queue, inbox
from tools_admin.access import people, rights
from tools_admin.models import User


class SignInForm(LoginForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["login"].widget.attrs |= {"autofocus": True, "autocapitalize": "none"}

    def add_prefix(self, field_name: str) -> str:
        """The name that password managers and scripts look for."""
        return "username" if field_name == "login" else field_name

    def clean_login(self) -> str:
        """The name as it is stored. Case matters only between names that differ in nothing else."""
        typed = User.normalize_username(super().clean_login())
        names = people.names_like(typed, website=None)
        if typed in names:
            return typed
        # Also for nobody's name, or the count of wrong tries would tell which names exist.
        return names[0] if len(names) == 1 else typed.lower()


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def get_next_url(self) -> str | None:
        """Someone who only opened the front page goes wherever suits their role."""
        wanted = super().get_next_url()
        return reverse("landing") if wanted == "/" else wanted

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {
            "next": self.get_next_url(),
            "provider": settings.AGENTSITE_OIDC and settings.AGENTSITE_OIDC.name,
            "may_sign_up": settings.AGENTSITE_SIGN_UP,
            "is_local": not settings.AGENTSITE_URL,
        }


def console_sign_in(request: Any) -> HttpResponse:
    if request.user.is_authenticated and not request.user.is_staff:
        raise PermissionDenied
    return redirect_to_login(request.GET.get("next", "/admin/"))


@login_required
def landing(request: Any) -> HttpResponse:
    """Staff with nobody to chat to have come to work in the console."""
    user = request.user
    if not user.is_staff or rights.agents_for(user).exists():
        return redirect("home")
    if user.has_perm("tools_admin.change_tool"):
        return redirect("admin:index")
    if approval_queue.may_open(user):
        return redirect("queue")
    return redirect("inbox" if inbox.may_open(user) else "admin:index")
