"""Deleting sessions that have expired, and what is left of visitors who have gone."""

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from agentsite.accounts.models import Token
from audit import log
from chat.billing.visitor_limits import HOUR
from chat.models import Conversation, ErasedCall, Scenario, Turn
from tools_admin.models import User

# Few, so that no other writer waits long.
BATCH = 200


def sweep() -> bool:
    """A job of the sweeper. It does one batch, and tells whether work may be left."""
    return BATCH in (delete_expired_sessions(), delete_silent_visitors(), forget_addresses())


def batch_of(rows: QuerySet[Token] | QuerySet[User]) -> list[int]:
    return list(rows.values_list("pk", flat=True)[:BATCH])


def delete_expired_sessions() -> int:
    if keys := batch_of(Token.objects.filter(expires_at__lte=timezone.now())):
        Token.objects.filter(pk__in=keys).delete()
    return len(keys)


def gone() -> QuerySet[User]:
    """Visitors with no session, who no longer count against their address."""
    hour_ago = timezone.now() - HOUR
    recent = Turn.objects.filter(user=OuterRef("pk"), created_at__gt=hour_ago)
    visitors = User.objects.filter(network__gt="", date_joined__lt=hour_ago, tokens=None)
    return visitors.exclude(Exists(recent))


def with_a_past() -> Q:
    referring = [
        model.objects.filter(user=OuterRef("pk")) for model in (Turn, ErasedCall, Scenario)
    ]
    return Q(*map(Exists, referring), _connector=Q.OR)


def delete_silent_visitors() -> int:
    """Those who never wrote, or whose conversations were carried over."""
    if keys := batch_of(gone().exclude(with_a_past())):
        with log.locked("cleaning up visitors"):  # Every worker sweeps.
            Conversation.objects.filter(user__in=keys).delete()
            if count := User.objects.filter(pk__in=keys).delete()[1].get(User._meta.label):
                log.record("visitors.deleted", log.SYSTEM, "", {"count": count})
    return len(keys)


def forget_addresses() -> int:
    if keys := batch_of(gone().filter(with_a_past())):
        User.objects.filter(pk__in=keys).update(network="")
    return len(keys)
