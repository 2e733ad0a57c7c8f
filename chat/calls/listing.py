"""Reading calls for a list of requests, so that most of them need no statements of their own."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from chat.calls import restored
from chat.calls.history import JUST_NOW
from chat.models import OPEN_CALL, Call, Message


def for_showing(calls: QuerySet[Call]) -> QuerySet[Call]:
    """Each says whether it can have a warning at all. Never decide on one of these."""
    others = Call.objects.filter(user=OuterRef("user"), tool=OuterRef("tool"))
    others = others.exclude(pk=OuterRef("pk"))
    # No less than `History.related` finds.
    near = Q(status__in=OPEN_CALL) | Q(conversation=OuterRef("conversation"))
    near |= Q(ended_at__gte=OuterRef("conversation__created_at") - JUST_NOW)
    marks = Message.objects.filter(restored.MARK, conversation=OuterRef("conversation"))
    whole = calls.select_related("user", "version__source", "conversation", "turn")
    return whole.annotate(  # type: ignore[no-redef]
        may_have_others=Exists(others),
        may_repeat=Exists(others.filter(near)),
        may_be_marked=Exists(marks),
    )
