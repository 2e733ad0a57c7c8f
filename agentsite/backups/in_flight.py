"""What was under way when a backup was made may have been done since, and must not be repeated."""

from datetime import datetime

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.utils.translation import gettext_noop

from audit import log
from chat.calls import call_state, restored, results
from chat.engine import turn_state
from chat.models import OPEN_CALL, OPEN_TURN, Call, Conversation, Notification, Turn, TurnStatus
from tools_admin import execute

MAY_HAVE_HAPPENED = gettext_noop(
    "The site was restored from a backup in which this was unfinished. It may have been declined "
    "or carried out since, perhaps as a new request with another key."
)
INTERRUPTED = gettext_noop("The site was restored from a backup before this could finish.")


def make_safe(made_at: datetime) -> dict[str, int]:
    """End all that was under way, start nothing, and return the counts."""
    # First, so that staff still hear of what is put in doubt below. A receipt stays, so that
    # the message that it stands for is brought up to date.
    notifications = Notification.objects.filter(receipt={}).delete()[0]
    changes = Call.objects.filter(status__in=OPEN_CALL, is_read=False).count()
    conversations = list(unfinished_conversations().values_list("pk", flat=True))
    for key in conversations:
        with turn_state.locked(key) as conversation:
            wind_up(conversation, made_at)
    return {"changes": changes, "conversations": len(conversations), "notifications": notifications}


def unfinished_conversations() -> QuerySet[Conversation]:
    """Those that could go on with no new message: alone, at a click, on Retry, or with staff."""
    last_turn = Turn.objects.filter(conversation=OuterRef("pk")).order_by("-pk")
    with_open_calls = Call.objects.filter(status__in=OPEN_CALL).values("conversation")
    return Conversation.objects.alias(status=Subquery(last_turn.values("status")[:1])).filter(
        Q(status__in=[*OPEN_TURN, "failed", "stopped"])
        | Q(pk__in=with_open_calls)
        | ~Q(handoff_status="")
    )


def wind_up(conversation: Conversation, made_at: datetime) -> None:
    open_calls = list(conversation.calls.filter(status__in=OPEN_CALL))
    for call in open_calls:
        if call.is_read:
            call_state.end(call, results.cancelled(INTERRUPTED), log.COMMAND_LINE)
        else:
            put_in_doubt(call)
    if not (turn := conversation.last_turn()):
        return
    if was_open := turn.status in OPEN_TURN:
        # Not `turns.fail`, whose account of what was not done cannot be trusted here.
        turn_state.close(turn, TurnStatus.FAILED, INTERRUPTED, log.COMMAND_LINE)
    else:
        turn_state.add_late_outcomes(turn)
    notice = restored.mark(turn, made_at)
    if was_open:
        turn_state.record("turn.failed", log.COMMAND_LINE, turn, "failed", notice=notice)
    if was_open or open_calls:
        conversation.change(is_unread=True)


def put_in_doubt(call: Call) -> None:
    """With no digest, staff can settle it but not send it.

    It may lack its approvals, or have been asked for again and done under another key.
    """
    assert call.version
    call.sends, call.digest = max(call.sends, 1), ""
    call.save(update_fields=["sends", "digest"])
    if call.status == "unknown":
        call.error = f"{call.error.removesuffix(MAY_HAVE_HAPPENED).strip()} {MAY_HAVE_HAPPENED}"
        call.save(update_fields=["error"])
    else:
        result = execute.in_doubt(call.version.definition, MAY_HAVE_HAPPENED)
        call_state.end(call, result, log.COMMAND_LINE)
