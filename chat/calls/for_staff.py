"""How much of a user's calls staff are shown when they open the conversation, by page or API."""

from copy import copy

from audit import masking
from chat.models import Call, Message
from tools_admin.access.runs_as import acts_as_user


def sensitive_names(call: Call) -> list[str]:
    return call.definition.sensitive_names if call.version else []


def masked(call: Call, mask: masking.Mask) -> Call:
    """A copy to show, without sensitive arguments."""
    shown = copy(call)
    shown.arguments = masking.by_name(mask(call.arguments), sensitive_names(call))
    return shown


def text_of(message: Message, mask: masking.Mask) -> str:
    """What was said stays as it was. Our own words can repeat a call's arguments."""
    return mask(message.text) if message.role in {"notice", "outcome"} else message.text


def is_private(call: Call) -> bool:
    """Whether what came back is hidden.

    What is in the user's own account is theirs, unless they confirmed a call that staff made.
    The application's own tools can repeat any result.
    """
    if not call.version:
        return call.status == "done"
    if not (call.sends and acts_as_user(call.source)):
        return False
    confirmed = call.decisions.filter(role="user", approved=True, void=False)
    return not (call.made_by_id and confirmed.exists())
