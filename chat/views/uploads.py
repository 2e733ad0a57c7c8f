"""Taking a file out of a request, for the chat and the API alike.

The server asks about a large body before it reads it, by sending the request without one.
"""

from typing import Any
from uuid import UUID

from django.http import HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.utils.translation import gettext as _

from chat.actions import attachments, messaging
from chat.exceptions import Invalid
from chat.rendering import files
from tools_admin.models import User

# The key that such a request has in its ASGI scope, and the status that lets its body in.
EXPECTED_LENGTH, GO_ON = "agentsite.expected_length", 100
# At most so much of a form is not its file.
FRAMING = 16 * 1024


def expected_length(request: Any) -> int | None:
    """Of the body that is yet to come, or None if this is the request itself."""
    return getattr(request, "scope", {}).get(EXPECTED_LENGTH)


def go_on() -> HttpResponse:
    return HttpResponse(status=GO_ON)


def receive(request: Any, user: User, conversation_id: UUID) -> HttpResponse:
    """Add the request's file to the conversation, or raise `Refused`."""
    conversation = messaging.conversation_of(user, conversation_id)
    if (length := expected_length(request)) is not None:
        attachments.check(user, conversation, max(length - FRAMING, 0))
        return go_on()
    upload = only_file_in(request)
    file = attachments.add(user, conversation_id, upload.name, upload.read())
    files.add_notices(conversation_id, [file])
    return JsonResponse(files.as_data(file), status=201)


def only_file_in(request: Any) -> Any:
    try:
        parts = [(name, one) for name, its in request.FILES.lists() for one in its]
    except MultiPartParserError:
        parts = []
    if [name for name, _upload in parts] != ["file"]:
        raise Invalid(_("Send one file, as multipart/form-data, in the field `file`."))
    return parts[0][1]
