"""Which files go with a message."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from chat.attachments import limits
from chat.exceptions import Forbidden, Invalid, NotFound
from chat.models import OPEN_CALL, Attachment, Conversation, Message
from chat.runtime import events
from tools_admin.access import rights
from tools_admin.models import User


def check_allowed(user: User, conversation: Conversation) -> None:
    _user, version = rights.with_agent(user.pk, conversation.agent_id)
    if not version:
        raise NotFound(_("This assistant is no longer available to you."))
    if not version.definition.attachments:
        raise Forbidden(_("This assistant does not take files."))


def chosen(user: User, conversation: Conversation, ids: Sequence[UUID | str]) -> list[Attachment]:
    """The unsent files with these ids, or a refusal if any is not one of this conversation's."""
    if not (wanted := {str(one).lower() for one in ids}):
        return []
    check_allowed(user, conversation)
    limits.check_count(len(wanted))
    found = [one for one in conversation.attachments.unsent() if str(one.pk) in wanted]
    if len(found) < len(wanted):
        raise Invalid(
            _("One of the files has been sent or removed, or is not from here. Attach it again.")
        )
    return found


def of_message(conversation: Conversation, message: Message | None) -> list[Attachment]:
    if not (message and conversation.has_attachments):
        return []
    return list(conversation.attachments.filter(message=message))


def with_those_kept(
    conversation: Conversation, earlier: list[Attachment], added: list[Attachment]
) -> list[Attachment]:
    """The files of an edit. If the message that it corrects has had to stay, so do its files."""
    if earlier and not conversation.attachments.shown().filter(pk=earlier[0].pk).exists():
        limits.check_count(len(earlier) + len(added))
        return [*earlier, *added]
    return added


def send_with(conversation: Conversation, message: Message, files: list[Attachment]) -> None:
    if files:
        conversation.attachments.filter(pk__in=[one.pk for one in files]).update(message=message)
        conversation.change(has_attachments=True)
        events.conversation_changed(conversation.pk)  # A message's own event has no files.
        if conversation.calls.filter(status__in=OPEN_CALL).exists():
            events.queue_changed()  # Their cards show these.


def for_the_log(files: list[Attachment]) -> dict[str, Any]:
    return {"files": [one.for_the_log() for one in files]} if files else {}
