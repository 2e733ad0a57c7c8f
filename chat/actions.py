"""What a user does to a conversation. The page, the socket and the API all come through here."""

import math
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone, translation
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from audit import log
from audit.text import storable
from chat import calls, structured, turns
from chat.models import OPEN_TURN, Conversation, Turn
from chat.refusals import Conflict, Invalid, NotFound, TooFast
from tools_admin import rights
from tools_admin.definition import Schema
from tools_admin.models import User

MAX_MESSAGE_LENGTH = 32_000
TITLE_LENGTH = 60
CONVERSATIONS_PER_MINUTE = 600


def conversation_of(user: User, conversation_id: UUID) -> Conversation:
    if found := user.conversations.filter(pk=conversation_id).select_related("agent").first():
        return found
    if Conversation.objects.filter(pk=conversation_id).exists():
        log.record_denial(user, f"conversation {conversation_id}", "someone else's")
    raise NotFound(_("There is no such conversation."))


def start_conversation(user: User, agent_name: str) -> Conversation:
    agent = rights.agents_for(user).filter(name=storable(agent_name)).first()
    if not agent:
        raise NotFound(_("You have no assistant of that name."))
    limit = max(CONVERSATIONS_PER_MINUTE, settings.AGENTSITE_MESSAGES_PER_MINUTE)
    check_rate(user.conversations.all(), limit)
    return user.conversations.create(agent=agent)


@transaction.atomic
def start_with_message(user: User, agent_name: str, text: str) -> Conversation:
    conversation = start_conversation(user, agent_name)
    send_message(user, conversation.pk, text)
    return conversation


def send_message(
    user: User, conversation_id: UUID, text: str, schema: Schema | None = None
) -> None:
    """With a `schema`, the answer is an object that fits it, and no tool is offered."""
    schema = None if schema is None else structured.checked(schema)
    text = storable(text).replace("\r\n", "\n").strip()
    with turns.locked(conversation_of(user, conversation_id).pk) as conversation:
        if not text:
            raise Invalid(_("Write a message first."))
        if len(text) > MAX_MESSAGE_LENGTH:
            message = _("A message can have at most %(limit)d characters; this has %(length)d.")
            raise Invalid(message % {"limit": MAX_MESSAGE_LENGTH, "length": len(text)})
        if (last := conversation.last_turn()) and last.status == "waiting":
            move_on_from(last, user)
        turn = begin_turn(user, conversation, schema)
        turns.add_message(turn, "user", text)
        turns.record(
            "message.sent", user, turn, "", text=text, **({"schema": schema} if schema else {})
        )
        if not conversation.title:
            # Sliced as well: the truncator does not count combining marks, and the column does.
            conversation.title = Truncator(" ".join(text.split())).chars(TITLE_LENGTH)[:100]
            conversation.save(update_fields=["title"])


def move_on_from(waiting: Turn, user: User) -> None:
    """A request to staff stays in their queue. One for the user's own confirmation lapses."""
    for call in turns.unanswered(waiting):
        if call.awaiting == "staff":
            calls.let_outlive_its_turn(call)
    turns.close(waiting, "done", "A new message came before this could run.", user)


def begin_turn(user: User, conversation: Conversation, schema: Schema | None) -> Turn:
    if (last := conversation.last_turn()) and last.is_working:
        raise Conflict(_("The assistant is still answering. Wait for it, or stop it."))
    if not rights.agents_for(user).filter(pk=conversation.agent_id).exists():
        raise NotFound(_("This assistant is no longer available to you."))
    with log.exclusive():
        own_turns = Turn.objects.filter(user=user, started_by_user=True)
        check_rate(own_turns, settings.AGENTSITE_MESSAGES_PER_MINUTE)
        language = translation.get_language() or settings.LANGUAGE_CODE
        return turns.begin(
            conversation, last, language=language, started_by_user=True, schema=schema
        )


def check_rate(rows: QuerySet[Any], per_minute: int) -> None:
    minute_ago = timezone.now() - timedelta(minutes=1)
    times = rows.filter(created_at__gt=minute_ago).order_by("-created_at")
    for oldest in times.values_list("created_at", flat=True)[per_minute - 1 : per_minute]:
        seconds = math.ceil((oldest - minute_ago).total_seconds())
        message = _("That is more than %(limit)d in a minute. Try again in %(seconds)d s.")
        raise TooFast(message % {"limit": per_minute, "seconds": seconds}, seconds)


def retry(user: User, conversation_id: UUID) -> None:
    """Ask the model again from where it failed. Calls already made stay made."""
    with turns.locked(conversation_of(user, conversation_id).pk) as conversation:
        if not (last := conversation.last_turn()) or last.status != "failed":
            raise Conflict(_("There is nothing to retry."))
        turns.record("turn.retried", user, begin_turn(user, conversation, last.schema))


def stop(user: User, conversation_id: UUID) -> None:
    with turns.locked(conversation_of(user, conversation_id).pk) as conversation:
        # Locked as well, because a worker saves the draft without locking the conversation.
        turn = conversation.turns.select_for_update().filter(status__in=OPEN_TURN).first()
        if not turn:
            return
        if draft := turn.draft.strip():
            turns.add_message(turn, "assistant", draft)
        turns.close(turn, "stopped", "Stop was pressed before this could finish.", user)
        turns.add_message(turn, "notice", _("Stopped."))
        turns.record("turn.stopped", user, turn, "cancelled", text=draft)
