"""What people made of a request, for its user: what was changed, and what staff said."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from chat.calls import display
from chat.models import Call, CallStatus, Decision
from tools_admin.definitions import arguments


@dataclass(frozen=True)
class Change:
    """One argument in words, as it was asked for and as it is now."""

    label: str
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.label}: {self.before} → {self.after}"


def edits(call: Call) -> list[dict[str, Any]]:
    """Each changed argument's `name`, `before` and `after`. One that is left out is None."""
    if not call.was_edited:
        return []
    tool = call.definition
    asked = arguments.converted(tool.offered_parameters, arguments.with_own_names(tool, call.asked))
    before, after = (arguments.canonical(tool, one) for one in (asked, call.arguments))
    return [
        {"name": name, "before": before.get(name), "after": after.get(name)}
        for name in before | after
        if before.get(name) != after.get(name)
    ]


def changes(call: Call, without: Container[str] = ()) -> list[Change]:
    return [
        Change(
            display.argument_label(call, one["name"]),
            display.argument_value(call, one["name"], one["before"]),
            display.argument_value(call, one["name"], one["after"]),
        )
        for one in edits(call)
        if one["name"] not in without
    ]


def comments(call: Call) -> list[str]:
    """Those of staff, once they have all had their say. A rejection's is in `display.why_not`."""
    return [] if call.awaiting == "staff" else list(call.comments)


def all_comments(call: Call) -> list[str]:
    if call.status != CallStatus.REJECTED:
        return comments(call)
    by_staff = (one.comment for one in display.rejections(call) if one.role == "staff")
    return [*comments(call), *filter(None, by_staff)]


def as_data(call: Call) -> dict[str, Any]:
    """For the API and the export. A key is there only if it has something to say."""
    facts = {"changes": edits(call), "comment": "\n".join(all_comments(call))}
    return {key: value for key, value in facts.items() if value}


def as_lines(call: Call) -> list[str]:
    said = [f"{_('Comment from staff:')} {comment}" for comment in all_comments(call)]
    return [*map(str, changes(call)), *said]


def is_confirmation_from_staff(call: Call) -> bool:
    """Whether staff put it before its user: by making it, or deciding it or a call ahead of it."""
    if call.awaiting != "user":
        return False
    by_staff = Decision.objects.filter(role="staff", call__conversation=call.conversation_id)
    return bool(call.made_by_id) or by_staff.filter(call__message=call.message_id or 0).exists()


def why_back_with_user(call: Call) -> str:
    """Why a request that was with staff needs its user's confirmation, if it does."""
    if call.awaiting != "user" or not call.decisions.filter(role="staff").exists():
        return ""
    if call.was_edited:
        return _("Staff changed this request, so it needs your confirmation.")
    return _("The terms of this request changed while it waited, so it needs your confirmation.")
