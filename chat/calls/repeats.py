"""Finding the earlier change that a call may be repeating in other words.

An identical repeat is refused. One that differs may be meant, so a person decides.
"""

from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext as _

from audit.lib.text import to_json
from chat.models import OPEN_CALL, Call
from tools_admin.definitions import arguments

MOST_COMPARED = 50


@dataclass(frozen=True)
class Difference:
    """One argument's values in two calls. Each list is empty if that call left it out."""

    name: str
    before: list[Any]
    now: list[Any]


def earlier_change(call: Call) -> Call | None:
    """The user's call of the same tool that this one must not follow without a click.

    That is one whose outcome is in doubt, in any conversation; or one that the user has not
    written since, if it ended late, ran in an earlier try, or the user did not start this turn.
    Of several, it is the most alike of those that may have happened.
    """
    if call.is_read:
        return None
    others = Call.objects.filter(user=call.user_id, tool=call.tool_id, is_read=False)
    others = others.exclude(pk=call.pk).exclude(result="").defer("result", "later_result")
    in_doubt = Q(status__in=OPEN_CALL, sends__gt=0)
    # An edit is not a new request, so what was done for the original counts.
    said = call.conversation.messages.filter(role="user", is_edit=False, pk__lt=call.message_id)
    asked_at = said.values_list("created_at", flat=True).last() or call.conversation.created_at
    here = Q(conversation=call.conversation_id)
    unseen = Q(ended_at__gte=asked_at) & ~Q(later_result="") & (here | Q(checks__isnull=False))
    unseen |= here & Q(created_at__gte=asked_at, status="done") & ~Q(turn=call.turn_id)
    if not call.turn.started_by_user:
        unseen |= here & ~Q(then="")
    found = others.filter(in_doubt | unseen).order_by("-created_at")[:MOST_COMPARED]
    return min(
        found,
        key=lambda one: (not may_have_happened(one), len(differences(one, call))),
        default=None,
    )


def may_have_happened(call: Call) -> bool:
    return bool(call.sends) and (call.is_open or call.status == "done")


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
        % {"id": earlier.pk, "status": earlier.status}
    ]
    for one in differences(earlier, call):
        before, now = (
            to_json(side[0]) if side else _("not given") for side in (one.before, one.now)
        )
        parts.append(f"{one.name}: {before} → {now}.")
    return " ".join(parts)
