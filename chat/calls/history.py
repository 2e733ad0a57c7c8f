"""What deciding on a call needs to know of other calls, from the database or from a list.

A history only finds the rows. What follows from them is written once, in `gate` and `repeats`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol

from django.db.models import Q
from django.utils import timezone

from audit.lib import sql
from chat.calls import limits, restored
from chat.models import OPEN_CALL, Attachment, Call, Message, ResultPage
from chat.models.conversations import latest_request
from chat.runtime import locks
from tools_admin.access import rights, totals
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.models import ToolVersion, User, parse_tool

# For how long after a change has ended the same one, through the gateway, is taken for a retry.
JUST_NOW = timedelta(minutes=15)
# Not what was refused on sight.
ENDED_BY_SOMEONE = ["done", "failed", "rejected", "expired", "cancelled"]


@dataclass(frozen=True)
class Exchange:
    """Where a call stands in its conversation, by the ids of messages.

    `request` is the user's message that it answers, and `question` is that or its latest edit.
    `announced` holds the keys of the calls whose late outcomes have been told since the request.
    """

    request: int
    question: int
    asked_at: datetime
    announced: frozenset[str] = frozenset()


class History(Protocol):
    def lock(self, user: int, tools: Iterable[int] = ()) -> None:
        """Keep other conversations from deciding on calls of this user, or of these tools."""

    def exchange(self, call: Call) -> Exchange: ...

    def related(self, call: Call, exchange: Exchange) -> Sequence[Call]:
        """The user's other calls of the tool: at least those that are open or of this exchange."""

    def was_asked_before(self, call: Call) -> bool:
        """Whether another call in its conversation is the same, or was before an edit."""

    def has_open_duplicate(self, call: Call, fingerprint: str) -> bool:
        """Whether another open change of the same user has this fingerprint."""

    def answered_before(self, call: Call) -> Iterable[Definition]:
        """The tools whose results the model may have read before it made this call."""

    def was_told_a_page(self, call: Call) -> bool:
        """Whether a website had said which page the user is on, before the model made this call."""

    def was_given_a_file(self, call: Call) -> bool:
        """Whether the user had sent one before this call, or a tool's could have been read."""

    def files(self, call: Call) -> dict[str, Attachment]:
        """The files of the call's conversation, by their ids."""

    def counted(self, call: Call, definition: Definition, now: datetime) -> list[totals.PastCall]:
        """The other calls that count against the tool's limits, oldest first."""

    def approvals(self, call: Call) -> dict[int, tuple[str, bool]]:
        """By the id of each approval: its role, and whether its giver may still approve."""

    def is_restored(self, call: Call) -> bool:
        """Whether calls may be missing, because the site was restored from a backup."""

    def pages(self, call: Call) -> Sequence[ResultPage]:
        """The pages of the long result that a call of `read_more` refers to."""


