"""Storing a model's reply and its calls."""

from collections.abc import Callable
from typing import Any

from audit.lib.text import storable
from chat.calls import admission
from chat.calls.history import STORED, History
from chat.engine import turn_state
from chat.llm.protocol import Reply
from chat.models import Call, Message, Turn
from chat.toolset.available import Offer


def store(turn: Turn, reply: Reply, offer: Offer, data: Any = None) -> list[Call]:
    message = turn_state.add_message(
        turn,
        "assistant",
        storable(reply.text),
        reasoning=storable(reply.reasoning),
        origin=reply.origin,
        replay=reply.replay,
        data=data,
    )
    return admit_calls(message, reply, offer)


def admit_calls(
    message: Message,
    reply: Reply,
    offer: Offer,
    history: History = STORED,
    new_call: Callable[..., Call] = Call,
) -> list[Call]:
    made = []
    for position, asked in enumerate(reply.calls):
        call = new_call(
            conversation=message.turn.conversation,
            turn=message.turn,
            message=message,
            user=offer.user,
            position=position,
            wire_id=storable(asked.wire_id),
            name=storable(asked.name)[:100],
        )
        admission.admit(call, asked.arguments, offer, history)
        made.append(call)
    return made
