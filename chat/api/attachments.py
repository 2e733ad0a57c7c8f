"""The API's operations on files."""

from typing import Any
from uuid import UUID

from ninja import Router, Status

from chat.actions import attachments
from chat.api.shapes import AttachmentView
from chat.views import files, uploads

router = Router(tags=["Attachments"])

BYTES = {"type": "string", "format": "binary"}
FORM = {"type": "object", "properties": {"file": BYTES}, "required": ["file"]}
# Described here and not as a parameter, which would be refused as missing before it has come.
UPLOAD = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": FORM}}}}
DOWNLOAD = {"responses": {200: {"description": "OK", "content": {"*/*": {"schema": BYTES}}}}}
ALL = "/conversations/{uuid:id}/attachments"
ONE = ALL + "/{uuid:file_id}"


@router.post(ALL, response={201: AttachmentView}, openapi_extra=UPLOAD)
def add_attachment(request: Any, id: UUID) -> Any:
    """Keeps a file for a message to come. 413 past a limit; 415 if it cannot be read."""
    return uploads.receive(request, request.auth, id)


@router.get(ONE, openapi_extra=DOWNLOAD)
def fetch_attachment(request: Any, id: UUID, file_id: UUID) -> Any:
    """For the conversation's user, approvers of a request in it, and staff who may open it."""
    return files.served(request.auth, id, file_id, is_preview=False)


@router.get(ONE + "/preview", openapi_extra=DOWNLOAD)
def preview_attachment(request: Any, id: UUID, file_id: UUID) -> Any:
    """A picture's scaled copy, as a JPEG."""
    return files.served(request.auth, id, file_id, is_preview=True)


@router.delete(ONE, response={204: None})
def remove_attachment(request: Any, id: UUID, file_id: UUID) -> Any:
    """409 once it has been sent."""
    attachments.remove(request.auth, id, file_id)
    return Status(204, None)
