import uuid
from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from audit.lib import instances
from audit.lib.fields import JSONText
from tools_admin.models import Agent, AgentVersion, User


class TurnStatus(StrEnum):
    """`chat.engine.turn_state.MOVES` says which can follow which."""

    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    DONE = "done"
    STOPPED = "stopped"
    FAILED = "failed"


WORKING_TURN = [TurnStatus.QUEUED, TurnStatus.RUNNING]
OPEN_TURN: list[str] = [*WORKING_TURN, TurnStatus.WAITING]
# For how long an outside client's calls have a bearing on its later ones.
CLIENT_MEMORY = timedelta(days=1)


class Conversation(models.Model):
    """A chat or, if `via` is set, a stretch of one outside client's calls, with no messages."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    user = models.ForeignKey(User, models.PROTECT, related_name="conversations")
    agent = models.ForeignKey(Agent, models.PROTECT)
    title = models.CharField(max_length=100)
    # In a big catalog: the ids of the tools that the model is offered, in order.
    shortlist = JSONText(default=list)
    has_long_result = models.BooleanField(default=False)
    # While it holds, the audit log has nothing to mask here, and need not be asked.
    is_free_of_secrets = models.BooleanField(default=False)
    for_training = models.BooleanField(default=False)
    is_unread = models.BooleanField(default=False)
    # The status of its open `Handoff`, if it has one, so that a turn need not look for that.
    handoff_status = models.CharField(max_length=10, default="")
    # Whether an approver has ever asked its user something, so that a turn need not look.
    has_staff_questions = models.BooleanField(default=False)
    # Whether a file has ever been sent or returned in it, so that a turn need not look.
    has_attachments = models.BooleanField(default=False)
    # Begun by a page for the files of a first message. If that never comes, it is swept away.
    is_for_files = models.BooleanField(default=False)
    # Gone for its user. The rows stay, since limits and the audit log's traces count on them.
    is_deleted = models.BooleanField(default=False)
    # How often messages have been superseded, by which an open page knows to start afresh.
    rewinds = models.PositiveIntegerField(default=0)
    # Of the gateway's: "mcp" or "api", and the client. Its name is the client's own word.
    via = models.CharField(max_length=3, default="")
    client_id = models.TextField(default="")
    client_name = models.TextField(default="")
    calls_made = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    active_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = []
        indexes = [
            models.Index(fields=["user", "-active_at"]),
            models.Index(fields=["active_at"]),
            models.Index(fields=["user", "-created_at"]),
            models.Index(
                fields=["active_at"],
                condition=Q(has_attachments=True, is_deleted=False) & ~Q(via=""),
                name="with_a_clients_files",
            ),
            models.Index(
                fields=["created_at"], condition=Q(is_for_files=True, title=""), name="only_files"
            ),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def is_chat(self) -> bool:
        """Whether its user can open it."""
        return not (self.is_deleted or self.via)

    @property
    def is_with_staff(self) -> bool:
        return self.handoff_status == "taken"

    def change(self, **fields: Any) -> None:
        """A scenario's conversation is never saved, and stays that way."""
        for name, value in fields.items():
            setattr(self, name, value)
        if not self._state.adding:
            instances.save(self, list(fields))

    def with_forerunners(self) -> "models.QuerySet[Conversation]":
        """Itself and, of the gateway's, those in which its client had called in the day before."""
        if not self.via:
            return Conversation.objects.filter(pk=self.pk)
        same = {"agent": self.agent_id, "via": self.via, "client_id": self.client_id}
        since = self.created_at - CLIENT_MEMORY
        return Conversation.objects.filter(user=self.user_id, active_at__gt=since, **same)

    def last_said(self) -> "Message | None":
        """The user's latest message, other than an answer to an approver."""
        return self.messages.filter(role="user", about=None, superseded_at=None).last()

    def since_last_said(self) -> "models.QuerySet[Message]":
        last = self.last_said()
        return self.messages.filter(pk__gt=last.pk if last else 0, superseded_at=None)

    def last_turn(self) -> "Turn | None":
        latest = instances.select(
            Turn, "WHERE conversation_id = %s ORDER BY id DESC LIMIT 1", self.pk.hex
        )
        if turn := next(iter(latest), None):
            turn.conversation = self
        return turn


# `Conversation.is_chat`, for a query.
CHATS = Q(is_deleted=False, via="")


