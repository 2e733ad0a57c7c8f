"""Notes that staff leave for each other in a conversation."""

from uuid import UUID

from django.conf import settings

from chat.actions import handoffs, messaging
from chat.billing import rates
from chat.engine import handoff_state
from chat.runtime import events
from tools_admin.models import User


def add(staff: User, conversation_id: UUID, text: str, key: str = "") -> None:
    """Whoever may open the conversation may leave one. The same `key` again adds nothing.

    Its words are in its row and nowhere else, since scenarios and exports are made from the log.
    """
    key = handoffs.own_key(staff, conversation_id, key)
    with handoffs.locked_for(staff, conversation_id) as conversation:
        if key and conversation.staff_notes.filter(key=key).exists():
            return
        rates.check_events(settings.AGENTSITE_MESSAGES_PER_MINUTE, "note.added", staff)
        note = conversation.staff_notes.create(author=staff, text=messaging.cleaned(text), key=key)
        handoff_state.record("note.added", staff, conversation, note=note.pk)
        events.conversation_changed(conversation.pk)
