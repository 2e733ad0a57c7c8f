"""Conversations that were unfinished in a backup, and may have gone on before it was restored."""

from datetime import datetime

from django.db.models import Q
from django.utils import translation
from django.utils.translation import gettext as _

from audit.lib import site_time
from audit.models import Event
from chat.models import Call, Conversation, Turn
from chat.models.conversations import CLIENT_MEMORY

ORIGIN = "restore"
MARK = Q(role="notice", origin=ORIGIN)


def mark(last_turn: Turn, made_at: datetime) -> str:
    """Tell the conversation's user, and return the words. The notice is also the mark."""
    with translation.override(last_turn.language):
        notice = _(
            "The site was restored from a backup of %s. Anything done in this conversation "
            "after that is missing here, but may have taken effect. Check before you ask again."
        ) % site_time.written(made_at)
    last_turn.conversation.messages.create(
        turn=last_turn, role="notice", text=notice, origin=ORIGIN
    )
    return notice


def is_marked(conversation: Conversation) -> bool:
    return conversation.messages.filter(MARK).exists()


def follows_a_restore(call: Call) -> bool:
    """A client may be sending again what was done after the backup. Its key was lost with that."""
    lately = Event.objects.filter(kind="site.restored", at__gt=call.created_at - CLIENT_MEMORY)
    return any(not one.details["planned_move"] for one in lately.select_related("payload"))


def warning(call: Call) -> str:
    """What a change's card says in a marked conversation, or through the gateway for a day."""
    if call.via and not call.is_read and follows_a_restore(call):
        return _(
            "The site has just been restored from a backup, so this may already have been done. "
            "Check before you agree."
        )
    if call.is_read or not (call.may_be_marked and is_marked(call.conversation)):
        return ""
    return _(
        "This conversation was restored from a backup, so this may already have been done. "
        "Check before you agree."
    )
