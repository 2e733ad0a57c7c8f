"""Telling the user of a failed turn what was and was not done for their request."""

from collections.abc import Iterator

from django.db.models import Q
from django.utils.translation import gettext as _

from chat.calls import display, restored
from chat.models import OPEN_CALL, Call, Turn
from chat.models.conversations import latest_request


def lines(turn: Turn) -> Iterator[str]:
    made = calls_in_view(turn)
    done = [call for call in made if call.status == "done"]
    unsure = [call for call in made if call.is_open and call.status != "waiting"]
    sent = {call.fingerprint for call in done + unsure}
    not_done = [call for call in made if call.fingerprint not in sent]
    for heading, group in [
        (_("Done: %s."), done),
        (_("Outcome not yet known: %s."), unsure),
        (_("Not done: %s."), not_done),
    ]:
        if group:
            yield heading % "; ".join(dict.fromkeys(display.label(call) for call in group))
    if (
        made
        and all(call.is_read for call in done + unsure)
        and not restored.is_marked(turn.conversation)
    ):
        yield _("Nothing was changed.")


def calls_in_view(turn: Turn) -> list[Call]:
    """The turn's own calls, and every change that the user may take its notice to be about.

    Those are the ones that are still open, or were sent and have ended since the user last wrote:
    in an earlier try, before an edit, or after their own turn.
    """
    asked = latest_request(turn.conversation.messages.all())
    ended_since = Q(sends__gt=0, ended_at__gte=asked[1] if asked else turn.created_at)
    changes = Q(is_read=False) & (Q(status__in=OPEN_CALL) | ended_since)
    made = turn.conversation.calls.filter(Q(turn=turn) | changes)
    return list(made.select_related("version").defer("result", "later_result"))
