"""What a user does with their conversations, other than talk."""

import re
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from audit import log
from audit.lib.text import storable
from chat.actions import approvals, erasure, messaging
from chat.engine import handoff_state, turn_state
from chat.exceptions import Conflict, Invalid, NotFound
from chat.models import Attachment, Conversation, Message
from chat.notifications import customer_mail
from chat.runtime import events
from tools_admin.definitions import tool_files
from tools_admin.models import User

MOST_WORDS_SOUGHT = 8
LONGEST_WORD = 100


def words_of(query: str) -> list[str]:
    return [word[:LONGEST_WORD] for word in storable(query).split()[:MOST_WORDS_SOUGHT]]


def patterns_for(query: str) -> list[str]:
    """Each letter in both cases, since SQLite folds only Latin ones, and PostgreSQL may too."""

    def either(letter: str) -> str:
        same = {one for one in [letter, letter.lower(), letter.upper()] if len(one) == 1}
        same |= set("её" + "ЕЁ") if letter.lower() in "её" else set()
        return f"[{''.join(sorted(same))}]" if letter.isalpha() else re.escape(letter)

    return ["".join(map(either, word)) for word in words_of(query)]


def saying(patterns: list[str]) -> QuerySet[Message]:
    roles = ["user", "assent", "assistant", "staff"]
    said = Message.objects.filter(role__in=roles, superseded_at=None)
    return said.filter(*(Q(text__regex=pattern) for pattern in patterns))


def rename(user: User, conversation_id: UUID, title: str) -> None:
    with messaging.locked_for(user, conversation_id) as conversation:
        if not (title := messaging.as_title(storable(title), messaging.LONGEST_TITLE)):
            raise Invalid(_("Write a title first."))
        conversation.change(title=title)
        events.title_changed(conversation)
        events.list_changed(user.pk)


def delete(user: User, conversation_id: UUID) -> None:
    with messaging.locked_for(user, conversation_id) as conversation:
        if not erasure.settled(Conversation.objects.filter(pk=conversation.pk)).exists():
            raise Conflict(
                _("Something here is still open. Stop or withdraw it, or wait for it to end.")
            )
        messaging.refuse_if_with_staff(conversation)
        conversation.change(is_deleted=True, for_training=False)
        delete_files(conversation)
        if handoff := handoff_state.open_in(conversation):
            handoff_state.close(user, handoff)
        log.record(
            "conversation.deleted",
            user,
            conversation.agent.name,
            user=user.username,
            conversation=conversation.pk,
        )
        events.conversation_changed(conversation.pk)
        events.list_changed(user.pk)
        events.queue_changed()  # A decided card that is open somewhere stops showing it.


def delete_files(conversation: Conversation) -> list[Attachment]:
    """Return what went. Those that were given to a tool stay, like a request's other details."""
    calls = conversation.calls.exclude(version=None) if conversation.has_attachments else []
    given = {
        ref
        for call in calls
        for ref in tool_files.ids_in(call.arguments, call.definition.file_arguments)
    }
    gone = [file for file in conversation.attachments.all() if file.ref not in given]
    for file in gone:
        file.delete()
    return gone


def mark_read(user: User, conversation_id: UUID) -> None:
    with messaging.locked_for(user, conversation_id) as conversation:
        conversation.change(is_unread=False)
        customer_mail.seen(conversation)
        events.conversation_changed(conversation.pk)
        events.list_changed(user.pk)


def rate(user: User, conversation_id: UUID, message_id: int, rating: str, comment: str) -> None:
    """An empty `rating` takes it back."""
    with messaging.locked_for(user, conversation_id) as conversation:
        message = conversation.messages.filter(pk=message_id, role="assistant").first()
        if not message or rating not in {"up", "down", ""}:
            raise NotFound(_("There is no such answer."))
        comment = approvals.cleaned(comment) if rating else ""
        if (message.rating, message.comment) != (rating, comment):
            message.rating, message.comment = rating, comment
            message.save(update_fields=["rating", "comment"])
            turn_state.record("message.rated", user, message.turn, rating, comment=comment)
            events.message_rated(conversation.pk, message.pk)
