"""Which events are about a call through the gateway, and which outside client made it."""

from collections.abc import Iterable
from uuid import UUID

from django.db.models import Min, Q

from audit.models import Event

# A chat's call has a turn. A file's events name none, whoever's the call was.
OF_THE_CHAT = Q(call__isnull=False, turn__isnull=False)
OF_THE_GATEWAY = Q(call__isnull=False, turn=None, conversation__isnull=False) & ~Q(
    kind__startswith="file."
)


def of(events: Iterable[Event]) -> dict[UUID | None, dict[str, str]]:
    """The `client` and `via` of those of their conversations that are the gateway's.

    Such a conversation has one client. Its first event names it, and holds no long result.
    """
    if not (conversations := {one.conversation for one in events if not one.turn} - {None}):
        return {}
    theirs = Event.objects.filter(OF_THE_GATEWAY, conversation__in=conversations)
    firsts = theirs.values("conversation").annotate(first=Min("number")).values("first")
    found = {}
    for event in Event.objects.filter(number__in=firsts).select_related("payload"):
        details = event.details or {}  # It may have been erased.
        found[event.conversation] = {
            "client": details.get("client", ""),
            "via": details.get("gateway", "").upper(),
        }
    return found
