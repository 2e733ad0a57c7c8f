"""Storing a model's reply and its calls."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from audit import log
from audit.lib import instances
from audit.lib.text import storable
from chat.billing import handoff_limits
from chat.calls import admission
from chat.calls.history import STORED, History
from chat.engine import handoff_state, turn_state
from chat.llm.protocol import Reply
from chat.models import Call, Message, Turn
from chat.toolset import ask_for_a_person
from chat.toolset.available import Offer

NEW_CALL = partial(instances.new, Call)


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
    if any(call.name == ask_for_a_person.DEFINITION.name for call in reply.calls):
        offer = replace(offer, why_no_person=handoff_limits.why_not(turn.conversation))
    made = admit_calls(message, reply, offer)
    for call in filter(ask_for_a_person.was_called, made):
        handoff_state.begin(log.MODEL, turn, "model", call.arguments.get("reason", ""))
    return made


def admit_calls(
    message: Message,
    reply: Reply,
    offer: Offer,
    history: History = STORED,
    new_call: Callable[..., Call] = NEW_CALL,
) -> list[Call]:
    made = []
    for position, asked in enumerate(reply.calls):
        name, wire_id = storable(asked.name)[:100], storable(asked.wire_id)
        call = new_call(position=position, wire_id=wire_id, name=name)
        call.conversation, call.turn = message.turn.conversation, message.turn
        call.message, call.user = message, offer.user
        admission.admit(call, asked.arguments, offer, history)
        made.append(call)
    return made
