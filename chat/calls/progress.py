"""Where a request stands, and where an edit would take it, in words for its approvers."""

from typing import Any

from django.utils.translation import gettext as _

from audit.lib.text import to_json
from chat.calls import files, gate
from chat.calls.history import STORED
from chat.models import Call, CallStatus
from chat.toolset import available
from tools_admin import error_texts
from tools_admin.access import requests
from tools_admin.definitions import arguments


def of(call: Call) -> str:
    """For someone who has decided it, or cannot any more."""
    if call.awaiting == "staff":
        if call.then == "two_staff" and call.is_approved_by_staff:
            return _("It has the first of two approvals, and waits for a second approver.")
        return _("It waits for staff again.")
    if call.awaiting == "user":
        return _("It has not run. It waits for the user to confirm it as it now is.")
    if call.awaits_connection:
        return _("It has not run. It waits for the user to connect their account.")
    if call.is_due or call.status == CallStatus.RUNNING:
        return _("It is on its way.")
    if call.status == CallStatus.DONE:
        return _("It succeeded.")
    if call.status == CallStatus.UNKNOWN:
        return _("Its outcome is in doubt, and needs checking.")
    if call.status == CallStatus.FAILED:
        return _("It failed: %s") % error_texts.translated(call.error)
    return f"{_('It was not done.')} {error_texts.translated(call.error)}".strip()


def after_edit(call: Call, edited: dict[str, Any]) -> str:
    """What approving with these arguments would lead to. It changes nothing."""
    offer = available.current(call.conversation)
    if not (version := offer.version_of(call.tool_id)):
        return _("The user no longer has this tool.")
    try:
        known = files.open_to_staff(call.conversation, version.definition, call.arguments)
        request = requests.checked(version, offer.user, arguments.parse(to_json(edited)), known)
    except arguments.BadArguments as error:
        return error.translated
    if request.fingerprint == call.fingerprint:
        return ""
    ruling = gate.rule_on(call, request, STORED)
    if ruling.then == "deny":
        return f"{_('The rules do not allow this.')} {ruling.message}".strip()
    return {
        "user": _("With these details it does not run yet: the user has to confirm it."),
        "user_then_staff": _(
            "With these details it does not run yet: the user has to confirm it again."
        ),
        "two_staff": _("With these details it also needs a second member of staff."),
    }.get(ruling.then, _("With these details it runs as soon as you approve."))
