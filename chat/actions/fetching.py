"""Who may have a file: its conversation's user, approvers of a request in it, and the inbox."""

from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from audit import log
from chat.attachments import store
from chat.calls import for_staff
from chat.engine import turn_state
from chat.exceptions import NotFound, Unavailable
from chat.models import Attachment, Call, Check, Conversation, approval_queue, inbox
from tools_admin import storage
from tools_admin.definitions import tool_files
from tools_admin.models import User


def fetch(
    user: User, conversation_id: UUID, file_id: UUID, is_preview: bool
) -> tuple[Attachment, bytes]:
    """A file with its bytes, or its preview's. Whatever staff fetch is recorded first."""
    found = Attachment.objects.filter(pk=file_id, conversation=conversation_id)
    file = found.select_related("conversation__user").first()
    if file and not may_fetch(user, file):
        log.record_denial(user, f"file {file_id}", "not theirs to see")
        file = None
    if not file or (is_preview and not file.is_image):
        raise NotFound(_("There is no such file."))
    if user != file.conversation.user:
        with turn_state.locked(conversation_id):
            kind = "file.previewed" if is_preview else "file.fetched"
            store.record(kind, user, file.conversation.user, file)
    try:
        return file, storage.get(file.preview_key if is_preview else file.key)
    except storage.StorageError as error:
        refusal = NotFound if isinstance(error, storage.Missing) else Unavailable
        raise refusal(str(error)) from None


def may_fetch(user: User, file: Attachment) -> bool:
    conversation = file.conversation
    if conversation.user_id == user.pk:
        return not conversation.is_deleted
    if not user.is_staff:
        return False
    if any(file in on_card(call) for call in requests_to(user, conversation)):
        return True
    is_theirs = inbox.conversations_for(user).filter(pk=conversation.pk).exists()
    is_shown = conversation.attachments.shown().filter(pk=file.pk).exists()
    return is_theirs and is_shown and not (file.call and for_staff.is_private(file.call))


def requests_to(staff: User, conversation: Conversation) -> QuerySet[Call]:
    """Those that are or were this person's to approve or check. A call that just ran is none."""
    was_checked = Exists(Check.objects.filter(call=OuterRef("pk")))
    came_to_staff = Q(then__contains="staff") | Q(status="unknown") | was_checked
    theirs = conversation.calls.filter(approval_queue.checked_by(staff), came_to_staff)
    return theirs.select_related("version")


def shown_to(staff: User, call: Call) -> list[Attachment]:
    """The files on a call's card, as far as this person may fetch them."""
    conversation = call.conversation
    may_see = conversation.has_attachments and requests_to(staff, conversation).filter(pk=call.pk)
    return on_card(call) if may_see else []


def on_card(call: Call) -> list[Attachment]:
    """The files that a request would send, and then the others that its user sent until it ended.

    What they send later is no business of its approvers, who are not shown later messages either.
    """
    own = sent_by(call)
    if call.conversation.is_deleted:
        return own
    others = call.conversation.attachments.shown().filter(call=None)
    if call.ended_at and not call.is_open:
        others = others.filter(message__created_at__lte=call.ended_at)
    return own + [one for one in others if one not in own]


def sent_by(call: Call) -> list[Attachment]:
    """The files that a call's arguments name."""
    names = call.definition.file_arguments if call.version else []
    if not (named := tool_files.ids_in(call.arguments, names)):
        return []
    held = Attachment.objects.filter(conversation=call.conversation_id)
    return [one for one in held.exclude(message=None, call=None) if one.ref in named]
