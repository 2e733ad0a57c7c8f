"""The calls that a user's outside agents have made through the gateway, as that user sees them."""

from django.db.models import QuerySet

from chat.models import OPEN_CALL, Call, CallStatus
from tools_admin.models import User

MOST_OPEN, MOST_ENDED = 100, 30


def of(user: User) -> QuerySet[Call]:
    """Even if the agent or its gateway has been closed since."""
    own = Call.objects.filter(user=user, turn=None)
    return own.select_related("conversation", "version__source")


def needs_its_user(call: Call) -> bool:
    return call.awaiting != "staff" and (call.status == CallStatus.WAITING or call.is_asking)


def still_open(user: User) -> list[Call]:
    """Newest first, as in `lately_ended`."""
    # By their status first, or all that the user ever called would be read in order of time.
    own = Call.objects.filter(user=user, status__in=OPEN_CALL).order_by()
    found = shown(Call.objects.filter(pk__in=own.values("pk")).exclude(conversation__via=""))
    return list(found[:MOST_OPEN])


def lately_ended(user: User) -> list[Call]:
    return list(shown(of(user).exclude(status__in=OPEN_CALL))[:MOST_ENDED])


def shown(calls: QuerySet[Call]) -> QuerySet[Call]:
    found = calls.select_related("conversation", "version__source").order_by("-created_at")
    return found.defer("result", "later_result", "late_answer")
