"""The pages on which staff link and unlink, and administrators see the links."""

from typing import Any

from allauth.account.decorators import reauthentication_required
from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from agentsite.accounts import mfa
from agentsite.messengers import linking, links
from agentsite.messengers.models import Link
from agentsite.messengers.registry import SERVICES
from agentsite.messengers.service import Service
from audit.views import console_page
from chat.exceptions import Refused
from chat.notifications.transport import Undelivered
from tools_admin.models import Tool

# The code stays in the browser that asked for it, and only there can the link be finished.
SESSION_KEY = "messenger_code_%s"


class NumberForm(forms.Form):
    number = forms.CharField(
        label=gettext_lazy("The number that the bot sent"),
        max_length=20,
        widget=forms.TextInput({"inputmode": "numeric", "autocomplete": "off", "autofocus": True}),
    )


def service_for(request: Any, name: str) -> Service:
    if not (name in SERVICES and SERVICES[name].is_on):
        raise Http404
    if not request.user.is_staff:
        raise PermissionDenied
    return SERVICES[name]


@never_cache
@login_required
@reauthentication_required(enabled=lambda request: request.user.has_usable_password())
def begin(request: Any, name: str) -> HttpResponse:
    """It takes all that signing in does, since a press will take none of it."""
    service, user = service_for(request, name), request.user
    data = request.POST if request.method == "POST" else None
    form = mfa.CodeForm(data, user=user) if mfa.is_on(user) else forms.Form(data)
    if form.is_valid():
        code = linking.new_code()
        try:
            how = service.how_to_send(code)
        except Undelivered as failure:
            problem = _("%(service)s did not answer as it should (%(problem)s). Try again later.")
            form.add_error(None, problem % {"service": service.title, "problem": failure.problem})
        else:
            if isinstance(form, mfa.CodeForm):
                form.save()  # This logs the use of a recovery code.
            linking.begin(user, service, code)
            request.session[SESSION_KEY % name] = how | {"code": code}
            return redirect("finish_link", name)
    return render(request, "messengers/begin.html", {"service": service, "form": form})


@never_cache
@login_required
def finish(request: Any, name: str) -> HttpResponse:
    service, form = service_for(request, name), NumberForm(request.POST or None)
    if not (how := request.session.get(SESSION_KEY % name)):
        return redirect("account")
    attempts = linking.attempts_with(service, how["code"])
    if form.is_valid():
        try:
            linking.finish(request.user, service, how["code"], form.cleaned_data["number"])
        except Refused as refusal:
            form.add_error("number", str(refusal))
        else:
            del request.session[SESSION_KEY % name]
            messages.success(request, _("%s is linked.") % service.title)
            return redirect("account")
    context = {"service": service, "how": how, "form": form, "attempt": attempts.first()}
    return render(request, "messengers/finish.html", context | {"has_asked": "sent" in request.GET})


@require_POST
@login_required
def unlink(request: Any, name: str) -> HttpResponse:
    for link in request.user.messenger_links.filter(service=name):
        links.remove(request.user, link)
    messages.success(request, _("The link is removed."))
    return redirect("account")


def listing(request: Any) -> HttpResponse:
    if (key := request.POST.get("remove", "")).isdecimal():
        for link in Link.objects.filter(pk=key[:18]):
            links.remove(request.user, link)
        messages.success(request, _("The link is removed."))
        return redirect(request.path)
    every = Link.objects.select_related("user").order_by("user__username")
    return console_page(
        request,
        "messengers/list.html",
        _("Slack and Telegram"),
        services=[(one, every.filter(service=one.name)) for one in SERVICES.values()],
        tools=Tool.objects.filter(decide_in_messengers=True).order_by("name"),
    )
