"""The inbox's pages in the console."""

from typing import Any
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.utils.translation import gettext as _

from audit.views import console_page
from chat.actions import handoffs
from chat.exceptions import NotFound
from chat.models import inbox


def listing(request: Any) -> HttpResponse:
    if not inbox.may_open(request.user):
        raise PermissionDenied
    return console_page(request, "admin/base_site.html", _("Inbox"))


def conversation(request: Any, id: UUID) -> HttpResponse:
    try:
        found = handoffs.conversation_for(request.user, id)
    except NotFound:
        raise Http404 from None
    handoffs.record_opening(request.user, found)
    return console_page(request, "admin/base_site.html", found.title)
