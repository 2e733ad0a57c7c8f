"""Conversations that were unfinished in a backup, and may have gone on before it was restored."""

from datetime import datetime

from django.utils import translation
from django.utils.translation import gettext as _

from chat import turns
from chat.models import Turn

ORIGIN = "restore"


def mark(last_turn: Turn, made_at: datetime) -> str:
    """Tell the conversation's user, and return the words. The notice is also the mark."""
    with translation.override(last_turn.language):
        notice = _(
            "The site was restored from a backup of %s UTC. Anything done in this conversation "
            "after that is missing here, but may have taken effect. Check before you ask again."
        ) % format(made_at, "%Y-%m-%d %H:%M")
    turns.add_message(last_turn, "notice", notice, origin=ORIGIN)
    return notice
