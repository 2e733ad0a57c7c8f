"""Conversations, messages and calls as JSON data, the same in an answer and in the event stream."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from functools import cached_property
from typing import Any
from uuid import UUID

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from audit import masking
from chat.calls import decided, display, for_staff, results
from chat.models import (
    Attachment,
    Call,
    Conversation,
    Handoff,
    HandoffStatus,
    Message,
    Turn,
    status_after,
)
from chat.rendering import files
from chat.rendering.waiting import standing_of
from chat.runtime import site_url
from tools_admin.definitions.auth import UserToken
from tools_admin.models import Source

NOTICEABLE_WAIT = timedelta(seconds=2)

Content = dict[str, Any]


def of_conversation(conversation: Conversation, last: Turn | None) -> Content:
    return {
        "id": conversation.pk,
        "title": conversation.title,
        "agent": conversation.agent.name,
        "created_at": conversation.created_at.isoformat(),
        "active_at": conversation.active_at.isoformat(),
    } | of_status(conversation, last)


def of_status(conversation: Conversation, last: Turn | None) -> Content:
    content: Content = {"status": status_after(last), "progress": progress_of(last) if last else ""}
    if standing := standing_of(conversation):
        content["handoff"] = asdict(standing) | {"since": standing.since.isoformat()}
        if standing.status == HandoffStatus.TAKEN:
            content["status"] = "with_staff"
    return content


def of_inbox_entry(handoff: Handoff) -> Content:
    conversation, holder = handoff.conversation, handoff.holder
    return {
        "conversation": conversation.pk,
        "title": conversation.title,
        "agent": handoff.agent.name,
        "user": conversation.user.username,
        "status": handoff.status,
        "reason": handoff.reason,
        "holder": holder.username if holder and handoff.status != HandoffStatus.WAITING else None,
        "opened_at": handoff.opened_at.isoformat(),
        "first_reply_at": handoff.first_reply_at and handoff.first_reply_at.isoformat(),
        "closed_at": handoff.closed_at and handoff.closed_at.isoformat(),
    }


def progress_of(turn: Turn) -> str:
    is_held_up = turn.status == "queued" and timezone.now() - turn.not_before > NOTICEABLE_WAIT
    if is_held_up and not turn.progress:
        return _("It is busy here, so your message is waiting its turn.")
    return turn.progress


def of_message(message: Message) -> Content:
    content = {
        "id": message.pk,
        "role": message.public_role,
        "text": message.text,
        "created_at": message.created_at.isoformat(),
    }
    if message.is_edit:
        content["is_edit"] = True
    if message.author_name:
        content["author"] = message.author_name
    if message.page:
        content["page"] = message.page
    if message.about_id:
        content["about"] = message.about_id
    if message.citations:
        content["citations"] = message.citations
    if message.data is not None:
        content["data"] = message.data
    return content | of_files(message.shown_files)


def of_files(shown: Sequence[Attachment]) -> Content:
    return {"attachments": list(map(files.as_data, shown))} if shown else {}


def of_call(call: Call) -> Content:
    """No more than the call's card shows its user: no bound argument, and nothing for staff."""
    content = {
        "id": call.pk,
        "tool": call.name,
        "arguments": call.arguments,
        "status": call.public_status,
        "message": call.message_id,
        "title": display.title_of_call(call),
        "label": display.phrase(call),
        "status_label": str(Call.Status(call.public_status).label),
        "created_at": call.created_at.isoformat(),
    }
    if call.ended_at and not call.is_open:
        content["ended_at"] = call.ended_at.isoformat()
    if call.status == "done":
        content["result"] = results.value_of(call)
    elif call.is_asking and call.awaiting:
        content["awaiting"] = call.awaiting
    elif call.is_asking:
        content["question"] = call.question
    elif call.awaits_connection and call.source:
        content |= {"awaiting": call.awaiting, "connect": how_to_connect(call.source)}
    elif call.status == "waiting":
        content |= {"awaiting": call.awaiting, "digest": call.digest}
    elif error := display.why_not(call):
        content["error"] = error
    return content | decided.as_data(call) | of_files(call.shown_files)


class Reader:
    """Messages and calls as the conversation's user gets them."""

    def message(self, message: Message) -> Content:
        return of_message(message)

    def call(self, call: Call) -> Content:
        return of_call(call)


class StaffReader(Reader):
    """Staff get no more than the inbox shows them."""

    def __init__(self, conversation: UUID) -> None:
        self.conversation = conversation

    @cached_property
    def mask(self) -> masking.Mask:
        """Read at its first use, so that it knows the secrets of whatever was read before."""
        return masking.mask_for(self.conversation)

    def message(self, message: Message) -> Content:
        return of_message(message) | {"text": for_staff.text_of(message, self.mask)}

    def call(self, call: Call) -> Content:
        content, shown = of_call(call), for_staff.masked(call, self.mask)
        private = ["result", "error", "attachments"] if for_staff.is_private(call) else []
        for key in ["question", "connect", *private]:
            content.pop(key, None)
        if changes := content.get("changes"):
            hidden = for_staff.sensitive_names(call)
            content["changes"] = [one for one in changes if one["name"] not in hidden]
        for key in content.keys() & {"result", "error", "changes", "comment"}:
            content[key] = self.mask(content[key])
        return content | {"arguments": shown.arguments, "label": display.phrase(shown)}


def how_to_connect(source: Source) -> Content:
    """The address is the same for everyone, so passing it on connects nobody to anybody."""
    auth = source.connection.auth
    return {
        "source": source.name,
        "type": auth.type if auth else "",
        "help": auth.help if isinstance(auth, UserToken) else "",
        "url": site_url.of_site() + reverse("connect", args=[source.pk]),
    }
