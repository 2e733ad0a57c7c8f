"""Whether outside agents use the gateway, and which do."""

from datetime import date

from django.db.models import Sum

from audit.lib.site_time import start_of
from audit.models import Event
from chat.models import Conversation

CLIENTS_NAMED = 5


def is_in_use(first: date) -> bool:
    ended = Event.objects.filter(kind="call.ended", turn=None, call__isnull=False)
    return ended.filter(at__gte=start_of(first)).exists()


def busiest_clients(first: date) -> list[str]:
    """By the calls in the conversations that they have used since then."""
    used = Conversation.objects.filter(active_at__gte=start_of(first)).exclude(via="")
    ranked = used.values("client_name").annotate(made=Sum("calls_made")).order_by("-made")
    return [one["client_name"] for one in ranked[:CLIENTS_NAMED]]
