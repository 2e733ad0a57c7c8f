"""What is in front of whom."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from chat.models import Call, Check, Decision
from tools_admin.access import rights
from tools_admin.models import User

RECENT, MOST_RECENT = timedelta(hours=24), 10


def may_open(staff: User) -> bool:
    return staff.is_staff and (
        staff.has_perm("chat.view_queue") or rights.tools_approved_by(staff).exists()
    )


def overseen_by(staff: User) -> Q:
    """Nobody approves, or vouches for the outcome of, their own request, or one that they made."""
    return Q(tool__in=rights.tools_approved_by(staff)) & ~Q(user=staff) & ~Q(made_by=staff)


def checked_by(staff: User) -> Q:
    """Administrators too: unlike a request, an unknown outcome cannot be left to expire."""
    if rights.administrators().filter(pk=staff.pk).exists():
        return overseen_by(staff) | (
            Q(sends__gt=0, is_read=False) & ~Q(user=staff) & ~Q(made_by=staff)
        )
    return overseen_by(staff)


def waiting_for(person: User) -> QuerySet[Call]:
    """What this person may decide now, their own confirmations included."""
    approved = Decision.objects.filter(actor=person, approved=True, void=False).values("call")
    as_staff = Q(awaiting="staff") & overseen_by(person) & ~Q(pk__in=approved)
    as_user = Q(awaiting="user", user=person)
    # A running call waits for staff to approve its user's answer to a question.
    is_open = Q(status__in=["waiting", "running"], expires_at__gt=timezone.now())
    return Call.objects.filter(is_open, as_staff | as_user)


def needing_checks(staff: User) -> QuerySet[Call]:
    return Call.objects.filter(checked_by(staff), status="unknown")


def open_to(staff: User) -> QuerySet[Call]:
    """Everything in this person's queue in the console."""
    return waiting_for(staff).filter(awaiting="staff") | needing_checks(staff)


def has_approved(staff: User, call: Call) -> bool:
    """The first of two may still think better of it, and reject."""
    own = call.decisions.filter(actor=staff, role="staff", approved=True, void=False)
    return call.awaiting == "staff" and own.exists()


def recently_decided(staff: User) -> list[Call]:
    """What this person last decided or checked as staff, and may still see. Newest first."""
    own = {"actor": staff, "created_at__gt": timezone.now() - RECENT}
    clicks = [
        click
        for made in (Decision.objects.filter(role="staff", **own), Check.objects.filter(**own))
        for click in made.order_by("-pk").values_list("created_at", "call")[:MOST_RECENT]
    ]
    keys = list(dict.fromkeys(key for _, key in sorted(clicks, reverse=True)))[:MOST_RECENT]
    theirs = Call.objects.filter(checked_by(staff)).select_related("user", "version")
    found = theirs.defer("result", "later_result", "late_answer").in_bulk(keys)
    return [found[key] for key in keys if key in found]
