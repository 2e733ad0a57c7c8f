"""The chat's addresses for files, and the one way in which a file is served."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.http import HttpResponse, JsonResponse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from chat.actions import attachments, fetching
from chat.attachments.store import UNKNOWN_TYPE
from chat.exceptions import Refused
from chat.views import uploads
from tools_admin import readers
from tools_admin.models import User

View = Callable[..., HttpResponse]

NEVER_A_PAGE = {
    # The styles are those with which a browser shows a picture in a tab of its own.
    "Content-Security-Policy": (
        "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-store",
}


def served(user: User, conversation_id: UUID, file_id: UUID, is_preview: bool) -> HttpResponse:
    """Only a preview, which we drew ourselves, is shown in place. All else is a download."""
    file, content = fetching.fetch(user, conversation_id, file_id, is_preview)
    if is_preview:
        return HttpResponse(content, file.preview_type, headers=NEVER_A_PAGE)
    kind = file.media_type if file.media_type in readers.ATTACHMENTS else UNKNOWN_TYPE
    disposition = {"Content-Disposition": content_disposition_header(True, file.name)}
    return HttpResponse(content, kind, headers=NEVER_A_PAGE | disposition)


def saying_why_not(view: View) -> View:
    """These are called by the page's script, which shows `detail` beside the file."""

    @wraps(view)
    def checked(request: Any, **arguments: Any) -> HttpResponse:
        if not request.user.is_authenticated:
            detail, status = _("You have been signed out. Reload the page."), 401
        else:
            try:
                return view(request, **arguments)
            except Refused as refusal:
                detail, status = str(refusal), refusal.status
        return JsonResponse(
            {"detail": detail}, status=status, json_dumps_params={"ensure_ascii": False}
        )

    return checked


@require_POST
@saying_why_not
def prepare(request: Any) -> HttpResponse:
    conversation = attachments.start_conversation(request.user, request.POST.get("agent", ""))
    return JsonResponse({"id": conversation.pk}, status=201)


@require_POST
@saying_why_not
def attach(request: Any, id: UUID) -> HttpResponse:
    return uploads.receive(request, request.user, id)


@require_http_methods(["GET", "HEAD", "DELETE"])
@saying_why_not
def one(request: Any, id: UUID, file_id: UUID) -> HttpResponse:
    if request.method != "DELETE":
        return served(request.user, id, file_id, is_preview=False)
    attachments.remove(request.user, id, file_id)
    return HttpResponse(status=204)


@require_safe
@saying_why_not
def preview(request: Any, id: UUID, file_id: UUID) -> HttpResponse:
    return served(request.user, id, file_id, is_preview=True)
