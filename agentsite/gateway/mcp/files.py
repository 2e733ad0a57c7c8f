"""The files that a tool has returned: in its result, or behind a link that the client can read."""

import re
from base64 import b64encode
from contextlib import suppress
from uuid import UUID

from django.utils.translation import gettext as _
from mcp import types
from mcp.types.version import is_version_at_least

from agentsite.gateway import visits
from chat.actions import fetching
from chat.exceptions import NotFound, Refused
from chat.models import Attachment, Call
from chat.runtime import site_url

# Some clients give a model the base64 of whatever is not a picture.
LARGEST_EMBEDDED = 16 * 1024
AN_ID = r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
ADDRESS = re.compile(rf"/api/calls/{AN_ID}/attachments/{AN_ID}$")


def address_of(file: Attachment) -> str:
    return f"{site_url.of_site().rstrip('/')}/api/calls/{file.call_id}/attachments/{file.pk}"


def blocks_of(call: Call, revision: str) -> list[types.ContentBlock]:
    """A picture comes as the scaled copy that the chat's models get, beside a link to itself."""
    blocks: list[types.ContentBlock] = []
    for file in visits.files_of(call):
        if file.is_image or file.size <= LARGEST_EMBEDDED:
            with suppress(Refused):  # The result must not be lost. Reading the link says why.
                blocks.append(embedded(call, file))
        if is_version_at_least(revision, "2025-06-18"):
            blocks.append(link_to(file))
    return blocks


def link_to(file: Attachment) -> types.ResourceLink:
    return types.ResourceLink(
        uri=address_of(file), name=file.name, mime_type=file.media_type, size=file.size
    )


def embedded(call: Call, file: Attachment) -> types.ContentBlock:
    _file, content = fetching.fetch(call.user, file.conversation_id, file.pk, file.is_image)
    if file.is_image:
        return types.ImageContent(data=b64encode(content).decode(), mime_type=file.preview_type)
    return types.EmbeddedResource(resource=as_resource(file, content))


def read(visit: visits.Visit, address: str) -> types.BlobResourceContents:
    if not (ids := ADDRESS.search(address)):
        raise NotFound(_("There is no such file."))
    file = visit.file(ids[1], UUID(ids[2]))
    return as_resource(*fetching.fetch(visit.user, file.conversation_id, file.pk, is_preview=False))


def as_resource(file: Attachment, content: bytes) -> types.BlobResourceContents:
    blob = b64encode(content).decode()
    return types.BlobResourceContents(uri=address_of(file), mime_type=file.media_type, blob=blob)
