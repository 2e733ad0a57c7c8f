"""Adding a file for a message to come, and removing it. `messaging.send_message` sends it."""

from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from audit import log
from audit.lib import sql
from chat.actions import erasure, messaging
from chat.attachments import limits, sending, store
from chat.billing import visitor_limits
from chat.engine import turn_state
from chat.exceptions import Conflict, NotFound, TooBig, Unsupported
from chat.models import Attachment, Conversation
from chat.runtime import locks
from tools_admin.lib import threads
from tools_admin.models import User

UNSENT_FOR = timedelta(hours=24)
REMOVED_IN_ONE_SWEEP = 50


def start_conversation(user: User, agent_name: str) -> Conversation:
    """For the files of a first message. Until that is sent, it is not listed."""
    with transaction.atomic():
        conversation = messaging.start_conversation(user, agent_name)
        sending.check_allowed(user, conversation)
        conversation.change(is_for_files=True)
    return conversation


def add(user: User, conversation_id: UUID, name: str, content: bytes) -> Attachment:
    """Read a file and keep it, unsent. This may take seconds: call it in no transaction.

    Raises `Refused`, whose status is 403 (the agent takes no files), 404, 413 (a limit on size or
    count), 415 (another format, broken or encrypted), 429 or 503 (the storage).
    """
    conversation = messaging.conversation_of(user, conversation_id)
    check(user, conversation, len(content))
    threads.release_connection()
    try:
        file = store.prepare(store.read(user, name, content))
    except (TooBig, Unsupported):
        record_refusal(user, conversation_id, len(content))
        raise
    with messaging.locked_for(user, conversation_id) as conversation:
        locks.lock_user(user.pk)
        if user.is_visitor:
            visitor_limits.lock(user.network)
        check(user, conversation, file.size)  # Other uploads may have come meanwhile.
        store.save(conversation, file)
        store.record("file.added", user, user, file)
    return file


def check(user: User, conversation: Conversation, size: int) -> None:
    sending.check_allowed(user, conversation)
    limits.check_size(size)
    limits.check_rate(user)
    limits.check_room(user, conversation, size)


def record_refusal(user: User, conversation_id: UUID, size: int) -> None:
    with messaging.locked_for(user, conversation_id):
        log.record(
            "file.refused",
            user,
            "",
            {"size": size},
            user=user.username,
            conversation=conversation_id,
        )


def remove(user: User, conversation_id: UUID, attachment_id: UUID) -> None:
    """Only until it is sent: after that an approval may rest on it."""
    with messaging.locked_for(user, conversation_id) as conversation:
        if not (file := conversation.attachments.filter(pk=attachment_id).first()):
            raise NotFound(_("There is no such file."))
        if file.message_id or file.call_id:
            raise Conflict(_("A file that has been sent cannot be removed."))
        store.record("file.removed", user, user, file)
        file.delete()


def remove_abandoned() -> bool:
    """A job of the sweeper: remove the files that were never sent."""
    long_ago = timezone.now() - UNSENT_FOR
    is_due = "message_id IS NULL AND call_id IS NULL AND created_at < %s"
    if not sql.exists("chat_attachment", is_due, sql.time(long_ago)):
        return False
    due = Attachment.objects.unsent().filter(created_at__lt=long_ago)
    keys = list(due.values_list("conversation", flat=True)[:REMOVED_IN_ONE_SWEEP])
    for key in set(keys):
        with suppress(NotFound), turn_state.locked(key) as conversation:
            for file in due.filter(conversation=key):
                store.record("file.removed", log.SYSTEM, conversation.user, file)
                file.delete()
    return len(keys) == REMOVED_IN_ONE_SWEEP


def erase_unused_conversations() -> bool:
    """A job of the sweeper: those that were begun for files, once nothing is left in them."""
    long_ago = timezone.now() - UNSENT_FOR
    is_old = "is_for_files AND title = '' AND created_at < %s"
    if not sql.exists("chat_conversation", is_old, sql.time(long_ago)):
        return False
    old = Conversation.objects.filter(is_for_files=True, title="", created_at__lt=long_ago)
    return erasure.erase_a_batch(old.filter(attachments=None, messages=None, handoffs=None))
