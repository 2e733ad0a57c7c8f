"""What was under way when a backup was made may have been done since, and must not be repeated."""

from datetime import datetime

from django.db.models import Q
from django.utils import translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from audit import log
from chat import calls, turns
from chat.models import OPEN_TURN, Call, Turn
from tools_admin import execute

INTERRUPTED = gettext_noop("The server was interrupted while this was running.")
WARNING = (
    "This request was restored from a backup of {:%Y-%m-%d %H:%M} UTC. It may have been approved "
    "and carried out since then: check before you approve it."
)


def make_safe(made_at: str, *, check_waiting: bool) -> tuple[int, int]:
    """Return how many changes now have an unknown outcome, and how many requests still wait."""
    statuses = OPEN_TURN if check_waiting else ["queued", "running"]
    # A turn that went on could ask for a change anew, so it ends here.
    open_turns = list(Turn.objects.filter(status__in=statuses))
    # In a waiting turn, what is queued is held back by a click that has to be made again.
    held_back = Q(status="queued", turn__status="waiting") & ~Q(turn__status__in=statuses)
    changes = list(Call.objects.filter(status__in=statuses, is_read=False).exclude(held_back))
    for change in changes:
        with turns.locked_call(change) as call:
            put_in_doubt(call)
    for turn in open_turns:
        with turns.locked(turn.conversation_id), translation.override(turn.language):
            turns.fail(turn, _(INTERRUPTED))
    for change in changes:
        with turns.locked_call(change) as call:
            turns.carry_on(call)
    warning = WARNING.format(datetime.fromisoformat(made_at))
    return len(changes), Call.objects.filter(status="waiting").update(error=warning)


def put_in_doubt(call: Call) -> None:
    assert call.version
    if not call.sends:
        # It may lack its approvals. With no digest, staff can settle it but not send it again.
        call.sends, call.digest = 1, ""
    detail = "It was unfinished in the backup that the site was restored from."
    calls.end(
        call, execute.in_doubt(call.version.definition, INTERRUPTED, detail), log.COMMAND_LINE
    )
