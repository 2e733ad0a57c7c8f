"""Telling when a call repeats another. The same one is refused, and a similar one needs a click."""

from dataclasses import dataclass, replace
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from audit.lib.text import to_json
from chat.calls.history import STORED, Exchange, History
from chat.calls.results import EDITED
from chat.models import Call, CallStatus
from tools_admin.definitions import arguments
from tools_admin.execute import Result

MOST_COMPARED = 50
DUPLICATE = Result(
    "denied",
    error=gettext_noop("The same request is already waiting, running or being checked."),
    advice="Do not ask for it again. Tell the user that the earlier request stands.",
)
NOT_AGREED = {CallStatus.REJECTED, CallStatus.EXPIRED, CallStatus.CANCELLED}


@dataclass(frozen=True)
class Difference:
    """One argument's values in two calls. Each list is empty if that call left it out."""

    name: str
    before: list[Any]
    now: list[Any]


def already_decided(call: Call, history: History) -> Result | None:
    """Refuse what a person has just turned down or changed, or what was just sent.

    That holds until the user writes again. An edit is not a new request, so what was done for
    the original is not done again.
    """
    definition = call.definition
    if not call.turn or (call.is_read and not (definition.rules or definition.sends_out)):
        return None
    if not (call.turn.replaces or history.was_asked_before(call)):
        return None
    exchange = history.exchange(call)
    recent = [one for one in history.related(call, exchange) if is_of(exchange, one, call)]
    # Within one turn the model has the results in front of it, and may mean a second one.
    sent = [
        one
        for one in recent
        if one.sends and not one.is_read and (one.later_result or is_earlier_try(one, call))
    ]
    for one in recent:
        if call.fingerprint not in (one.fingerprint, one.asked_fingerprint):
            continue
        is_current = (one.message_id or 0) > exchange.question or ended_late(one, exchange)
        # What an edit has withdrawn, the edit may still want.
        was_turned_down = one.expires_at and one.status in NOT_AGREED and one.error != EDITED
        if is_current and was_turned_down:
            return refusal(gettext_noop("The same request has just ended without being done."), one)
        if one.was_edited and (is_current or one.sends):
            return refusal(gettext_noop("A person has just changed and decided this request."), one)
        # An edit may go back to a value that another edit has since replaced.
        if one in (sent if is_current else sent[-1:]):
            return refusal(gettext_noop("The same request was just sent."), one)
    if sent and call.turn.replaces:
        return refusal(gettext_noop("This tool has already run for this message."), sent[-1])
    return None


def refusal(why: str, earlier: Call) -> Result:
    advice = f"The earlier call's status is {earlier.public_status}. Do not ask for it again."
    return Result("denied", error=why, advice=f"{advice} Tell the user.")


def is_of(exchange: Exchange, other: Call, call: Call) -> bool:
    """Whether the other call was made, or has ended late, since the user's request."""
    is_since = (other.message_id or 0) > exchange.request or ended_late(other, exchange)
    return other.conversation_id == call.conversation_id and is_since


def ended_late(other: Call, exchange: Exchange) -> bool:
    return other.has_news or other.pk.hex in exchange.announced


def is_earlier_try(other: Call, call: Call) -> bool:
    return other.status == CallStatus.DONE and other.turn_id != call.turn_id


def earlier_change(call: Call, history: History = STORED) -> Call | None:
    """The user's call of the same tool that this one must not follow without a click.

    That is one whose outcome is in doubt, in any conversation; or one that the user has not
    written since, if it ended late, ran in an earlier try, or the user did not start this turn.
    Through the gateway, it is also the same call, if that has just ended.
    Of several, it is the most alike of those that may have happened.
    """
    if call.is_read or not call.may_repeat:
        return None
    exchange = history.exchange(call)

    def counts(other: Call) -> bool:
        if other.is_open and other.sends:
            return True
        if call.via:
            is_same = call.fingerprint in (other.fingerprint, other.asked_fingerprint)
            is_late = other.sends and bool(other.later_result)
            return bool(is_same or is_late) and other.created_at < call.created_at
        if other.conversation_id != call.conversation_id:
            # The chat's model hears nothing of what was done through the gateway.
            is_late = other.sends and bool(other.later_result or not other.turn_id)
            return bool(is_late and other.ended_at and other.ended_at >= exchange.asked_at)
        if call.turn and not call.turn.started_by_user and other.then:
            return True
        is_unseen = other.later_result or is_earlier_try(other, call)
        return bool(call.turn and is_unseen and is_of(exchange, other, call))

    related = [
        one for one in history.related(call, exchange) if one.result_status and not one.is_read
    ]
    counted = set(filter(counts, related))
    if not counted:
        return None
    # One that went through in this turn needs no click by itself, but whoever clicks must see it.
    found = [
        one
        for one in related
        if one in counted or (may_have_happened(one) and is_of(exchange, one, call))
    ]
    return min(
        found[::-1][:MOST_COMPARED],
        key=lambda one: (not may_have_happened(one), len(differences(one, call))),
    )


def may_have_happened(call: Call) -> bool:
    return bool(call.sends) and (call.is_open or call.status == CallStatus.DONE)


def differences(earlier: Call, call: Call) -> list[Difference]:
    assert call.version
    before, now = (
        arguments.canonical(call.version.definition, one.arguments) for one in (earlier, call)
    )
    found = [
        Difference(name, *([one[name]] if name in one else [] for one in (before, now)))
        for name in before | now
    ]
    # Whoever decides this call has no need of another call's secrets.
    sensitive = call.version.definition.sensitive
    return [
        replace(one, before=[_("[masked]")]) if one.before and one.name in sensitive else one
        for one in found
        if one.before != one.now
    ]


def warning(call: Call) -> str:
    """What the card says about the earlier call, as one text. Empty if there is none."""
    if not (earlier := earlier_change(call)):
        return ""
    parts = [
        _("This may repeat the earlier call %(id)s, whose status is %(status)s.")
        % {"id": earlier.pk, "status": earlier.public_status}
    ]
    for one in differences(earlier, call):
        before, now = (
            to_json(side[0]) if side else _("not given") for side in (one.before, one.now)
        )
        parts.append(f"{one.name}: {before} → {now}.")
    return " ".join(parts)
