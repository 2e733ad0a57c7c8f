"""Why a request needs its approvers, by the rules that their click will meet.

A call is ruled on again only at a click, so what is stored on a waiting one may be out of date.
"""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from chat.calls import files, gate
from chat.calls.history import STORED
from chat.models import Call, CallStatus
from chat.toolset import available
from tools_admin.access import requests, rule_text
from tools_admin.access.policy import Ruling
from tools_admin.definitions import arguments
from tools_admin.definitions.tool_and_agent import Definition


@dataclass(frozen=True)
class Grounds:
    """`before` is what `now` was when the request was last ruled on, if that differs."""

    then: str
    now: str
    before: str = ""


def of(call: Call) -> Grounds:
    stored = in_words(call, call.definition, call.basis, call.then)
    if not (found := new_ruling(call)):
        return Grounds(call.then, stored)
    definition, ruling = found
    now = in_words(call, definition, ruling.basis, ruling.then)
    return Grounds(ruling.then, now, "" if now == stored else stored)


def new_ruling(call: Call) -> tuple[Definition, Ruling] | None:
    """The tool as it now is and what it rules, if a click on this call would be judged afresh."""
    if call.status != CallStatus.WAITING or not call.tool:
        return None
    if call.tool.published_id == call.version_id:
        return None
    offer = available.current(call.conversation)
    if not (version := offer.version_of(call.tool_id)):
        return None
    try:
        known = files.known_to(call, version.definition)
        request = requests.checked(version, offer.user, call.arguments, known)
    except arguments.BadArguments:
        return None
    if gate.is_unchanged(call, request):
        return None
    return version.definition, gate.rule_on(call, request, STORED)


def in_words(call: Call, definition: Definition, basis: str, then: str) -> str:
    if basis.startswith("rule "):
        number = int(basis.removeprefix("rule "))
        rule = rule_text.describe(definition.rules[number - 1])
        return _("Rule %(number)d: %(rule)s") % {"number": number, "rule": rule}
    if basis == "untrusted" and call.via:
        return _("An outside agent may have read untrusted content.")
    if basis == "untrusted":
        return _("The conversation holds untrusted content.")
    if basis == "repeat":
        return _("It may repeat an earlier request.")
    return _("No rule matched → %s") % rule_text.OUTCOMES.get(then, then)
