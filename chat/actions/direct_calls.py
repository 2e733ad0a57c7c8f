"""Making a call with no chat turn. It passes the same gate, queue and log as any other."""

from uuid import UUID

from audit.lib.text import storable
from chat.actions import messaging
from chat.calls import admission
from chat.engine import turn_state
from chat.models import Call
from chat.toolset import available
from tools_admin.models import User


def submit(user: User, conversation_id: UUID, tool_name: str, arguments: str) -> Call:
    """Queue a call of one of the conversation's tools. `arguments` is JSON text."""
    with messaging.locked_for(user, conversation_id) as conversation:
        call = Call(conversation=conversation, user=user, name=storable(tool_name)[:100])
        admission.admit(call, arguments, available.current(conversation))
        turn_state.resume_after(call)
    return call
