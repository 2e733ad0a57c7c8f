"""A person's connections in the widget, and revoking one there or on the account page."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from chat.actions import connections
from tools_admin.models import Source


@never_cache
@require_safe
@login_required
def in_widget(request: Any) -> HttpResponse:
    return listing(request)


def listing(request: Any, warning: Any = "") -> HttpResponse:
    context = {"connections": connections.listed(request.user), "warning": warning}
    return render(request, "connecting/in_widget.html", context)


@require_POST
@login_required
def disconnect(request: Any, id: int) -> HttpResponse:
    source = Source.objects.filter(pk=id).first()
    is_confirmed = connections.disconnect(request.user, request.user, source)
    if request.user.website_id:
        return listing(request, "" if is_confirmed else connections.NOT_CONFIRMED)
    if is_confirmed:
        messages.success(request, _("The connection is revoked."))
    else:
        messages.warning(request, connections.NOT_CONFIRMED)
    return redirect(reverse("account") + "#connections")
