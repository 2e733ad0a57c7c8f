"""A member of staff makes one of the agent's calls for the user whose conversation they have."""

from collections.abc import Mapping
from uuid import UUID

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from audit import log
from audit.lib.text import to_json
from chat.actions import handoffs, messaging
from chat.billing import rates
from chat.calls import admission, call_state, files, results
from chat.engine import turn_state
from chat.exceptions import Conflict, Forbidden, Invalid
from chat.models import Call, CallStatus
from chat.toolset import available
from tools_admin.access import requests
from tools_admin.definitions import arguments
from tools_admin.models import User


def make(
    staff: User, conversation_id: UUID, tool_id: int, given: Mapping[str, object], key: str = ""
) -> Call:
    """It is the user's call, under all that the model's are. The same `key` gives the same call.

    A mistake in the arguments is refused here, so that the user is shown no card for it.
    """
    key = handoffs.own_key(staff, conversation_id, key and f"call {key}")
    try:
        with handoffs.holding(staff, conversation_id) as handoff:
            conversation = handoff.conversation
            offer = available.current(conversation)
            if not (version := offer.version_of(tool_id)):
                raise Forbidden(_("The user does not have this tool."))
            valid = arguments.validated(version.definition, arguments.parse(to_json(given)))
            known = files.open_to_staff(conversation, version.definition, {})
            requests.hashes(version.definition, valid, known)
            if earlier := messaging.sent_under(conversation.user, key):
                made = earlier.calls.get()
                if (made.tool_id, made.asked) != (tool_id, valid):
                    raise Conflict(_("This form has made a call already. Choose the tool again."))
                return made

            rates.check_events(settings.AGENTSITE_MESSAGES_PER_MINUTE, "call.made", staff)
            turn = turn_state.without_model(conversation, conversation.last_turn(), key=key)
            call = Call(conversation=conversation, turn=turn, user=offer.user, made_by=staff)
            call.message = turn_state.add_message(turn, "staff", "", author_id=staff.pk)
            call.name, call.version, call.arguments = version.definition.name, version, valid
            call_state.record("call.made", staff, call)
            admission.admit(call, to_json(valid), offer)
            if call.is_open:
                call_state.let_outlive_its_turn(call)
            turn_state.resume_after(call)
            turn_state.mark_unread(conversation)
            return call
    except arguments.BadArguments as error:
        raise Invalid(error.translated) from None
    except Forbidden:
        log.record_denial(staff, f"conversation {conversation_id}", "a tool that its user lacks")
        raise


def withdraw(staff: User, conversation_id: UUID, call_id: UUID) -> None:
    """Its maker cannot decide a call, but can take back a mistake while it still waits."""
    with handoffs.locked_for(staff, conversation_id) as conversation:
        theirs = conversation.calls.filter(made_by=staff, status=CallStatus.WAITING)
        if not (call := theirs.filter(pk=call_id).first()):
            raise Conflict(_("You can withdraw only a call that you made, while it waits."))
        call_state.end(
            call, results.cancelled(gettext_noop("Withdrawn by the member of staff.")), staff
        )
        turn_state.resume_after(call)