class Stored:
    """The history of real calls."""

    def lock(self, user: int, tools: Iterable[int] = ()) -> None:
        locks.lock_user(user)
        for tool in sorted(tools):
            locks.lock_tool(tool)

    def exchange(self, call: Call) -> Exchange:
        if not call.message_id:  # We cannot see when an outside agent's user last wrote.
            return Exchange(0, 0, (call.created_at or timezone.now()) - JUST_NOW)
        messages = Message.objects.filter(conversation=call.conversation_id, about=None)
        request, at = latest_request(messages.filter(pk__lt=call.message_id)) or (0, timezone.now())
        later = messages.filter(
            Q(role="user") | Q(role="outcome", superseded_at=None), pk__gt=request
        )
        rows = list(later.values_list("pk", "role", "news"))
        edits = (key for key, role, _ in rows if role == "user" and key < call.message_id)
        announced = frozenset(news["key"] for _, role, news in rows if role == "outcome")
        return Exchange(request, max(edits, default=request), at, announced)

    def related(self, call: Call, exchange: Exchange) -> Sequence[Call]:
        here = Q(conversation=call.conversation_id)
        if call.turn and call.turn.started_by_user:
            late = Q(pk__in=exchange.announced) | Q(has_news=True)
            here &= Q(message__gt=exchange.request) | late
        # Each part has its index. Joined by OR, they would read all that the user ever called.
        own = Call.objects.filter(user=call.user_id, tool=call.tool_id).order_by().values("pk")
        wanted = own.filter(status__in=OPEN_CALL)
        if call.via:
            ended = own.filter(status__in=ENDED_BY_SOMEONE, ended_at__gte=exchange.asked_at)
            others = Call.objects.filter(pk__in=wanted.union(ended)).order_by("created_at")
        else:
            sent = own.filter(status__in=Call.Status, ended_at__gte=exchange.asked_at, sends__gt=0)
            in_this = Call.objects.filter(here).order_by().values("pk")
            others = Call.objects.filter(pk__in=wanted.union(sent, in_this))
        if call.message_id:  # Those that wait behind it in its own reply have no bearing on it.
            behind = {"message": call.message_id, "position__gt": call.position}
            others = others.exclude(**behind, result_status="")
        found = others.exclude(pk=call.pk).defer("result", "late_answer")
        return [one for one in found if one.tool_id == call.tool_id]

    def was_asked_before(self, call: Call) -> bool:
        same = "conversation_id = %s AND %s IN (fingerprint, asked_fingerprint) AND id != %s"
        values = call.conversation_id.hex, call.fingerprint, call.pk.hex
        return sql.exists("chat_call", same, *values)

    def has_open_duplicate(self, call: Call, fingerprint: str) -> bool:
        same = "user_id = %s AND fingerprint = %s AND NOT is_read AND id != %s"
        is_open = f"status IN ({', '.join(['%s'] * len(OPEN_CALL))})"
        values = call.user_id, fingerprint, call.pk.hex, *map(str, OPEN_CALL)
        return sql.exists("chat_call", f"{same} AND {is_open}", *values)

    def answered_before(self, call: Call) -> Iterable[Definition]:
        """Each as it was then and as it is now, so that marking a tool counts for its past too."""
        sent = Call.objects.filter(conversation=call.conversation_id, sends__gt=0)
        sent = sent.exclude(result_status="").exclude(pk=call.pk)
        if call.message_id:
            # Neighbouring reads run together, and what comes after a change waits for it.
            beside = Q(message=call.message_id, position__lt=call.position)
            beside &= Q(ended_at__lte=call.sent_at) if call.sent_at else Q()
            sent = sent.filter(Q(message__lt=call.message_id) | beside)
        used = ToolVersion.objects.filter(pk__in=sent.values("version"))
        texts = used.values_list("text", "tool__published__text")
        return (parse_tool(text) for pair in texts for text in pair)

    def was_told_a_page(self, call: Call) -> bool:
        said = Message.objects.filter(
            conversation=call.conversation_id, pk__lt=call.message_id or 0
        )
        return said.exclude(page="").exists()

    def was_given_a_file(self, call: Call) -> bool:
        if not call.conversation.has_attachments:
            return False
        sent, returned = Q(message__isnull=False), Q(call__isnull=False) & ~Q(call=call.pk)
        if call.message_id:
            sent &= Q(message__lt=call.message_id)
            returned &= Q(call__message__lt=call.message_id)
        was_read = ~Q(text="", preview_key="")
        return call.conversation.attachments.filter(sent | (returned & was_read)).exists()

    def files(self, call: Call) -> dict[str, Attachment]:
        conversation = call.conversation
        shown = conversation.attachments.shown() if conversation.has_attachments else ()
        return {one.ref: one for one in shown}

    def counted(self, call: Call, definition: Definition, now: datetime) -> list[totals.PastCall]:
        whose = Q(tool=call.tool_id)
        if not totals.has_shared_limit(definition):
            whose &= Q(user=call.user_id)
        others, since = Call.objects.exclude(pk=call.pk), now - totals.longest_window(definition)
        return limits.past_calls(definition, others, whose, since, now)

    def approvals(self, call: Call) -> dict[int, tuple[str, bool]]:
        def still_may(role: str, actor: User) -> bool:
            return role != "staff" or call.tool in rights.tools_approved_by(actor)

        given = call.decisions.filter(approved=True, void=False).select_related("actor")
        return {one.pk: (one.role, still_may(one.role, one.actor)) for one in given}

    def is_restored(self, call: Call) -> bool:
        return restored.is_marked(call.conversation)

    def pages(self, call: Call) -> Sequence[ResultPage]:
        whose = Q(call__conversation=call.conversation_id)
        if call.via:  # As far as the user's clients can fetch the calls themselves.
            agent = call.conversation.agent_id
            whose = Q(call__user=call.user_id, call__turn=None, call__conversation__agent=agent)
        pages = ResultPage.objects.filter(whose, key=call.arguments["result_id"])
        # A key is short, and among a client's many results two can share one. The newer counts.
        found = list(pages.order_by("call__created_at", "number").defer("content"))
        return [page for page in found if page.call_id == found[-1].call_id]


STORED = Stored()
