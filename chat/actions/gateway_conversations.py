"""The conversations that outside clients' calls hang on. They have no turns, and are no chats.

A client's calls share one, so that what is masked in one call is masked in the next. It gets a
new one every so often, so that nothing grows with its history and retention can remove the old.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal
from uuid import UUID, uuid4

from django.utils import timezone

from audit import log, masking
from audit.lib import instances, sql
from audit.lib.text import storable
from chat.actions import conversations, erasure
from chat.attachments import limits, store
from chat.calls import results, sensitive
from chat.calls.history import STORED
from chat.engine import turn_state
from chat.exceptions import NotFound
from chat.models import Attachment, Call, Conversation
from chat.models.conversations import CLIENT_MEMORY
from chat.runtime import locks
from tools_admin.execute import Result
from tools_admin.models import Agent, User

MOST_CALLS = 500
# Each value to be masked makes every later call a little slower.
MOST_SECRETS, SECRETS_CARRIED_OVER = 100, 50
FILE_ID = re.compile(r'"file_([0-9]{1,9})"')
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
    who = client.via, client.id, client.name, storable(agent_name)
    found = sql.frequent_rows(query, user.pk, since, MOST_CALLS, *who, MOST_SECRETS)
    return UUID(str(found[0][0])) if found else None


def begin(user: User, client: Client, agent: Agent) -> UUID:
    """One for all the calls that come together. What was lately sensitive is masked here too."""
    who = {"via": client.via, "client_id": client.id, "client_name": client.name}
    new = Conversation(user=user, agent=agent, is_free_of_secrets=True, **who)
    new.created_at = timezone.now()
    last = new.with_forerunners().order_by("created_at").last()
    values = latest_secrets(last) if last and not last.is_free_of_secrets else set()
    with log.transaction_of(new.pk):
        locks.lock_user(user.pk)
        if begun := current(user, client, agent.name):
            return begun
        instances.insert(new)
        if values:
            sensitive.note(new.pk, [{name: value} for name, value in values])
    return new.pk


def latest_secrets(last: Conversation) -> set[tuple[str, str]]:
    """Taken from its calls, so that a value is not handed on for ever, past its retention."""
    made = last.calls.exclude(version=None).order_by("-created_at").select_related("version")
    found: set[tuple[str, str]] = set()
    for call in made.defer("result", "later_result"):
        found |= masking.secrets_in(sensitive.values_of(call))
        if len(found) >= SECRETS_CARRIED_OVER:
            break
    return found


def bring_files(conversation: Conversation, written: str) -> None:
    """Give it those of the client's earlier files that these arguments name. They share bytes."""
    if not (numbers := FILE_ID.findall(written)[: limits.FILES_A_CLIENTS_CONVERSATION]):
        return
    earlier = conversation.with_forerunners().filter(is_deleted=False)
    named = Attachment.objects.filter(conversation__in=earlier, number__in=numbers)
    missing = named.exclude(number__in=conversation.attachments.values("number"))
    for key in dict(missing.order_by("created_at").values_list("number", "pk")).values():
        for file in Attachment.objects.with_text().filter(pk=key):
            file.pk, file.conversation = uuid4(), conversation
            file.save(force_insert=True)
            conversation.change(has_attachments=True)


def page_prepared(call: Call, page: Result) -> results.Prepared:
    """The log masks a page as it did the whole, which may have come in another conversation."""
    whole = STORED.files(call).get(call.arguments["result_id"]) or STORED.pages(call)[0]
    origins = Call.objects.values_list("conversation", flat=True)
    origin = whole.call_id and origins.filter(pk=whole.call_id).first()
    prepared = results.prepare(call, page)
    if origin == call.conversation_id:
        return prepared
    return replace(prepared, details=masking.for_the_log(origin, prepared.details))


def clear_old_files() -> bool:
    """A job of the sweeper. Their user cannot delete these, and they would use up the quota."""
    long_ago = timezone.now() - CLIENT_MEMORY
    is_due = "has_attachments AND NOT is_deleted AND NOT (via = '') AND active_at < %s"
    if not sql.exists("chat_conversation", is_due, sql.time(long_ago)):
        return False
    old = Conversation.objects.filter(has_attachments=True, is_deleted=False).exclude(via="")
    due = erasure.settled(old.filter(active_at__lt=long_ago))
    keys = list(due.values_list("pk", flat=True)[:CLEARED_IN_ONE_SWEEP])
    for key in keys:
        with suppress(NotFound), turn_state.locked(key) as conversation:
            if due.filter(pk=key).exists():
                conversation.change(is_deleted=True)
                for file in conversations.delete_files(conversation):
                    store.record("file.removed", log.SYSTEM, conversation.user, file)
    return len(keys) == CLEARED_IN_ONE_SWEEP
