import uuid
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from audit.lib.fields import JSONText
from audit.lib.text import as_text, to_json
from chat.models.conversations import Conversation, Message, Turn, name_for_customers
from tools_admin.definitions.tool_and_agent import Definition, digest
from tools_admin.models import Source, Tool, ToolVersion, User

RECENT_DAYS = 30
# What a call awaits while its user has yet to connect an account at its source.
AWAITING_AUTH = "auth"


class CallStatus(models.TextChoices):
    """`chat.calls.call_state.MOVES` says which can follow which."""

    QUEUED = "queued", _("Queued")
    WAITING = "waiting", _("Waiting")
    APPROVED = "approved", _("Approved")
    RUNNING = "running", _("Running")
    DONE = "done", _("Done")
    FAILED = "failed", _("Failed")
    INVALID = "invalid", _("Not run: invalid details")
    DENIED = "denied", _("Not allowed")
    REJECTED = "rejected", _("Declined")
    EXPIRED = "expired", _("Expired")
    CANCELLED = "cancelled", _("Cancelled")
    UNKNOWN = "unknown", _("Being checked")


# Those that a worker is to start, those that are on their way, and all that are not over.
DUE_CALL = [CallStatus.QUEUED, CallStatus.APPROVED]
MOVING_CALL = [*DUE_CALL, CallStatus.WAITING, CallStatus.RUNNING]
OPEN_CALL = [*MOVING_CALL, CallStatus.UNKNOWN]


