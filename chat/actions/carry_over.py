"""Giving a visitor's conversations to the person whom they have signed in as."""

from contextlib import suppress

from audit import log
from chat.actions import messaging
from chat.engine import turn_state
from chat.exceptions import NotFound
from chat.models import Conversation, Decision, Turn
from chat.runtime import events, locks
from tools_admin.models import User


def conversations(visitor: User, person: User) -> None:
    for key in list(visitor.conversations.values_list("pk", flat=True)):
        with suppress(NotFound), turn_state.locked(key) as conversation:
            if conversation.user_id == visitor.pk:
                hand_over(conversation, visitor, person)


def hand_over(conversation: Conversation, visitor: User, person: User) -> None:
    """An open turn is stopped first, since its worker would go on acting as the visitor."""
    if not conversation.is_deleted:
        messaging.stop(visitor, conversation.pk)
    locks.lock_user(person.pk)
    taken = Turn.objects.filter(user=person).exclude(key="").values("key")
    conversation.turns.filter(key__in=taken).update(key="")
    conversation.turns.update(user=person)
    conversation.calls.update(user=person)
    Decision.objects.filter(call__conversation=conversation, actor=visitor).update(actor=person)
    conversation.change(user_id=person.pk)
    log.record(
        "conversation.carried_over",
        person,
        conversation.agent.name,
        {"from": visitor.username},
        user=person.username,
        conversation=conversation.pk,
    )
    events.conversation_changed(conversation.pk)
    events.list_changed(person.pk)
