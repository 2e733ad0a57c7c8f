"""Which conversations a member of staff may open, which need them, and whether anyone is there."""

from datetime import timedelta
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from chat.models import Conversation, Handoff, Message, Presence, approval_queue
from chat.models.conversations import CHATS, SHOWN
from tools_admin.access import rights
from tools_admin.models import Agent, User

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
    return theirs.filter(handed_off | to_decide, CHATS).exclude(user=staff)


def openable(staff: User, conversations: list[UUID]) -> set[UUID]:
    return set(conversations_for(staff).filter(pk__in=conversations).values_list("pk", flat=True))


def is_anyone_there(conversation: Conversation) -> bool:
    staff = rights.handoff_staff(conversation.agent_id).exclude(pk=conversation.user_id)
    return staff.filter(presence__seen_at__gt=timezone.now() - PRESENT_FOR).exists()


def note_presence(staff: User) -> None:
    """It is written seldom, since a page says so at each redraw."""
    now = timezone.now()
    if not Presence.objects.filter(staff=staff, seen_at__gt=now - PRESENT_FOR / 4).exists():
        Presence.objects.update_or_create(staff=staff, defaults={"seen_at": now})


def last_exchanged(field: str) -> Subquery:
    """Of the latest message between a hand-off's user and staff, up to when it was closed."""
    said = Message.objects.filter(conversation=OuterRef("conversation"), superseded_at=None)
    said = said.filter(SHOWN, role__in=["user", "staff"])
    said = said.filter(created_at__lte=Coalesce(OuterRef("closed_at"), "created_at"))
    return Subquery(said.order_by("-pk").values(field)[:1])


def answered(handoffs: QuerySet[Handoff]) -> QuerySet[Handoff]:
    """Those whose holder had the last word. In the others, the user awaits a person's reply."""
    replied = handoffs.exclude(first_reply_at=None)
    return replied.alias(last_author=last_exchanged("author")).filter(last_author=F("holder"))


def count_needing(staff: User) -> int:
    """Those that wait for anyone, and those of their own in which the user awaits a reply."""
    theirs = handoffs_for(staff)
    own = Handoff.objects.filter(status="taken", holder=staff)
    unanswered = own.exclude(pk__in=answered(own))
    return theirs.filter(status="waiting").count() + theirs.filter(pk__in=unanswered).count()


def without_a_holder() -> QuerySet[Handoff]:
    """Those whose holder has left them, or may no longer have them."""
    holder = rights.handoff_staff(OuterRef("agent")).filter(pk=OuterRef("holder"))
    is_left = Q(held_until__lt=timezone.now())
    return Handoff.objects.filter(is_left | ~Exists(holder), status="taken")


def without_any_staff() -> QuerySet[Handoff]:
    """The open ones of agents that no longer have `handoff`, for which nobody would ever come."""
    agents = Agent.with_removed.filter(handoff_users=None, handoff_groups=None)
    return Handoff.objects.filter(status__in=["waiting", "taken"], agent__in=agents)