class Call(models.Model):
    """One use of a tool, from the request to its outcome.

    Its conversation is what it is locked, masked and erased with. A turn and a message give it
    a place in that conversation's transcript. A call through the gateway has neither.
    """

    Status = CallStatus

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="calls", db_index=False
    )
    turn = models.ForeignKey(Turn, models.CASCADE, null=True, related_name="calls")
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="calls")
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    # A member of staff who made it for the user, and so cannot approve it.
    made_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    position = models.PositiveSmallIntegerField(default=0)
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)

    # What was asked for.
    wire_id = models.TextField()
    name = models.CharField(max_length=100)
    asked = JSONText(default=dict)
    asked_fingerprint = models.CharField(max_length=64)

    # What would be executed. Calls that mean the same have the same fingerprint.
    tool = models.ForeignKey(Tool, models.PROTECT, null=True, related_name="+")
    version = models.ForeignKey(ToolVersion, models.PROTECT, null=True, related_name="+")
    is_read = models.BooleanField(default=False)
    arguments = JSONText(default=dict)
    bound = JSONText(default=dict)
    fingerprint = models.CharField(max_length=64)
    digest = models.CharField(max_length=64)

    # What policy said (see `Ruling`), and what is awaited: "user", "staff" or "auth".
    then = models.CharField(max_length=20)
    basis = models.CharField(max_length=20)
    pool = models.CharField(max_length=64)
    awaiting = models.CharField(max_length=5)
    expires_at = models.DateTimeField(null=True)
    # What staff wrote for its user as they approved. A `Decision`'s comment that is not here was
    # written for staff alone.
    comments = JSONText(default=list)

    # More than one only if staff sent it again.
    sends = models.PositiveSmallIntegerField(default=0)
    lease = models.UUIDField(null=True)
    lease_until = models.DateTimeField(null=True)

    # What the tool has asked its user since it was sent: see `chat.calls.questions`.
    question = JSONText(default=dict)

    # What the model was given, which never changes, even if the call goes on afterwards.
    result = models.TextField()
    result_status = models.CharField(max_length=10)
    # How it ended after that, and whether the conversation has yet to hear of it.
    later_result = models.TextField()
    told_status = models.CharField(max_length=10)
    has_news = models.BooleanField(default=False)
    # What the tool said after we had stopped waiting, for whoever checks an unknown outcome.
    late_answer = JSONText(default=dict)
    error = models.TextField()
    # While the outcome is unknown: what the tool said or raised, for staff and not for the user.
    detail = models.TextField(default="")
    mistake = models.CharField(max_length=64)
    created_at = models.DateTimeField(auto_now_add=True)
    sent_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    unsaved_pages: Sequence["ResultPage"] = ()
    # By their ids: the hashes of its files, which are in `digest`. The gate sets it each time.
    file_hashes: Mapping[str, str] = {}
    # While it is being shown: the files that it returned, and those that it waits to send.
    shown_files: Sequence[Any] = ()
    files_to_send: Sequence[Any] = ()
    # False where `chat.calls.listing` has found that there is no other call of the tool by its
    # user, none that it could repeat, or no notice of a restore.
    may_have_others = may_repeat = may_be_marked = True

    class Meta:
        default_permissions = []
        ordering = ["message_id", "position"]
        indexes = [
            models.Index(fields=["conversation", "message"]),
            models.Index(fields=["status"]),
            models.Index(fields=["user", "status", "tool", "ended_at"]),
            models.Index(fields=["user", "created_at"], condition=Q(turn=None), name="by_gateway"),
            models.Index(fields=["tool", "ended_at"]),
            models.Index(fields=["user", "tool", "-created_at"]),
            models.Index(fields=["tool", "-created_at"]),
            models.Index(fields=["made_by"], condition=Q(made_by__isnull=False), name="for_a_user"),
        ]
        constraints = [
            # Not for unknown calls: a late answer can reopen one while an identical one is waiting.
            models.UniqueConstraint(
                "user",
                "fingerprint",
                condition=Q(status__in=[status.value for status in MOVING_CALL], is_read=False),
                name="one_open_identical_call",
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def title(self) -> str:
        return in_words(self.name)

    @property
    def maker_name(self) -> str:
        return name_for_customers(self.made_by) if self.made_by else ""

    @property
    def via(self) -> str:
        """How it came through the gateway: "mcp" or "api". Empty for a chat's."""
        return "" if self.turn_id else self.conversation.via

    @property
    def client_name(self) -> str:
        return self.conversation.client_name if self.via else ""

    @property
    def left_out(self) -> dict[str, str]:
        """Optional arguments that were not given, with what the tool says of them."""
        properties = (
            self.version.definition.offered_parameters["properties"] if self.version else {}
        )
        return {
            name: as_text(part["default"]) if "default" in part else part.get("description", "")
            for name, part in properties.items()
            if name not in self.arguments
        }

    @property
    def status_label(self) -> str:
        """As `get_status_display`, which translates every status to find this one."""
        return str(CallStatus(self.status).label)

    @property
    def is_open(self) -> bool:
        return self.status in OPEN_CALL

    @property
    def is_due(self) -> bool:
        return self.status in DUE_CALL

    @property
    def is_asking(self) -> bool:
        """Whether the tool is waiting for an answer, from its user or held back for staff."""
        is_open = bool(self.question) and "action" not in self.question
        return self.status == CallStatus.RUNNING and (is_open or self.awaiting == "staff")

    @property
    def state(self) -> tuple[Any, ...]:
        """Changes whenever what its user is shown does."""
        asks = self.question["id"] if self.is_asking else ""
        return self.public_status, self.awaiting, self.digest, self.ended_at, asks

    def is_running_as(self, sent: "Call") -> bool:
        """Whether this is still the run that a worker began with `sent`."""
        return self.status == CallStatus.RUNNING and self.lease == sent.lease

    @property
    def public_status(self) -> str:
        """For the API and exports, which know an approved call as a queued one."""
        return CallStatus.QUEUED if self.is_due else self.status

    @property
    def outlived_its_turn(self) -> bool:
        """True once the model has its result: whatever happens next is announced separately."""
        return bool(self.result_status)

    @property
    def runs_alone(self) -> bool:
        """Whether it needs a task of its own, since no turn is waiting to run it."""
        return self.outlived_its_turn or not self.turn_id

    @property
    def is_simulated(self) -> bool:
        """A scenario's conversation is never saved, and neither are its calls."""
        return self.conversation._state.adding

    @property
    def definition(self) -> Definition:
        assert self.version, "Only a call of a real tool has one."
        return self.version.definition

    @property
    def source(self) -> Source | None:
        return self.version.source if self.version else None

    @property
    def awaits_connection(self) -> bool:
        return self.awaiting == AWAITING_AUTH

    @property
    def is_approved_by_staff(self) -> bool:
        """By at least one of those whom it needs."""
        return bool(self.approvers())

    @property
    def is_repeat(self) -> bool:
        """Whether a change has been sent before, and so may already have happened."""
        return not self.is_read and self.sends > (self.status == CallStatus.RUNNING)

    def approvers(self) -> tuple[str, ...]:
        """The usernames of the staff whose approvals stand."""
        given = self.decisions.filter(role="staff", approved=True, void=False)
        return tuple(given.values_list("actor__username", flat=True))

    def recent_identical(self) -> "Call | None":
        """The same user's identical call, if one was done lately."""
        if not self.may_have_others:
            return None
        since = self.created_at - timedelta(days=RECENT_DAYS)
        done = Call.objects.filter(user=self.user_id, tool=self.tool_id, status=CallStatus.DONE)
        same = done.filter(fingerprint=self.fingerprint, ended_at__gte=since).exclude(pk=self.pk)
        return same.only("ended_at").order_by("ended_at").last()

    @property
    def case(self) -> str:
        """Changes with whatever someone checking an unknown outcome must have seen."""
        return digest([self.sends, to_json(self.late_answer)])

    @property
    def was_edited(self) -> bool:
        return self.fingerprint != self.asked_fingerprint


@lru_cache(maxsize=1024)
def in_words(name: str) -> str:
    return capfirst(name.replace("_", " ").replace("-", " ").strip()) or "?"


class CallKey(models.Model):
    """A key under which a call was asked for. One that was asked for again can have several."""

    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    key = models.CharField(max_length=200)
    call = models.ForeignKey(Call, models.CASCADE, related_name="+")
    # Of the agent, the tool and the arguments that came with the key.
    digest = models.CharField(max_length=64)

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint("user", "key", name="one_call_a_key")]

    def __str__(self) -> str:
        return f"Key {self.pk}"


class ResultPage(models.Model):
    """Part of a result that was too long to give the model at once."""

    call = models.ForeignKey(Call, models.CASCADE, related_name="pages")
    key = models.CharField(max_length=8, db_index=True)
    number = models.PositiveIntegerField()
    content = JSONText()

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"{self.key} page {self.number}"


class ErasedCall(models.Model):
    """What running limits still need of a call whose conversation was erased."""

    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    tool = models.ForeignKey(Tool, models.CASCADE, related_name="+", db_index=False)
    version = models.ForeignKey(ToolVersion, models.CASCADE, related_name="+")
    # Only numbers and choices from a list, never free text.
    arguments = JSONText()
    pool = models.CharField(max_length=64)
    ended_at = models.DateTimeField()
    kept_until = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = []
        indexes = [models.Index(fields=["tool", "ended_at"])]

    def __str__(self) -> str:
        return f"Erased call {self.pk}"


class Decision(models.Model):
    """A person's click on a call, as it stood at `digest`."""

    call = models.ForeignKey(Call, models.CASCADE, related_name="decisions")
    actor = models.ForeignKey(User, models.PROTECT, related_name="+")
    role = models.CharField(max_length=5)
    approved = models.BooleanField()
    digest = models.CharField(max_length=64)
    comment = models.TextField()
    void = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = []
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                "call", "actor", condition=Q(void=False, approved=True), name="one_approval_each"
            )
        ]

    def __str__(self) -> str:
        return f"Decision {self.pk}"


class Check(models.Model):
    """What a member of staff made of an unknown outcome."""

    class Finding(models.TextChoices):
        HAPPENED = "happened", _("It happened")
        DID_NOT_HAPPEN = "did not happen", _("It did not happen")
        SENT_AGAIN = "sent again", _("Sent again")

    call = models.ForeignKey(Call, models.CASCADE, related_name="checks")
    actor = models.ForeignKey(User, models.PROTECT, related_name="+")
    finding = models.CharField(max_length=20, choices=Finding)
    comment = models.TextField()
    # Empty in the oldest rows.
    created_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = []
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Check {self.pk}"
