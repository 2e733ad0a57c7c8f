from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.contrib.auth import views
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import AuthenticationForm
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse_lazy
from django.utils import timezone
from django.utils.translation import gettext as _

from audit import log
from audit.chain import keyed_digest
from audit.models import Event
from chat.approvals import queue
from tools_admin import rights
from tools_admin.models import User

MAX_FAILURES = 10
FAILURE_MINUTES = 5


class SignInForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        typed = self.cleaned_data.get("username", "")
        # People type passwords into the name field, so a name that is nobody's is not kept as is.
        known = User.objects.filter(username=typed).exists()
        subject = typed if known else f"(unknown {keyed_digest('name', typed)[:8]})"
        since = timezone.now() - timedelta(minutes=FAILURE_MINUTES)
        failures = Event.objects.filter(kind="sign_in.failed", subject=subject, at__gt=since)
        if failures.count() >= MAX_FAILURES:
            message = _("Too many wrong passwords. Try again in %d minutes.")
            raise ValidationError(message % FAILURE_MINUTES)
        try:
            return super().clean()
        except ValidationError:
            log.record("sign_in.failed", log.VISITOR, subject, status="denied")
            raise


class SignIn(views.LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def get_redirect_url(self, *args: Any) -> str:
        """Someone who only opened the front page goes wherever suits their role."""
        wanted = super().get_redirect_url(*args)
        return "" if wanted == "/" else wanted

    def form_valid(self, form: Any) -> HttpResponse:
        log.record("sign_in.done", form.get_user(), form.get_user().username)
        return super().form_valid(form)


class SignOut(views.LogoutView):
    def post(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.user.is_authenticated:
            log.record("sign_in.ended", request.user, request.user.username)
        return super().post(request, *args, **kwargs)


class SetPassword(views.PasswordResetConfirmView):
    template_name = "accounts/set_password.html"
    post_reset_login = True
    success_url = reverse_lazy("landing")

    def form_valid(self, form: Any) -> HttpResponse:
        with log.exclusive():
            log.record("user.password_set", form.user, form.user.username)
            log.record("sign_in.done", form.user, form.user.username)
            return super().form_valid(form)


@admin.site.admin_view
def change_password(request: Any) -> HttpResponse:
    response = admin.site.password_change(request)
    if response.status_code == 302:
        log.record("user.password_set", request.user, request.user.username)
    return response


def console_sign_in(request: Any) -> HttpResponse:
    if request.user.is_authenticated and not request.user.is_staff:
        raise PermissionDenied
    return views.redirect_to_login(request.GET.get("next", "/admin/"))


@login_required
def landing(request: Any) -> HttpResponse:
    """Staff with nobody to chat to have come to work in the console."""
    user = request.user
    if not user.is_staff or rights.agents_for(user).exists():
        return redirect("home")
    only_approves = queue.may_open(user) and not user.has_perm("tools_admin.change_tool")
    return redirect("queue" if only_approves else "admin:index")
