"""Erasing conversations, from the chat and from the audit log alike."""

import sqlite3
import threading
from contextlib import closing
from datetime import timedelta

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from audit import log, masking
from chat.calls import limits
from chat.models import OPEN_CALL, OPEN_TURN, Call, Conversation, Turn
from chat.runtime import events
from tools_admin.models import User

ERASED_IN_ONE_SWEEP = 20
WAL_SECONDS = 0.25

# Set while SQLite's write-ahead log may still hold pages of what was erased.
left_in_wal = threading.Event()


def settled(conversations: QuerySet[Conversation]) -> QuerySet[Conversation]:
    """An open request or an unknown outcome must not vanish."""
    open_turns = Turn.objects.filter(status__in=OPEN_TURN).values("conversation")
    open_calls = Call.objects.filter(status__in=OPEN_CALL).values("conversation")
    return conversations.exclude(pk__in=open_turns).exclude(pk__in=open_calls)


def erase(actor: log.Actor, conversations: QuerySet[Conversation], most: int | None = None) -> int:
    erased = 0
    for key in list(settled(conversations).values_list("pk", flat=True)[:most]):
        with transaction.atomic():
            # Locked first and checked second, since it may have been written to meanwhile.
            conversation = Conversation.objects.select_for_update().filter(pk=key).first()
            if not conversation or not settled(conversations).filter(pk=key).exists():
                continue
            masking.erase(key)
            log.record("audit.erased", actor, conversation.user.username, conversation=key)
            limits.keep_amounts(conversation)
            if conversation.handoffs.exists():
                events.inbox_changed()
            conversation.delete()
            events.conversation_changed(key)
            erased += 1
    if erased:
        left_in_wal.set()
        empty_wal()
    return erased


def empty_wal() -> None:
    """Writers wait while this waits for readers, so behind a long one it is left for later."""
    if not left_in_wal.is_set():
        return
    left_in_wal.clear()
    if connection.vendor != "sqlite":
        return
    is_held_up = True
    try:
        with closing(sqlite3.connect(connection.settings_dict["NAME"], WAL_SECONDS)) as own:
            is_held_up, _, _ = own.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    finally:
        if is_held_up:
            left_in_wal.set()


def erase_user(actor: log.Actor, user: User) -> tuple[int, int]:
    """Return how many conversations were erased, and how many could not be."""
    return erase(actor, user.conversations.all()), user.conversations.count()


def erase_a_batch(conversations: QuerySet[Conversation]) -> bool:
    """For the sweeper. After any, more may be left: another worker can have taken the rest."""
    return erase(log.SYSTEM, conversations, ERASED_IN_ONE_SWEEP) > 0


def apply_retention() -> bool:
    if not settings.AGENTSITE_RETENTION_DAYS:
        return False
    cutoff = timezone.now() - timedelta(days=settings.AGENTSITE_RETENTION_DAYS)
    return erase_a_batch(Conversation.objects.filter(active_at__lt=cutoff))
