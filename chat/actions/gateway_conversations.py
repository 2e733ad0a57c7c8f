"""The conversations that outside clients' calls hang on. They have no turns, and are no chats.

A client's calls share one, so that what is masked in one call is masked in the next. It gets a
new one every so often, so that nothing grows with its history and retention can remove the old.
"""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal
from uuid import UUID

from django.utils import timezone

from audit import log
from audit.lib import instances, sql
from audit.lib.text import storable
from chat.actions import conversations, erasure
from chat.attachments import store
from chat.calls import sensitive
from chat.engine import turn_state
from chat.exceptions import NotFound
from chat.models import Conversation
from chat.models.conversations import CLIENT_MEMORY
from tools_admin.models import Agent, User

MOST_CALLS = 500
# Each value to be masked makes every later call a little slower.
MOST_SECRETS, CALLS_WHOSE_SECRETS_CARRY_OVER = 100, 25
CLEARED_IN_ONE_SWEEP = 20


@dataclass(frozen=True)
class Client:
    """The program that calls. `id` stays the same when its token is refreshed."""

    id: str
    name: str
    via: Literal["mcp", "api"]


def current(user: User, client: Client, agent_name: str) -> UUID | None:
    """The id of the one that has room for the client's next call. It checks no rights."""
    query = """
        SELECT talk.id FROM chat_conversation talk
        JOIN tools_admin_agent agent ON agent.id = talk.agent_id
        WHERE talk.user_id = %s AND talk.created_at > %s AND calls_made < %s
        AND via = %s AND client_id = %s AND client_name = %s
        AND agent.name = %s AND agent.removed_at IS NULL
        AND (SELECT COUNT(*) FROM audit_secret WHERE conversation = talk.id) < %s
        ORDER BY talk.created_at DESC LIMIT 1
    """
    since = sql.time(timezone.now() - CLIENT_MEMORY)
    who = client.via, client.id, client.name
    found = sql.rows(query, user.pk, since, MOST_CALLS, *who, storable(agent_name), MOST_SECRETS)
    return UUID(str(found[0][0])) if found else None


def begin(user: User, client: Client, agent: Agent) -> UUID:
    """What the client has lately given as sensitive is masked in this one too."""
    who = {"via": client.via, "client_id": client.id, "client_name": client.name}
    new = Conversation(user=user, agent=agent, is_free_of_secrets=True, **who)
    new.created_at = timezone.now()
    values = latest_secrets(new.with_forerunners().order_by("created_at").last())
    with log.transaction_of(new.pk):
        instances.insert(new)
        if values:
            sensitive.note(new.pk, values)
    return new.pk


def latest_secrets(last: Conversation | None) -> list[dict[str, list[Any]]]:
    """Taken from its calls, so that a value is not handed on for ever, past its retention."""
    if not last or last.is_free_of_secrets:
        return []
    made = last.calls.exclude(version=None).order_by("-created_at").select_related("version")
    given = filter(None, map(sensitive.values_of, made.defer("result", "later_result")))
    return list(islice(given, CALLS_WHOSE_SECRETS_CARRY_OVER))


def clear_old_files() -> None:
    """A job of the sweeper. Their user cannot delete these, and they would use up the quota."""
    long_ago = timezone.now() - CLIENT_MEMORY
    is_due = "has_attachments AND NOT is_deleted AND NOT (via = '') AND active_at < %s"
    if not sql.exists("chat_conversation", is_due, sql.time(long_ago)):
        return
    old = Conversation.objects.filter(has_attachments=True, is_deleted=False).exclude(via="")
    due = erasure.settled(old.filter(active_at__lt=long_ago))
    for key in list(due.values_list("pk", flat=True)[:CLEARED_IN_ONE_SWEEP]):
        with suppress(NotFound), turn_state.locked(key) as conversation:
            if due.filter(pk=key).exists():
                conversation.change(is_deleted=True)
                for file in conversations.delete_files(conversation):
                    store.record("file.removed", log.SYSTEM, conversation.user, file)