class Turn(models.Model):
    """From a user's message, or the late outcome of a call, to the model's answer in text."""

    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="turns", db_index=False
    )
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    agent_version = models.ForeignKey(AgentVersion, models.PROTECT, related_name="+")
    status = models.CharField(max_length=10, default="queued")
    started_by_user = models.BooleanField()
    # The id of the answer that this turn writes again, which comes back if no new one does.
    replaces = models.BigIntegerField(null=True)
    language = models.CharField(max_length=10)
    time_zone = models.CharField(max_length=64, default="UTC")
    # Chosen by the sender, so that a message that is sent twice is taken once.
    key = models.CharField(max_length=64, default="")
    steps = models.PositiveSmallIntegerField(default=0)
    # Whoever holds `lease` may move the turn on. After `lease_until` the sweeper steps in.
    lease = models.UUIDField(null=True)
    lease_until = models.DateTimeField(null=True)
    # How often its worker has died since the model last replied.
    takeovers = models.PositiveSmallIntegerField(default=0)
    # The causes of the model's failures at this step, and when it may be asked again.
    failures = JSONText(default=list)
    not_before = models.DateTimeField(default=timezone.now)
    on_fallback = models.BooleanField(default=False)
    # How much of the history is left out (see `window.Cut`). The next turn starts from this.
    cut = JSONText(default=dict)
    # The JSON Schema that the answer must fit, if any.
    schema = JSONText(null=True)
    # The last answer that did not fit it or, with no schema, a `guards.review.Misfit`.
    misfit = JSONText(default=dict)
    # The answer as far as it has been written, for a page that loads meanwhile.
    draft = models.TextField()
    progress = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = []
        permissions = [("view_queue", "Can open the approval queue")]
        indexes = [
            models.Index(fields=["conversation", "id"]),
            models.Index(fields=["user", "created_at"]),
            models.Index(fields=["status", "lease_until"]),
        ]
        constraints = [
            models.UniqueConstraint(
                "conversation",
                condition=Q(status__in=list(map(str, OPEN_TURN))),
                name="one_open_turn",
            ),
            models.UniqueConstraint("user", "key", condition=~Q(key=""), name="one_turn_a_key"),
        ]

    def __str__(self) -> str:
        return f"Turn {self.pk}"

    @property
    def is_working(self) -> bool:
        return self.status in WORKING_TURN

    @property
    def draft_key(self) -> str:
        """Tells one streamed answer from the next, and from another try at the same one."""
        return f"{self.lease}-{self.steps}" if self.status == TurnStatus.RUNNING else ""


def status_after(last_turn: Turn | None) -> str:
    """A conversation's status."""
    if not last_turn or last_turn.status in {TurnStatus.DONE, TurnStatus.STOPPED}:
        return "idle"
    return "running" if last_turn.is_working else last_turn.status


class Message(models.Model):
    """`role` is user, assistant, staff, notice (our own words) or outcome (of a late call).

    An assent is the user's "yes" to a card, which only a notice answers.
    """

    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="messages", db_index=False
    )
    turn = models.ForeignKey(Turn, models.CASCADE, related_name="messages")
    role = models.CharField(max_length=10)
    text = models.TextField()
    # Of a message from staff, or of a notice that names one of them.
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    # Of an approver's question, and of the user's answer: the request. Neither starts a turn,
    # so an answer holds its own `key`, as an assent does.
    about = models.ForeignKey(
        "Call", models.CASCADE, null=True, related_name="asides", db_index=False
    )
    key = models.CharField(max_length=64, default="")
    # Of an assistant's message: see `Reply`.
    reasoning = models.TextField()
    origin = models.TextField()
    replay = JSONText(default=dict)
    # The answer as an object, if the turn had a schema.
    data = JSONText(null=True)
    # Of an answer: the retrieved passages that it cites. See `chat.calls.citations`.
    citations = JSONText(default=list)
    # Of an outcome: the call as the model is told of it. `text` says the same to the user.
    news = JSONText(default=dict)
    # Of a user's message: it corrects an earlier one. `original` is the id of its first wording.
    is_edit = models.BooleanField(default=False)
    original = models.BigIntegerField(null=True)
    # Of a user's message: what a website says of the page that it was sent from. It is untrusted.
    page = models.TextField(default="")
    # What the user made of an answer: "up", "down" or nothing.
    rating = models.CharField(max_length=4)
    comment = models.TextField()
    superseded_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    # Its attachments, while it is being shown.
    shown_files: Sequence[Any] = ()

    class Meta:
        default_permissions = []
        ordering = ["pk"]
        indexes = [
            models.Index(fields=["conversation", "id"]),
            models.Index(fields=["author"], condition=Q(author__isnull=False), name="by_staff"),
            models.Index(fields=["about"], condition=Q(about__isnull=False), name="about_a_call"),
        ]

    def __str__(self) -> str:
        return f"{self.role} message {self.pk}"

    @property
    def is_shown(self) -> bool:
        """A user's message with no text has files. Anyone else's only holds calls."""
        return bool(self.text) or self.role == "user"

    @property
    def first_wording(self) -> int:
        return self.original or self.pk

    @property
    def public_role(self) -> str:
        """As people, the API and exports know it."""
        return {"outcome": "notice", "assent": "user"}.get(self.role, self.role)

    @cached_property
    def author_name(self) -> str:
        return name_for_customers(self.author) if self.role == "staff" and self.author else ""


def latest_request(messages: "models.QuerySet[Message]") -> tuple[int, datetime] | None:
    """The id and time of what the user last asked. For an edit, that is its original."""
    said = messages.filter(role="user", about=None).values_list("pk", "created_at", "original")
    if (found := said.last()) and found[2]:
        found = said.filter(pk=found[2]).first()
    return found[:2] if found else None


# `Message.is_shown`, for a query.
SHOWN = ~Q(text="") | Q(role="user")


def name_for_customers(staff: User) -> str:
    """Never a whole mail address, which is what many usernames are."""
    return staff.first_name or staff.username.partition("@")[0]
