"""The files of messages and calls, as pages and the API show them."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils.translation import gettext as _

from chat.actions import fetching
from chat.models import Attachment, Call, Message
from chat.providers import selection
from tools_admin.models import Agent


def load(conversation_id: UUID, messages: Sequence[Message], calls: Sequence[Call] = ()) -> None:
    """Give each its `shown_files`. Call it only for a conversation that `has_attachments`."""
    holders = Q(message__in=[one for one in messages if one.role == "user"]) | Q(call__in=calls)
    found = list(Attachment.objects.filter(holders, conversation=conversation_id))
    add_notices(conversation_id, [one for one in found if one.message_id])
    for message in messages:
        message.shown_files = [one for one in found if one.message_id == message.pk]
    for call in calls:
        call.shown_files = [one for one in found if one.call_id == call.pk]
        call.files_to_send = fetching.sent_by(call) if call.status == "waiting" else []


def add_notices(conversation_id: UUID, files: Sequence[Attachment]) -> None:
    """Say of each what the assistant will not get from it."""
    is_blind = any(one.is_image for one in files) and not model_sees(conversation_id)
    for file in files:
        if file.is_scan:
            file.notice = _("%s is a scan with no text, so the assistant cannot read it.") % file
        elif file.is_image and is_blind:
            file.notice = _("The assistant cannot see pictures. It knows that one is attached.")


def model_sees(conversation_id: UUID) -> bool:
    agent = Agent.with_removed.select_related("published").get(conversation=conversation_id)
    return selection.named(agent.live.definition.model).sees


def as_data(file: Attachment) -> dict[str, Any]:
    data = {
        "id": file.pk,
        "ref": file.ref,
        "name": file.name,
        "media_type": file.media_type,
        "size": file.size,
        "sha256": file.sha256,
        "has_preview": file.is_image,
    }
    return data | ({"notice": file.notice} if file.notice else {})
