"""Which conversations a member of staff may open, and whether anyone is there."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from chat.models import Conversation, Handoff, approval_queue
from tools_admin.access import rights
from tools_admin.models import User

# An open inbox says that it is there more often than this.
PRESENT_FOR = timedelta(minutes=2)


def may_open(staff: User) -> bool:
    return rights.agents_taken_over_by(staff).exists()


def handoffs_for(staff: User) -> QuerySet[Handoff]:
    """Nobody takes over their own conversation."""
    theirs = Handoff.objects.filter(agent__in=rights.agents_taken_over_by(staff))
    return theirs.filter(conversation__is_deleted=False).exclude(conversation__user=staff)


def conversations_for(staff: User) -> QuerySet[Conversation]:
    """Those of their agents that were handed off, or have a request that they may decide."""
    handed_off = Exists(Handoff.objects.filter(conversation=OuterRef("pk")))
    to_decide = Q(pk__in=approval_queue.open_to(staff).values("conversation"))
    theirs = Conversation.objects.filter(agent__in=rights.agents_taken_over_by(staff))
    return theirs.filter(handed_off | to_decide, is_deleted=False).exclude(user=staff)


def is_anyone_there(conversation: Conversation) -> bool:
    staff = rights.handoff_staff(conversation.agent_id).exclude(pk=conversation.user_id)
    return staff.filter(presence__seen_at__gt=timezone.now() - PRESENT_FOR).exists()
