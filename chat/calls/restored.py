"""Conversations that were unfinished in a backup, and may have gone on before it was restored."""

from datetime import datetime

from django.utils import translation
from django.utils.translation import gettext as _

from chat.models import Call, Conversation, Turn

ORIGIN = "restore"


def mark(last_turn: Turn, made_at: datetime) -> str:
    """Tell the conversation's user, and return the words. The notice is also the mark."""
    with translation.override(last_turn.language):
        notice = _(
            "The site was restored from a backup of %s UTC. Anything done in this conversation "
            "after that is missing here, but may have taken effect. Check before you ask again."
        ) % format(made_at, "%Y-%m-%d %H:%M")
    last_turn.conversation.messages.create(
        turn=last_turn, role="notice", text=notice, origin=ORIGIN
    )
    return notice


def is_marked(conversation: Conversation) -> bool:
    return conversation.messages.filter(role="notice", origin=ORIGIN).exists()


def warning(call: Call) -> str:
    """What a change's card says in a marked conversation. Empty in any other."""
    if call.is_read or not is_marked(call.conversation):
        return ""
    return _(
        "This conversation was restored from a backup, so this may already have been done. "
        "Check before you agree."
    )
