"""Turning off the mail about one's chats, and keeping the language that mail is written in."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views import i18n
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from chat.notifications import contacts


@require_POST
@login_required
def switch(request: Any) -> HttpResponse:
    wanted = request.POST.get("mail") == "on"
    contacts.set_wants_mail(request.user, wanted=wanted)
    messages.success(
        request,
        _("Mail about your chats is on.") if wanted else _("Mail about your chats is off."),
    )
    return redirect("account")


@never_cache
@csrf_exempt  # The address is the proof, and a mailbox's own button posts to it with no cookie.
def opt_out(request: Any, id: int, key: str) -> HttpResponse:
    """Opening it changes nothing, since scanners open every link in a mail."""
    if not (person := contacts.opting_out(id, key)):
        return render(request, "accounts/opt_out.html", status=404)
    if request.method == "POST":
        contacts.set_wants_mail(person, wanted=request.POST.get("mail") == "on")
    context = {"sender": contacts.sender_for(person), "wants_mail": contacts.of(person).wants_mail}
    return render(request, "accounts/opt_out.html", context)


def set_language(request: Any) -> HttpResponse:
    response = i18n.set_language(request)
    chosen = response.cookies.get(settings.LANGUAGE_COOKIE_NAME)
    if chosen and chosen.value in dict(settings.LANGUAGES) and request.user.is_authenticated:
        contacts.note(request.user, language=chosen.value)
    return response
